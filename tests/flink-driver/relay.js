import { execFileSync } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import http from 'node:http';
import https from 'node:https';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { atEnd, temporaryFolder } from '../support/lifetime.js';

/** @typedef {import('../support/lifetime.js').Owner} Owner */
/** @typedef {{status: number, body: any}} Reply */

const SUB_PATH = '/tools/offergate';

/** The files of a self-signed certificate for 127.0.0.1. @param {Owner} owner */
export function makeCertificate(owner) {
  const folder = temporaryFolder(owner);
  const [certificate, key] = [join(folder, 'certificate.pem'), join(folder, 'key.pem')];
  const kind = ['-newkey', 'ec', '-pkeyopt', 'ec_paramgen_curve:P-256', '-nodes', '-subj', '/CN=test', '-addext', 'subjectAltName=IP:127.0.0.1'];
  execFileSync('openssl', ['req', '-x509', ...kind, '-keyout', key, '-out', certificate], { stdio: 'pipe' });
  return { certificate, key };
}

/**
 * A proxy that serves the gateway under a sub-path. A test replaces `tamper` to spoil an exchange:
 * it gets "METHOD PATH" and the way on to the gateway, and returns the reply, or null to hang up.
 * @param {Owner} owner
 * @param {import('../support/gateway.js').Gateway} gateway
 * @param {{certificate: string, key: string}} [tls]
 */
export async function startRelay(owner, gateway, tls) {
  const server = tls
    ? https.createServer({ cert: readFileSync(tls.certificate), key: readFileSync(tls.key) })
    : http.createServer();
  await once(server.listen(0, '127.0.0.1'), 'listening');
  atEnd(owner, () => server.close().closeAllConnections());
  const { port } = /** @type {import('node:net').AddressInfo} */ (server.address());
  const relay = {
    url: `${tls ? 'https' : 'http'}://127.0.0.1:${port}${SUB_PATH}/`,
    /** @type {(request: string, forward: () => Promise<Reply>) => Promise<Reply | null>} */
    tamper: (_request, forward) => forward(),
  };
  server.on('request', async (request, response) => {
    const { method = '', url = '', headers } = request;
    const path = url.slice(SUB_PATH.length);
    const forward = async () => {
      if (!url.startsWith(`${SUB_PATH}/`)) return { status: 404, body: {} };
      const body = method === 'GET' ? undefined : await text(request);
      return gateway.request(method, path, body, { authorization: headers.authorization ?? '' });
    };
    const reply = await relay.tamper(`${method} ${path}`, forward).catch(() => null);
    if (reply) response.writeHead(reply.status).end(JSON.stringify(reply.body));
    else response.destroy();
  });
  return relay;
}
