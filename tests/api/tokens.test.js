import assert from 'node:assert/strict';
import { writeFileSync } from 'node:fs';
import { test } from 'node:test';
import { assertRefused, startChecked } from '../support/checked_gateway.js';
import { temporaryFile } from '../support/lifetime.js';
import { OPERATIONS } from '../support/openapi.js';
import { AGENTS, emptyFlinkPool, scripts, sleepers } from '../support/pools.js';

const [ADMIN, LAB, VIEWER, WRONG] = ['admin-5f1c9e', 'lab-77d0ab', 'viewer-c42e81', 'admin-5f1c9f'];
const TOKENS = `ops write ${ADMIN}\nlab write ${LAB}\nwall read ${VIEWER}\n`;
const as = (token) => ({ authorization: token && `Bearer ${token}` });

async function startWithTokens(t, args = [], text = TOKENS) {
  const file = temporaryFile(t, 'tokens', text);
  return {
    file,
    gateway: await startChecked(t, { agents: AGENTS, token: ADMIN, args: ['--token-file', file, ...args] }),
  };
}

test('every route, with no token, a wrong one, a read one and a write one', async (t) => {
  const { gateway } = await startWithTokens(t);
  for (const { method, path, scope } of OPERATIONS) {
    await t.test(`${method} ${path}`, async () => {
      const verdicts = [];
      for (const token of [undefined, WRONG, VIEWER, ADMIN]) {
        const { status, headers } = await gateway.request(method, path.replace(/\{\w+\}/g, 'none'), {}, as(token));
        verdicts.push(status === 401 || status === 403 ? status : 'in');
        if (status === 401) assert.match(headers.get('www-authenticate'), /^Bearer /);
      }
      const expected = { none: ['in', 'in', 'in', 'in'], read: [401, 401, 'in', 'in'], team: [401, 401, 403, 'in'], write: [401, 401, 403, 'in'], jobmanager: [401, 401, 401, 401] };
      assert.deepEqual(verdicts, expected[scope]);
    });
  }
});

test('only probes, the dashboard and fetched files need no token, and only dry runs post with a read one', () => {
  const paths = (filter) => OPERATIONS.filter(filter).map(({ path }) => path);
  assert.deepEqual(
    paths(({ scope, path }) => scope === 'none' && !path.startsWith('/files/')),
    ['/healthz', '/readyz', '/', '/web/{name}'],
  );
  assert.deepEqual(
    paths(({ scope, method }) => ['none', 'read'].includes(scope) && method !== 'GET'),
    ['/v1/plan', '/v1/specs/resolve'],
  );
});

test('only the whole token counts, and only as a bearer token', async (t) => {
  const { gateway } = await startWithTokens(t);
  const create = (authorization) =>
    gateway.request('POST', '/v1/pools', sleepers('p', { count: 0 }), { authorization });
  for (const header of [
    `Bearer ${ADMIN.slice(0, -1)}`,
    `Bearer ${ADMIN}x`,
    'Bearer ',
    ADMIN,
    `Basic ${btoa(`ops:${ADMIN}`)}`,
  ]) {
    assertRefused(await create(header), 401, /^Authorization: /);
  }
  assertRefused(await create(`Bearer ${VIEWER}`), 403, /'wall' may only read/);
  assert.deepEqual((await gateway.get('/v1/pools')).pools, []);
  assert.equal((await create(`bearer  ${ADMIN}`)).status, 201);
});

test('a token file with a byte-order mark, CRLF and no last newline works like a clean one', async (t) => {
  const { gateway } = await startWithTokens(t, [], `\uFEFFops write ${ADMIN}\r\n# the wall\r\n\r\nwall read ${VIEWER}`);
  const caller = async (token) => (await gateway.request('GET', '/v1/status', undefined, as(token))).body.caller;
  assert.deepEqual(await caller(ADMIN), { name: 'ops', scope: 'write' });
  assert.deepEqual(await caller(VIEWER), { name: 'wall', scope: 'read' });
});

test('a read token sees no secret on any route, and the log holds none', async (t) => {
  const { gateway } = await startWithTokens(t, ['--log-level', 'debug']);
  const conf = {
    's3.secret-key': 'hush-1',
    'env.java.opts': '-Djavax.net.ssl.keyStorePassword=hush-2',
    'rest.port': '8081',
  };
  const flink = emptyFlinkPool('p', { env: { KEY: 'hush-3' } }, { conf, file_conf: { 'any.key': 'hush-4' } });
  await gateway.call('POST', '/v1/pools', flink);
  await gateway.run(scripts('talker', 'echo "$KEY"; exec sleep 600', { env: { KEY: 'hush-5' } }));
  const [worker] = await gateway.workers('talker');

  for (const { path } of OPERATIONS.filter(({ method }) => method === 'GET')) {
    const target = path.replace('workers/{id}', `workers/${worker.id}`).replace(/\{\w+\}/g, 'p');
    const { body } = await gateway.request('GET', target, undefined, as(VIEWER));
    assert.doesNotMatch(JSON.stringify(body), /hush-/, target);
  }
  const seen = (await gateway.request('GET', '/v1/pools/p', undefined, as(VIEWER))).body;
  assert.deepEqual(seen.env, { KEY: '(hidden)' });
  assert.deepEqual(seen.flink.conf, { 's3.secret-key': '(hidden)', 'env.java.opts': '(hidden)', 'rest.port': '(hidden)' });
  assertRefused(await gateway.request('PUT', '/v1/pools/p', seen), 400, /^env\.KEY: .*send the real value/);
  assertRefused(await gateway.request('POST', '/v1/pools', { command: { argv: ['(hidden)'] } }), 400, /^command\.argv.*send the real value/);

  const own = await gateway.get('/v1/pools/p');
  assert.deepEqual([own.env, own.flink.conf, own.flink.file_conf], [flink.env, conf, { 'any.key': '(hidden)' }]);
  await gateway.stop();
  assert.doesNotMatch(gateway.child.log, /hush-/);
});

