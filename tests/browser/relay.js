import { once } from 'node:events';
import { createServer, request as forward } from 'node:http';
import { buffer } from 'node:stream/consumers';
import { atEnd } from '../support/lifetime.js';

/**
 * An HTTP proxy that misbehaves on demand. `fault` sees each request, and may give the `status` and `headers` with
 * which to answer it. With `passedOn`, the target gets the request all the same, and its reply is lost.
 * @param {import('../support/lifetime.js').Owner} owner @param {string} target A URL.
 */
export async function startRelay(owner, target) {
  const relay = { address: '', url: '', fault: () => undefined };
  const server = createServer(async (request, response) => {
    const { method, url, headers } = request;
    const body = await buffer(request).catch(() => Buffer.alloc(0));
    const fault = relay.fault({ method, url, body: String(body) });
    const fail = () => response.writeHead(fault.status, fault.headers).end();
    if (fault && !fault.passedOn) return fail();
    const outgoing = forward(target + url, { method, headers, agent: false }, (reply) => {
      if (fault) return reply.resume().on('end', fail);
      response.writeHead(reply.statusCode, reply.headers).flushHeaders();
      reply.on('error', () => response.destroy()).pipe(response);
    });
    outgoing.on('error', () => response.destroy()).end(body);
    response.on('close', () => outgoing.destroy());
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  atEnd(owner, () => server.close().closeAllConnections());
  relay.address = `127.0.0.1:${server.address().port}`;
  relay.url = `http://${relay.address}`;
  return relay;
}
