import assert from 'node:assert/strict';
import { test } from 'node:test';
import { assertRefused, startChecked } from '../support/checked_gateway.js';
import { startLocalMaster } from '../support/gateway.js';
import { AGENTS, emptyFlinkPool, sleepers } from '../support/pools.js';
import { startWithTeams } from '../support/teams.js';

const numbersOf = ({ action, restarts, starts, stops, placements, waiting }) =>
  [action, restarts, starts, stops, placements.length, waiting[0]?.count ?? 0].join(' ');

test('a dry run tells what a change would do, and stores nothing', async (t) => {
  const gateway = await startChecked(t, { agents: AGENTS });
  const pool = sleepers('p', { count: 4, gpus: 1, env: { DB_PASSWORD: 'one', MODE: 'a' } });
  assert.equal(numbersOf(await gateway.call('POST', '/v1/pools?dry_run=true', pool)), 'create 0 4 0 4 0');
  assertRefused(await gateway.request('PUT', '/v1/pools/p?dry_run', pool), 404, /there is no pool/);
  await gateway.run(pool);
  const { last } = await gateway.get('/v1/events');
  const preview = (fields, depth = 'true') => gateway.call('PUT', `/v1/pools/p?dry_run=${depth}`, { ...pool, ...fields });

  assert.equal(numbersOf(await preview({})), 'none 0 0 0 0 0');
  assert.equal(numbersOf(await gateway.call('POST', '/v1/pools?dry_run=true', pool)), 'none 0 0 0 0 0');
  assert.equal(numbersOf(await preview({ count: 5 })), 'update 0 1 0 0 1');
  assert.equal(numbersOf(await preview({ count: 1, priority: 3 })), 'update 0 0 3 0 0');
  assert.equal(numbersOf(await preview({ gpus: 2 })), 'update 4 0 0 2 2');
  assert.equal(numbersOf(await preview({ gpus: 2 }, 'check')), 'update 4 0 0 0 0');
  // Every GPU is taken, but by the workers that would go.
  const rollout = await preview({ env: { DB_PASSWORD: 'two', NEW: 'b' } });
  assert.equal(numbersOf(rollout), 'update 4 0 0 4 0');
  assert.equal(rollout.effect, '4 workers are replaced, 1 at a time');
  assert.deepEqual(rollout.changes, [
    { path: 'env.DB_PASSWORD', from: '(hidden)', to: '(hidden)' },
    { path: 'env.MODE', from: '(hidden)' },
    { path: 'env.NEW', to: '(hidden)' },
  ]);

  assertRefused(await gateway.request('POST', '/v1/pools?dry_run=true', { ...pool, gpus: 2 }), 409, /another spec/);
  assertRefused(await gateway.request('PUT', '/v1/pools/p?dry_run=true', pool, { 'if-match': '"x"' }), 412, /has changed/);
  assertRefused(await gateway.request('PUT', '/v1/pools/p?dry_run=yes', pool), 400, /use true, check or false/);
  assert.equal((await gateway.get('/v1/events')).last, last);
});

test("a dry run of a pool counts the workers that stay against its constraints", async (t) => {
  const gateway = await startChecked(t, { agents: AGENTS });
  const pool = sleepers('p', { placement: { constraints: [['@hostname', 'UNIQUE']] } });
  const [worker] = await gateway.run(pool);
  const preview = await gateway.call('PUT', '/v1/pools/p?dry_run=true', { ...pool, count: 3 });
  assert.equal(numbersOf(preview), 'update 0 2 0 1 1');
  assert.notEqual(preview.placements[0].hostname, worker.hostname);
});

test('a dry run says so when a gang would keep its old workers', async (t) => {
  const gateway = await startChecked(t, { agents: AGENTS });
  const gang = sleepers('g', { count: 2, placement: { gang: true, restart_together: true } });
  await gateway.run(gang);
  const preview = await gateway.call('PUT', '/v1/pools/g?dry_run=true', { ...gang, gpus: 3 });
  assert.equal(numbersOf(preview), 'update 0 0 0 0 2');
  assert.match(preview.effect, /the rollout halts/);
  await gateway.call('PUT', '/v1/pools/g', { ...gang, gpus: 3 });
  await gateway.waitFor('/v1/pools/g', ({ status }) => status.rollout_halted && status.running === 2);
});

test('a dry run of an application places its JobManager and TaskManagers', async (t) => {
  const gateway = await startChecked(t, { agents: AGENTS });
  const size = { cpus: 0.5, memory: '1g' };
  const job = { id: 'a', jar: '/job.jar', state_dir: '/state', parallelism: 5, jobmanager: size, taskmanager: { ...size, gpus: 1 } };
  assert.equal(numbersOf(await gateway.call('POST', '/v1/applications?dry_run=true', job)), 'create 0 6 0 5 1');
  await gateway.call('POST', '/v1/applications', { ...job, suspended: true });
  const resumed = await gateway.call('PUT', '/v1/applications/a?dry_run=true', { ...job, parallelism: 2 });
  assert.equal(numbersOf(resumed), 'update 0 3 0 3 0');
  assert.deepEqual(resumed.changes.map(({ path }) => path), ['parallelism', 'suspended']);
  assertRefused(await gateway.request('PUT', '/v1/applications/a?dry_run=true', { ...job, state_dir: null }), 400, /lose its state/);
  assert.equal((await gateway.get('/v1/applications/a')).status.phase, 'suspended');
});

