import assert from 'node:assert/strict';
import { test } from 'node:test';
import { assertRefused, startChecked } from '../support/checked_gateway.js';
import { startLocalMaster } from '../support/gateway.js';
import { AGENTS, idsOf, sleepers } from '../support/pools.js';
import { startTap } from '../support/tap.js';

/** Follows `next` to the end, and returns the pages. */
async function pagesOf(gateway, path, name) {
  const pages = [];
  for (let after = ''; after !== undefined;) {
    const page = await gateway.get(`${path}&after=${encodeURIComponent(after)}`);
    pages.push(page[name]);
    after = page.next;
  }
  return pages;
}

const lengths = (pages) => pages.map((page) => page.length);

test('a body is read as JSON however it was saved or labelled', async (t) => {
  const gateway = await startChecked(t);
  const clean = JSON.stringify(sleepers('p', { count: 0, env: { A: 'a+b%20c&d=e' } }), null, 2);
  assert.equal((await gateway.request('POST', '/v1/pools', clean)).status, 201);
  // A 200 means that the spec is the same.
  assert.equal((await gateway.request('POST', '/v1/pools', `\uFEFF${clean.replaceAll('\n', '\r\n')}\r\n`)).status, 200);
  for (const type of ['application/json; charset=UTF-8', 'application/x-www-form-urlencoded', 'multipart/form-data']) {
    assert.equal((await gateway.request('POST', '/v1/pools', clean, { 'content-type': type })).status, 200, type);
  }
});

test("what Flink's client needs: null is absent, a GET or DELETE may carry {}, and no reply is empty", async (t) => {
  const gateway = await startChecked(t, { agents: AGENTS });
  const pool = await gateway.call(
    'POST',
    '/v1/pools',
    sleepers('p', { count: null, flink: null, env: { A: null }, later: null }),
  );
  assert.deepEqual([pool.count, pool.env], [1, undefined]);
  assert.equal((await gateway.call('GET', '/v1/pools/p', {})).id, 'p');
  assert.deepEqual(await gateway.call('DELETE', '/v1/pools/p', {}), { id: 'p', deleted: true });
});

test('an unknown route is 404, a wrong method 405, and HEAD is GET without the body', async (t) => {
  const gateway = await startChecked(t);
  assertRefused(await gateway.request('GET', '/v1/pool'), 404, /openapi\.json lists them/);
  assertRefused(await gateway.request('GET', '/v1/pools/%0A%FF'), 404, /no pool/);
  const wrong = await gateway.request('DELETE', '/v1/pools');
  assertRefused(wrong, 405, /use GET or POST/);
  assert.equal(wrong.headers.get('allow'), 'GET, POST');
  const [head, get] = [await gateway.request('HEAD', '/v1/pools'), await gateway.request('GET', '/v1/pools/')];
  assert.deepEqual([head.status, head.body, get.body], [200, '', { pools: [] }]);
  assert.equal(head.headers.get('content-length'), get.headers.get('content-length'));
  assert.equal(get.headers.get('cache-control'), 'no-store');
});

test('Offergate-Errors: 200 moves the status of an error into a header', async (t) => {
  const gateway = await startChecked(t);
  const quiet = { 'offergate-errors': '200' };
  const requests = [
    ['GET', '/v1/pools/none', undefined, {}, 404],
    ['POST', '/v1/pools', {}, {}, 400],
    ['GET', '/v1/status', undefined, { origin: 'https://other.example' }, 403],
  ];
  for (const [method, path, body, headers, status] of requests) {
    const reply = await gateway.request(method, path, body, { ...headers, ...quiet });
    assert.deepEqual([reply.status, reply.headers.get('offergate-status')], [200, String(status)]);
    assert.deepEqual(reply.body, (await gateway.request(method, path, body, headers)).body);
  }
  const created = await gateway.request('POST', '/v1/pools', sleepers('p', { count: 0 }), quiet);
  assert.deepEqual([created.status, created.headers.get('offergate-status')], [201, null]);
});

test('pages of pools, workers and agents give every item once', async (t) => {
  const agents = [1, 2, 3, 4, 5].map((number) => ({ hostname: `node-${number}`, resources: 'cpus:1;mem:1024' }));
  const gateway = await startChecked(t, { agents });
  for (const id of ['d', 'b', 'a', 'c']) await gateway.call('POST', '/v1/pools', sleepers(id, { count: 5, cpus: 64 }));

  const pools = await pagesOf(gateway, '/v1/pools?limit=2', 'pools');
  assert.deepEqual(pools.map(idsOf), [
    ['a', 'b'],
    ['c', 'd'],
  ]);
  const workers = await pagesOf(gateway, '/v1/workers?pool=b&state=active&limit=2', 'workers');
  assert.deepEqual(lengths(workers), [2, 2, 1]);
  assert.deepEqual(idsOf(workers.flat()), idsOf(await gateway.workers('b')));
  const rows = await pagesOf(gateway, '/v1/offers?limit=3', 'agents');
  assert.deepEqual(lengths(rows), [3, 2]);
  assert.deepEqual(
    rows
      .flat()
      .map((row) => row.hostname)
      .sort(),
    agents.map((agent) => agent.hostname),
  );
  assert.equal((await gateway.get('/v1/offers?limit=1')).totals.agents, 5);

  await gateway.call('DELETE', '/v1/pools/b');
  assert.deepEqual(idsOf((await gateway.get('/v1/pools?after=b')).pools), ['c', 'd']);
  await gateway.call('PATCH', '/v1/pools/a', { count: 1001 });
  assert.deepEqual(lengths(await pagesOf(gateway, '/v1/workers?pool=a', 'workers')), [1000, 1]);
});

test('with no master, the API stays up and says why, and its pools start once there is one', async (t) => {
  const master = await startLocalMaster(t, { agents: AGENTS });
  const tap = await startTap(t);
  const gateway = await startChecked(t, { master: tap.address, ready: false });
  const {
    problem,
    ready,
    master: link,
  } = await gateway.waitFor('/v1/status', (status) => status.problem.includes(tap.address));
  assert.deepEqual([ready, link.state, link.connected], [false, 'connecting', false]);
  assert.match(problem, /cannot subscribe to a Mesos master/);
  assertRefused(await gateway.request('GET', '/readyz'), 503, new RegExp(tap.address));
  assert.deepEqual(await gateway.get('/healthz'), { status: 'ok' });
  assert.equal(await gateway.metric('master_connected'), 0);
  assert.deepEqual((await gateway.get('/v1/offers')).agents, []);
  assertRefused(await gateway.request('POST', '/v1/framework/teardown', { framework_id: '' }), 409, /needs the master/);

  assert.equal((await gateway.request('POST', '/v1/pools', sleepers('early'))).status, 201);
  assert.equal((await gateway.get('/v1/pools/early')).status.reasons[0].reason, 'disconnected');
  const { waiting } = await gateway.call('POST', '/v1/plan', sleepers('planned'));
  assert.equal(waiting[0].reasons[0].reason, 'disconnected');
  tap.target = master.address;
  await gateway.waitForWorkers('early', 'running', 1);
  assert.deepEqual(await gateway.get('/readyz'), { status: 'ready' });
});
