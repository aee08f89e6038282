import { execFileSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { temporaryFolder } from './lifetime.js';

/**
 * A self-signed certificate and its key.
 * @param {import('./lifetime.js').Owner} owner @param {string} name Whom it is for, like `DNS:db.example`.
 */
export function makeCertificate(owner, name = 'IP:127.0.0.1') {
  const folder = temporaryFolder(owner);
  const [file, keyFile] = [join(folder, 'certificate.pem'), join(folder, 'key.pem')];
  const request = `req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=test -addext subjectAltName=${name}`;
  execFileSync('openssl', [...request.split(' '), '-out', file, '-keyout', keyFile], { stdio: 'pipe' });
  return { file, keyFile, text: readFileSync(file, 'utf8'), key: readFileSync(keyFile, 'utf8') };
}