test('a plan and a dry run name what creating would be refused for', async (t) => {
  const { as } = await startWithTeams(t, { teams: { fraud: { guaranteed_gpus: 4 } }, limits: { workers: 10 } }, { agents: AGENTS });
  const pools = [sleepers('a', { count: 2, gpus: 1 }), sleepers('b', { count: 11, gpus: 1 }), { ...emptyFlinkPool('c'), flink: {} }];
  const { refusals } = (await as('fraud')('POST', '/v1/plan', pools)).body;
  assert.deepEqual(refusals.map(({ pool }) => pool), ['b', 'c']);
  for (const [index, { message }] of refusals.entries()) {
    for (const query of ['', '?dry_run=check'])
      assert.deepEqual((await as('fraud')('POST', `/v1/pools${query}`, pools[index + 1])).body.errors, [message]);
  }
});

test('a plan, a dry run and a drain are in doubt while the master is away', async (t) => {
  const master = await startLocalMaster(t, { agents: AGENTS });
  const gateway = await startChecked(t, { master: master.address });
  const asks = [['POST', '/v1/plan', sleepers('p')], ['POST', '/v1/pools?dry_run=true', sleepers('p')], ['GET', '/v1/agents/cpu-1/drain']];
  for (const ask of asks) assert.deepEqual((await gateway.call(...ask)).doubts, []);
  await master.child.stop();
  await gateway.waitFor('/v1/status', ({ master: { connected } }) => !connected);
  for (const ask of asks) assert.match((await gateway.call(...ask)).doubts[0], /while the Mesos master is away/);
  assertRefused(await gateway.request('GET', '/v1/agents/other'), 503, /not known so far/);
});

test('a reply can be edited and sent back, though it hides file_conf', async (t) => {
  const gateway = await startChecked(t);
  const pool = emptyFlinkPool('p', {}, { file_conf: { 's3.secret-key': 'hush' } });
  const reply = await gateway.call('POST', '/v1/pools', pool);
  await gateway.call('PUT', '/v1/pools/p', { ...reply, priority: 1 });
  assert.equal((await gateway.call('PUT', '/v1/pools/p?dry_run=check', { ...pool, priority: 1 })).action, 'none');
  const unknown = emptyFlinkPool('p', {}, { file_conf: { other: '(hidden)' } });
  assertRefused(await gateway.request('PUT', '/v1/pools/p', unknown), 400, /this is the mask/);
});

test("nested Flink configuration is read as Flink's own file is", async (t) => {
  const gateway = await startChecked(t);
  const post = (conf) => gateway.request('POST', '/v1/pools', emptyFlinkPool('p', {}, { conf }));
  assertRefused(await post({ a: { b: 1 }, 'a.b': 2 }), 400, /^flink\.conf\.a\.b: is given twice/);
  assertRefused(await post({ a: ['x;y'] }), 400, /^flink\.conf\.a\[0\]: Flink splits/);
  assertRefused(await post({ ['k'.repeat(200)]: { ['k'.repeat(200)]: 1 } }), 400, /at most 256 bytes/);
  const { body } = await post({ taskmanager: { memory: { 'managed.fraction': 0.2 } }, list: ['a', 1] });
  assert.deepEqual(body.flink.conf, { 'taskmanager.memory.managed.fraction': '0.2', list: 'a;1' });
});

test('a size that an error suggests is accepted', async (t) => {
  const gateway = await startChecked(t);
  for (const conf of [{}, { 'taskmanager.memory.managed.fraction': 0.8 }, { 'taskmanager.memory.jvm-metaspace.size': '1g' }]) {
    const resolve = (memory) => gateway.request('POST', '/v1/specs/resolve', emptyFlinkPool('p', { memory }, { conf }));
    const least = Number((await resolve('300m')).body.errors[0].match(/at least (\d+)m/)[1]);
    assert.deepEqual([(await resolve(`${least - 1}m`)).status, (await resolve(`${least}m`)).status], [400, 200]);
  }
  for (const memory of ['4', '0m', 'much']) {
    const resolve = (size) => gateway.request('POST', '/v1/specs/resolve', emptyFlinkPool('p', { memory: size }));
    for (const hint of (await resolve(memory)).body.errors[0].split('like ')[1].split(' or '))
      assert.equal((await resolve(hint)).status, 200, hint);
  }
});
