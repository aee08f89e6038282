import assert from 'node:assert/strict';
import { test } from 'node:test';
import { startChecked } from '../support/checked_gateway.js';
import { AGENTS, scripts, sleepers } from '../support/pools.js';

const RESERVING = {
  hostname: 'gpu-2',
  resources:
    'cpus:6;cpus(flink):2;cpus(other):8;mem:16384;gpus:2;network:1000;licences:{a,b};ports:[31000-31009,31020-31020]',
  attributes: 'gpu_model:A10;level:3',
};
const start = (t, args = []) => startChecked(t, { agents: [...AGENTS, RESERVING], args: ['--role', 'flink', ...args] });
const rowOf = (view, hostname) => view.agents.find((row) => row.hostname === hostname);
const on = (hostname) => ({ placement: { constraints: [['@hostname', 'IS', hostname]] } });

test('an idle gateway shows capacity at the first look, and holds nothing', async (t) => {
  const gateway = await start(t);
  const { totals, agents } = await gateway.get('/v1/offers');
  assert.deepEqual([totals.basis, totals.agents, totals.agents_held], ['capacity', 3, 0]);
  assert.deepEqual(totals.free, { cpus: 16, mem: 32768, disk: 2000, gpus: 6, network: 1000 });
  assert.deepEqual(totals.gpus_by_model, {
    T4: { total: 4, free: 4, closed: 0, stranded: 0 },
    A10: { total: 2, free: 2, closed: 0, stranded: 0 },
  });
  assert.ok(agents.every((row) => !row.held && row.confirmed));
});

test('a held offer is summed, with the split by reservation', async (t) => {
  const gateway = await start(t, ['--offers-idle-hold', '10m']);
  const view = await gateway.waitFor('/v1/offers', ({ totals }) => totals.agents_held === 3);
  const row = rowOf(view, 'gpu-2');
  assert.deepEqual(row.scalars, { cpus: 8, mem: 16384, disk: 0, gpus: 2, network: 1000 });
  assert.deepEqual(row.unreserved, { ...row.scalars, cpus: 6 });
  assert.deepEqual(row.reserved, { flink: { cpus: 2, mem: 0, disk: 0, gpus: 0 } });
  assert.deepEqual(row.ports, [
    { begin: 31000, end: 31009 },
    { begin: 31020, end: 31020 },
  ]);
  assert.deepEqual(
    row.other_resources.map((resource) => resource.name),
    ['licences'],
  );
  assert.deepEqual([row.held, row.last_offer.fate, row.attributes], [true, 'held', { gpu_model: 'A10', level: '3' }]);
  assert.deepEqual(view.totals.held, view.totals.free);
});

test('GPUs without the CPUs to use them are stranded', async (t) => {
  const gateway = await startChecked(t, { agents: AGENTS });
  await gateway.run(sleepers('greedy', { gpus: 1, cpus: 4 }));
  const view = await gateway.waitFor('/v1/offers', ({ totals }) => totals.stranded_gpus === 3);
  assert.deepEqual(view.totals.gpus_by_model.T4, { total: 4, free: 3, closed: 0, stranded: 3 });
  assert.deepEqual(
    view.agents.filter((row) => row.stranded).map((row) => row.hostname),
    ['gpu-1'],
  );
});

test('a plan cuts reserved resources first, explains the rest, stores nothing, and comes true', async (t) => {
  const gateway = await start(t);
  const fits = sleepers('fits', { cpus: 5, memory: '1g', gpus: 2, ports: [{ port: 31020 }] });
  const pools = [fits, sleepers('big', { count: 2, gpus: 8 })];
  const { placements, waiting } = await gateway.call('POST', '/v1/plan', pools);
  assert.deepEqual(
    placements.map(({ pool, hostname }) => [pool, hostname]),
    [['fits', 'gpu-2']],
  );
  const pieces = placements[0].resources.map(({ name, scalar, ranges, reservations, allocation_info: { role } }) => {
    return `${name} ${scalar?.value ?? ranges.range[0].begin} of ${reservations?.[0].role ?? '*'} for ${role}`;
  });
  const expected = ['cpus 2 of flink', 'cpus 3 of *', 'gpus 2 of *', 'mem 1024 of *', 'ports 31020 of *'];
  assert.deepEqual(
    pieces.sort(),
    expected.map((piece) => `${piece} for flink`),
  );
  const message = 'larger than any agent, even an empty one: needs 8 GPUs; the most on one agent is 4 in all (gpu-1)';
  assert.deepEqual(waiting, [{ pool: 'big', count: 2, reasons: [{ reason: 'too_large', agents: 3, message }] }]);
  assert.deepEqual((await gateway.call('POST', '/v1/plan', { pools })).placements, placements);
  assert.deepEqual([(await gateway.get('/v1/pools')).pools, await gateway.events('pool')], [[], []]);

  const [worker] = await gateway.run(fits);
  assert.deepEqual([worker.agent_id, worker.ports], [placements[0].agent_id, { PORT0: 31020 }]);
  assert.equal((await gateway.call('POST', '/v1/plan', fits)).waiting.length, 1);
});

