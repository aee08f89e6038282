import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { assertRefused, startChecked } from '../support/checked_gateway.js';
import { Child } from '../support/child.js';
import { temporaryFile, temporaryFolder } from '../support/lifetime.js';
import { sleepers } from '../support/pools.js';

const TOKEN = 'token-0d5e62';
const FROM_PROXY = { localAddress: '127.0.0.2' };
const PROXY_ARGS = ['--proxy-trusted', '127.0.0.2', '--allowed-hosts', 'gateway.example'];
const FORWARDED = {
  'x-forwarded-for': '192.0.2.7',
  'x-forwarded-host': 'gateway.example',
  'x-forwarded-user': 'research',
};

const tokenArgs = (t) => ['--token-file', temporaryFile(t, 'tokens', `ops write ${TOKEN}\n`)];
const create = (gateway, id, ...rest) => gateway.request('POST', '/v1/pools', sleepers(id, { count: 0 }), ...rest);

test('a foreign Host is refused on every kind of route', async (t) => {
  const gateway = await startChecked(t, { args: ['--allowed-hosts', 'Gateway.example'] });
  const { port } = new URL(gateway.url);
  for (const host of ['other.example', `other.example:${port}`, '127.0.0.1.other.example', 'localhost.other.example']) {
    assertRefused(await create(gateway, 'p', { host }), 403, /^Host: .* list it in allowed_hosts/);
    for (const path of ['/', '/v1/pools', '/metrics', '/readyz']) {
      assertRefused(await gateway.request('GET', path, undefined, { host }), 403, /^Host: /);
    }
  }
  assert.deepEqual((await gateway.get('/v1/pools')).pools, []);
  for (const host of [`localhost:${port}`, `[::1]:${port}`, 'gateway.example', 'GATEWAY.example:443']) {
    assert.equal((await gateway.request('GET', '/v1/status', undefined, { host })).status, 200, host);
  }
});

test('a foreign Origin is refused, even with a token', async (t) => {
  for (const options of [{}, { token: TOKEN, args: tokenArgs(t) }]) {
    const gateway = await startChecked(t, options);
    for (const origin of [
      'https://other.example',
      'null',
      'http://127.0.0.1:1',
      'http://127.0.0.1',
      `${gateway.url}.other.example`,
    ]) {
      const reply = await create(gateway, 'p', { origin, 'content-type': 'text/plain' });
      assertRefused(reply, 403, /^Origin: /);
      assert.equal(reply.headers.get('access-control-allow-origin'), null);
      assertRefused(await gateway.request('OPTIONS', '/v1/pools', undefined, { origin }), 403, /^Origin: /);
    }
    assert.equal((await create(gateway, 'p', { origin: gateway.url })).status, 201);
  }
});

test('without tokens, a proxied request is refused, even from a trusted proxy', async (t) => {
  const gateway = await startChecked(t, { args: PROXY_ARGS });
  for (const name of ['x-forwarded-for', 'x-forwarded-proto', 'forwarded', 'x-real-ip', 'via']) {
    assertRefused(
      await create(gateway, 'p', { [name]: 'anything' }, FROM_PROXY),
      403,
      /set token_file, or proxy\.authenticates/,
    );
  }
  assert.deepEqual((await gateway.get('/v1/pools')).pools, []);
});

test('a proxy that authenticates names the user, and nobody else can', async (t) => {
  const gateway = await startChecked(t, { args: [...PROXY_ARGS, '--proxy-authenticates'] });
  assertRefused(await create(gateway, 'p', FORWARDED), 403, /no tokens/);
  assertRefused(
    await create(gateway, 'p', { ...FORWARDED, 'x-forwarded-host': 'other.example' }, FROM_PROXY),
    403,
    /^Host: /,
  );
  assertRefused(
    await create(gateway, 'p', { ...FORWARDED, origin: 'https://other.example' }, FROM_PROXY),
    403,
    /^Origin: /,
  );
  const reply = await create(gateway, 'p', { ...FORWARDED, origin: 'https://gateway.example' }, FROM_PROXY);
  assert.deepEqual([reply.status, reply.body.status.owner], [201, 'research']);
  await gateway.child.logged(/POST \/v1\/pools by research from 192\.0\.2\.7/);
});

test('with tokens, a proxied request needs one, and forwarded headers count only from a trusted proxy', async (t) => {
  const gateway = await startChecked(t, { token: TOKEN, args: [...PROXY_ARGS, ...tokenArgs(t)] });
  assertRefused(
    await create(gateway, 'p', { ...FORWARDED, authorization: undefined }, FROM_PROXY),
    401,
    /a token is needed/,
  );
  const fromPage = { ...FORWARDED, origin: 'https://gateway.example' };
  assertRefused(await create(gateway, 'p', fromPage), 403, /^Origin: /);

  assert.equal((await create(gateway, 'direct', FORWARDED)).status, 201);
  await gateway.child.logged(/POST \/v1\/pools by ops from 127\.0\.0\.1/);
  assert.doesNotMatch(gateway.child.log, /192\.0\.2\.7|research/);

  // A client can send the header too, and the proxy appends to it.
  const appended = { ...fromPage, 'x-forwarded-for': '198.51.100.9, 192.0.2.7' };
  assert.equal((await create(gateway, 'proxied', appended, FROM_PROXY)).status, 201);
  await gateway.child.logged(/POST \/v1\/pools by ops from 192\.0\.2\.7/);
});

test('direct HTTPS speaks TLS 1.2 and 1.3, and nothing older', async (t) => {
  const folder = temporaryFolder(t);
  const [certificate, key] = [join(folder, 'certificate.pem'), join(folder, 'key.pem')];
  const request = 'req -x509 -newkey rsa:2048 -nodes -subj /CN=gateway -addext subjectAltName=IP:127.0.0.1'.split(' ');
  const openssl = new Child(t, ['openssl', ...request, '-out', certificate, '-keyout', key]);
  assert.equal(await openssl.exited, 0, openssl.log);
  // With OpenSSL's own policy lifted, only the gateway's minimum refuses an old version.
  const anyVersion = 'DEFAULT@SECLEVEL=0';
  const policy = `openssl_conf=a\n[a]\nssl_conf=b\n[b]\nsystem_default=c\n[c]\nMinProtocol=TLSv1\nCipherString=${anyVersion}\n`;
  const gateway = await startChecked(t, {
    args: ['--tls-certificate', certificate, '--tls-key', key],
    env: { OPENSSL_CONF: temporaryFile(t, 'openssl.cnf', policy) },
    ca: readFileSync(certificate, 'utf8'),
  });
  assert.match(gateway.url, /^https:/);
  const over = (version) =>
    create(gateway, version, {}, { minVersion: version, maxVersion: version, ciphers: anyVersion });
  for (const version of ['TLSv1.2', 'TLSv1.3']) assert.equal((await over(version)).status, 201);
  for (const version of ['TLSv1', 'TLSv1.1']) await assert.rejects(over(version), /alert protocol version/);
  await assert.rejects(fetch(`${gateway.url.replace('https', 'http')}/healthz`));
  assert.equal((await gateway.get('/v1/status')).pools, 2);
});
