import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync, writeFileSync } from 'node:fs';
import { request } from 'node:http';
import { createServer } from 'node:https';
import { connect, createServer as createTcpServer } from 'node:net';
import { join } from 'node:path';
import { pipeline } from 'node:stream';
import test from 'node:test';
import { createServer as createTlsServer } from 'node:tls';
import { assertRefused, startChecked } from '../support/checked_gateway.js';
import { atEnd, temporaryFile, temporaryFolder } from '../support/lifetime.js';
import { freePort, onEachMaster, startMesos, WITHOUT_MESOS } from '../support/mesos.js';
import { AGENTS, scripts, sleepers } from '../support/pools.js';

/** One self-signed certificate, for both ends and as its own authority. */
function makeCertificate(t) {
  const [certificate, key] = ['pem', 'key'].map((ending) => join(temporaryFolder(t), `test.${ending}`));
  const names = 'subjectAltName=IP:127.0.0.1,DNS:cpu-1';
  execFileSync('openssl', ['req', '-x509', '-newkey', 'rsa:2048', '-nodes', '-subj', '/CN=test', '-addext', names, '-keyout', key, '-out', certificate], { stdio: 'ignore' });
  return { certificate, key };
}

onEachMaster('a master behind a client certificate and a token that is renewed', {}, async (t, cluster) => {
  const { certificate, key } = makeCertificate(t);
  const tls = { cert: readFileSync(certificate), key: readFileSync(key), ca: readFileSync(certificate), requestCert: true };
  let wanted = 'token=first';
  const router = createServer(tls, (incoming, outgoing) => {
    const { authorization, ...headers } = incoming.headers;
    if (authorization !== wanted) return outgoing.writeHead(401).end();
    const onward = request(`http://${cluster.address}${incoming.url.replace('/mesos', '')}`, { method: incoming.method, headers });
    onward.on('response', (reply) => reply.pipe(outgoing.writeHead(reply.statusCode, reply.headers)));
    outgoing.on('close', () => onward.destroy());
    incoming.pipe(onward.on('error', () => outgoing.destroy()));
  });
  await once(router.listen(0, '127.0.0.1'), 'listening');
  atEnd(t, () => router.close().closeAllConnections());

  const token = temporaryFile(t, 'authorization', 'token=first\n');
  const master = `https://127.0.0.1:${router.address().port}/mesos`;
  const args = ['--mesos-ca-file', certificate, '--mesos-authorization-file', token, '--mesos-agent-tls', 'false'];
  const stranger = await startChecked(t, { master, args, ready: false });
  await stranger.waitFor('/v1/status', ({ problem }) => problem.startsWith('cannot subscribe'));
  await stranger.stop();

  const gateway = await startChecked(t, { master, args: [...args, '--mesos-certificate', certificate, '--mesos-key', key] });
  writeFileSync(token, (wanted = 'token=second'));
  const [{ id }] = await gateway.run(scripts('p', 'echo hello; exec sleep 600'));
  await gateway.waitFor(`/v1/workers/${id}/logs`, ({ stdout }) => stdout.includes('hello'));
});

/** Serves TLS and plain text on one port, as an agent with LIBPROCESS_SSL_SUPPORT_DOWNGRADE does. */
async function addTls(t, { certificate, key }, port) {
  const forward = (socket) => pipeline(socket, connect(port, '127.0.0.1'), socket, () => {});
  const secure = createTlsServer({ cert: readFileSync(certificate), key: readFileSync(key) }, forward);
  const TLS_HANDSHAKE = 0x16;
  const front = createTcpServer((socket) => socket.on('error', () => {}).once('data', (first) => {
    socket.pause().unshift(first);
    if (first[0] === TLS_HANDSHAKE) secure.emit('connection', socket);
    else forward(socket);
  }));
  await once(front.listen(0, '127.0.0.1'), 'listening');
  atEnd(t, () => front.close());
  return front.address().port;
}

test('Mesos: logs are read from an agent behind TLS that wants credentials of its own', { skip: WITHOUT_MESOS }, async (t) => {
  const { certificate, key } = makeCertificate(t);
  const port = await freePort();
  const advertise_port = await addTls(t, { certificate, key }, port);
  const http_credentials = temporaryFile(t, 'credentials', { credentials: [{ principal: 'reader', secret: 'hush' }] });
  const cluster = await startMesos(t, [AGENTS[0]], { agentFlags: { port, advertise_port, authenticate_http_readwrite: true, http_credentials } });
  const gateway = await startChecked(t, { master: cluster.address, args: ['--mesos-agent-tls'] });
  const [{ id }] = await gateway.run(sleepers('p'));
  const readWith = async (...args) => {
    await gateway.stop();
    gateway.args.push(...args);
    return (await gateway.start()).request('GET', `/v1/workers/${id}/logs`);
  };
  assertRefused(await readWith(), 502, /https:\/\/cpu-1:\d+\) cannot be reached: SSL server verification failed/);
  assertRefused(await readWith('--mesos-ca-file', certificate), 502, /wants other credentials; set mesos\.agent_principal/);
  const reply = await readWith('--mesos-agent-principal', 'reader', '--mesos-agent-secret-file', temporaryFile(t, 'secret', 'hush\n'));
  assert.match(reply.body.stderr, /Starting task/);
});
