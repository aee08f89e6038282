import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { once } from 'node:events';
import { chmodSync, readFileSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:net';
import { join } from 'node:path';
import { Child } from './child.js';
import { ROOT } from './gateway.js';
import { temporaryFolder } from './lifetime.js';

/** nginx cannot listen on port 0. */
async function freePort() {
  const server = createServer().listen(0, '127.0.0.1');
  await once(server, 'listening');
  const { port } = /** @type {import('node:net').AddressInfo} */ (server.address());
  await once(server.close(), 'close');
  return port;
}

/** @param {string} folder */
function makeCertificate(folder) {
  const [certificate, key] = ['certificate.pem', 'key.pem'].map((name) => join(folder, name));
  const subject = ['-subj', '/CN=localhost', '-addext', 'subjectAltName=IP:127.0.0.1'];
  const newKey = ['-newkey', 'ec', '-pkeyopt', 'ec_paramgen_curve:P-256', '-nodes', '-keyout', key];
  execFileSync('openssl', ['req', '-x509', '-days', '2', ...newKey, ...subject, '-out', certificate], {
    stdio: 'pipe',
  });
  return { certificate, key };
}

/** @param {string} sample @param {[string | RegExp, string][]} edits */
function editSample(sample, edits) {
  return edits.reduce(
    (text, [from, to]) => {
      const edited = text.replaceAll(from, () => to);
      assert.notEqual(edited, text, `${sample} no longer holds ${from}`);
      return edited;
    },
    readFileSync(join(ROOT, sample), 'utf8'),
  );
}

/**
 * Runs config/nginx.conf in front of a gateway, or config/nginx-standby.conf in front of two, with a certificate of its own.
 * @param {import('./lifetime.js').Owner} owner
 * @param {string | string[]} gatewayUrl
 * @param {{atRoot?: boolean}} [options] `atRoot` makes the edit that the file describes for serving at /.
 * @returns {Promise<{url: string, certificate: string, accessLog: string}>} `url` ends with a slash.
 */
export async function startNginx(owner, gatewayUrl, { atRoot = false } = {}) {
  const folder = temporaryFolder(owner);
  // Under root, nginx's workers are another user.
  chmodSync(folder, 0o755);
  const { certificate, key } = makeCertificate(folder);
  const port = await freePort();
  const isPair = Array.isArray(gatewayUrl);
  /** @type {[string | RegExp, string][]} */
  const edits = [
    ['listen 443', `listen 127.0.0.1:${port}`],
    ...(isPair ? gatewayUrl.map((url, index) => [`10.0.0.${index + 1}:8470`, new URL(url).host]) : [['http://127.0.0.1:8470', gatewayUrl]]),
    ['/etc/offergate/certificate.pem', certificate],
    ['/etc/offergate/key.pem', key],
  ];
  if (atRoot) edits.push([/location = \/offergate \{[^}]*\}/g, ''], ['location /offergate/', 'location /']);
  if (atRoot && isPair) edits.push([/rewrite \^.*/g, '']);
  writeFileSync(join(folder, 'site.conf'), editSample(isPair ? 'config/nginx-standby.conf' : 'config/nginx.conf', edits));
  const temporaryPaths = ['client_body', 'proxy', 'fastcgi', 'uwsgi', 'scgi'].map((use) => `${use}_temp_path ${use};`);
  writeFileSync(
    join(folder, 'nginx.conf'),
    `daemon off; pid nginx.pid; error_log stderr notice; events {}
     http { access_log access.log; ${temporaryPaths.join(' ')} include site.conf; }`,
  );
  // Debian keeps nginx off an ordinary user's PATH.
  const env = { PATH: `${process.env.PATH}:/usr/sbin` };
  const nginx = new Child(owner, ['nginx', '-e', 'stderr', '-p', folder, '-c', 'nginx.conf'], { env });
  await nginx.logged(/start worker process/);
  return {
    url: `https://127.0.0.1:${port}/${atRoot ? '' : 'offergate/'}`,
    certificate,
    accessLog: join(folder, 'access.log'),
  };
}
