import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync, writeFileSync } from 'node:fs';
import { request } from 'node:http';
import { createServer } from 'node:https';
import { join } from 'node:path';
import test from 'node:test';
import { assertRefused, startChecked } from '../support/checked_gateway.js';
import { atEnd, temporaryFile, temporaryFolder } from '../support/lifetime.js';
import { onEachMaster, startMesos, WITHOUT_MESOS } from '../support/mesos.js';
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

test('Mesos: logs are read from an agent that wants TLS and credentials of its own', { skip: WITHOUT_MESOS }, async (t) => {
  const { certificate, key } = makeCertificate(t);
  const env = { LIBPROCESS_SSL_ENABLED: '1', LIBPROCESS_SSL_SUPPORT_DOWNGRADE: '1', LIBPROCESS_SSL_KEY_FILE: key, LIBPROCESS_SSL_CERT_FILE: certificate };
  const http_credentials = temporaryFile(t, 'credentials', { credentials: [{ principal: 'reader', secret: 'hush' }] });
  const cluster = await startMesos(t, [AGENTS[0]], { env, agentFlags: { authenticate_http_readwrite: true, http_credentials } });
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