test('each change is logged with the name of its token, and no token is', async (t) => {
  const { gateway } = await startWithTokens(t, ['--log-level', 'debug']);
  await gateway.get('/v1/offers');
  const changes = [
    ['POST', '/v1/pools', sleepers('p', { count: 0 }), 'pool.created'],
    ['PUT', '/v1/pools/p', sleepers('p', { cpus: 64 }), 'pool.replaced'],
    ['PATCH', '/v1/pools/p', { count: 1 }, 'pool.scaled'],
    ['POST', '/v1/pools/p/workers', { id: 'w' }, 'worker.requested'],
    ['DELETE', '/v1/workers/w', {}, 'worker.stop_requested'],
    ['DELETE', '/v1/pools/p/backoff', {}, 'pool.backoff_cleared'],
    ['PUT', '/v1/agents/gpu-1/cordon', {}, 'agent.cordoned'],
    ['DELETE', '/v1/agents/gpu-1/cordon', {}, 'agent.uncordoned'],
    ['DELETE', '/v1/agents/gpu-1/avoidance', {}, 'agent.avoidance_cleared'],
    ['DELETE', '/v1/pools/p', {}, 'pool.deleted'],
  ];
  for (const [method, path, body] of changes) {
    assert.ok((await gateway.request(method, path, body, as(LAB))).status < 300);
    await gateway.child.logged(new RegExp(`${method} ${path} by lab from 127.0.0.1`));
  }
  const byLab = (await gateway.events()).filter((event) => event.actor === 'lab');
  assert.deepEqual(
    byLab.map((event) => event.type),
    changes.map((change) => change[3]),
  );

  await gateway.request('GET', '/v1/status', undefined, as(WRONG));
  await gateway.request('DELETE', '/v1/pools/p', undefined, as(VIEWER));
  await gateway.stop();
  for (const token of [ADMIN, LAB, VIEWER, WRONG]) assert.ok(!gateway.child.log.includes(token), token);
});

test('SIGHUP reloads the tokens, and keeps the old ones when the file is faulty', async (t) => {
  const { gateway, file } = await startWithTokens(t);
  const statuses = (...tokens) =>
    Promise.all(tokens.map(async (token) => (await gateway.request('GET', '/v1/status', undefined, as(token))).status));
  const reload = (text, pattern) => {
    writeFileSync(file, text);
    gateway.child.process.kill('SIGHUP');
    return gateway.child.logged(pattern);
  };
  await reload('ops write fresh-91b3\n', /reloaded the tokens/);
  assert.deepEqual(await statuses('fresh-91b3', ADMIN, VIEWER), [200, 401, 401]);
  await reload('ops write fresh-91b3\nlab misplaced-3e7a write\n', /keeping the old tokens: .*line 2/);
  await reload('', /keeping the old tokens: .*no token/);
  assert.deepEqual(await statuses('fresh-91b3', undefined), [200, 401]);
  assert.doesNotMatch(gateway.child.log, /fresh-91b3|misplaced-3e7a/);
});

test('workers past a GPU cap wait, however they were asked for', async (t) => {
  const { gateway } = await startWithTokens(t, ['--gpu-caps', 'lab=2']);
  const lab = (method, path, body) => gateway.request(method, path, body, as(LAB));
  const waitsAtCap = async (id, pending) => {
    const { status } = await gateway.waitFor(`/v1/pools/${id}`, (pool) => pool.status.pending === pending && pool.status.reasons[0]?.reason === 'gpu_cap');
    assert.match(status.reasons[0].message, /'lab' holds 2 of its GPU cap of 2/);
  };
  assert.equal((await lab('POST', '/v1/pools', sleepers('a', { count: 3, gpus: 1 }))).body.status.owner, 'lab');
  await waitsAtCap('a', 1);
  await lab('PATCH', '/v1/pools/a', { count: 4 });
  await lab('POST', '/v1/pools/a/workers', {});
  await waitsAtCap('a', 3);
  const byFlinkKeys = { conf: { 'external-resources': 'gpu', 'external-resource.gpu.amount': '1' } };
  await lab('POST', '/v1/pools', emptyFlinkPool('flink', { count: 1 }, byFlinkKeys));
  await waitsAtCap('flink', 1);
  await lab('DELETE', '/v1/pools/flink');

  await gateway.run(sleepers('uncapped', { gpus: 1 }));
  assertRefused(await lab('PATCH', '/v1/pools/uncapped', { count: 2 }), 403, /only to its own pools/);
  await gateway.stop();
  await gateway.start();
  await lab('POST', '/v1/pools', sleepers('b', { gpus: 1 }));
  await waitsAtCap('b', 1);
  await lab('DELETE', '/v1/pools/a');
  await gateway.waitForWorkers('b', 'running', 1);
});