test('a waiting pool says why, blocks no other, and gives up at its pending_timeout', async (t) => {
  const gateway = await start(t);
  const reasonsOf = async (id, first) =>
    (await gateway.waitFor(`/v1/pools/${id}`, ({ status }) => status.reasons[0].reason === first)).status.reasons;
  await gateway.call('POST', '/v1/pools', sleepers('huge', { gpus: 8, priority: 9 }));
  await gateway.call('POST', '/v1/pools', sleepers('picky', { placement: { constraints: 'gpu_model:H100' } }));
  await gateway.call('POST', '/v1/pools', sleepers('crowded', { count: 3, gpus: 2, ...on('gpu-1') }));
  await gateway.waitForWorkers('crowded', 'running', 2);

  assert.match((await reasonsOf('huge', 'too_large'))[0].message, /needs 8 GPUs; the most on one agent is 4/);
  assert.equal((await reasonsOf('picky', 'constraint'))[0].agents, 3);
  assert.deepEqual(
    (await reasonsOf('crowded', 'gpus')).map(({ reason, agents }) => [reason, agents]),
    [
      ['gpus', 1],
      ['constraint', 2],
    ],
  );
  await gateway.waitFor(
    '/v1/offers',
    (view) => view.totals.agents_held === 0 && rowOf(view, 'cpu-1').last_offer.fate === 'ruled_out',
  );

  await gateway.call('PUT', '/v1/pools/huge', sleepers('huge', { gpus: 8, pending_timeout: '100ms' }));
  const [worker] = await gateway.waitForWorkers('huge', 'failed', 1);
  assert.match(worker.message, /pending_timeout.*needs 8 GPUs/);
});

test('a cordon keeps new workers off an agent, also after a restart, until it is lifted', async (t) => {
  const gateway = await start(t);
  const { agent_id } = rowOf(await gateway.get('/v1/offers'), 'cpu-1');
  assert.deepEqual(await gateway.call('PUT', `/v1/agents/${agent_id}/cordon`), { hostname: 'cpu-1', cordoned: true, changed: true });
  await gateway.stop();
  await gateway.start();
  await gateway.call('POST', '/v1/pools', sleepers('p', on('cpu-1')));
  const view = await gateway.waitFor('/v1/offers', (body) => rowOf(body, 'cpu-1').last_offer.fate === 'cordoned');
  assert.deepEqual([view.cordons, rowOf(view, 'cpu-1').cordoned], [['cpu-1'], true]);
  assert.equal((await gateway.get('/v1/pools/p')).status.reasons[0].reason, 'cordoned');
  await gateway.call('DELETE', '/v1/agents/cpu-1/cordon');
  await gateway.waitForWorkers('p', 'running', 1);
});

test('an agent can be cordoned by name before anyone has looked at the offers', async (t) => {
  const gateway = await start(t);
  assert.deepEqual(await gateway.call('PUT', '/v1/agents/gpu-1/cordon'), { hostname: 'gpu-1', cordoned: true, changed: true });
});

test('an agent on which a pool keeps failing is avoided, visibly, until that is cleared', async (t) => {
  const gateway = await start(t, ['--workers-avoid-after-failures', '1', '--workers-backoff-initial', '5m']);
  await gateway.get('/v1/offers');
  await gateway.call('POST', '/v1/pools', scripts('p', 'exit 1'));
  const [{ hostname }] = await gateway.waitForWorkers('p', 'failed', 1);
  const avoiding = async () => rowOf(await gateway.get('/v1/offers'), hostname).avoided.map(({ pool }) => pool);
  assert.deepEqual(await avoiding(), ['p']);
  await gateway.call('DELETE', `/v1/agents/${hostname}/avoidance`);
  assert.deepEqual(await avoiding(), []);
});
