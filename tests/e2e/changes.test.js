import assert from 'node:assert/strict';
import { startChecked } from '../support/checked_gateway.js';
import { onEachMaster } from '../support/mesos.js';
import { idsOf } from '../support/pools.js';
import { Starts } from '../support/processes.js';

/** The fewest workers that ran at once, from the event `after` on. */
async function fewestRunning(gateway, after) {
  const running = new Set();
  let fewest = Infinity;
  for (const { id, type, worker } of await gateway.events('worker.')) {
    if (type === 'worker.running') running.add(worker);
    if (/stopping|stopped|finished|failed|lost/.test(type)) running.delete(worker);
    if (id > after) fewest = Math.min(fewest, running.size);
  }
  return fewest;
}

onEachMaster('PUT rolls a pool a batch at a time, also when it fills every GPU', {}, async (t, cluster) => {
  const starts = new Starts(t);
  const gateway = await startChecked(t, { master: cluster.address, args: ['--workers-rollout-settle', '100ms'] });
  const version = (name) => starts.pool('p', { count: 4, gpus: 1, rollout_batch: 2, env: { VERSION: name } });
  await gateway.run(version('one'));
  const { last } = await gateway.get('/v1/events');
  assert.equal((await gateway.call('PUT', '/v1/pools/p', version('two'))).status.revision, 2);
  await gateway.waitFor(
    '/v1/pools/p',
    ({ status }) => status.outdated === 0 && status.running === 4 && status.stopping === 0,
    120,
  );
  const workers = await gateway.workers('p', 'running');
  assert.deepEqual(
    workers.map(({ revision }) => revision),
    [2, 2, 2, 2],
  );
  await starts.waitForExactly(workers);
  assert.deepEqual([await fewestRunning(gateway, last), starts.all().length], [2, 8]);
});

onEachMaster('a rollout halts when the new workers fail, and the next PUT mends it', {}, async (t, cluster) => {
  const starts = new Starts(t);
  const args = [
    '--workers-rollout-settle',
    '5s',
    '--workers-backoff-initial',
    '50ms',
    '--workers-avoid-after-failures',
    '100',
  ];
  const gateway = await startChecked(t, { master: cluster.address, args });
  await gateway.run(starts.pool('p', { count: 2 }));
  const { last } = await gateway.get('/v1/events');
  await gateway.call('PUT', '/v1/pools/p', starts.pool('p', {}, 'exit 7'));
  const { status } = await gateway.waitFor('/v1/pools/p', (pool) => pool.status.failures >= 3);
  assert.deepEqual(
    [status.rollout_halted, status.outdated, status.last_failure],
    [true, 1, 'Command exited with status 7'],
  );

  await gateway.call('PUT', '/v1/pools/p', starts.pool('p', {}, 'exec sleep 800'));
  await gateway.waitFor(
    '/v1/pools/p',
    (pool) => pool.status.outdated === 0 && pool.status.running === 2 && !pool.status.rollout_halted,
  );
  assert.equal(await fewestRunning(gateway, last), 1);
});

onEachMaster('workers leave an agent ahead of its maintenance, the replacement first', {}, async (t, cluster) => {
  const starts = new Starts(t);
  const gateway = await startChecked(t, { master: cluster.address, args: ['--placement-patience', '0s'] });
  const schedule = (windows) => cluster.operate('UPDATE_MAINTENANCE_SCHEDULE', { schedule: { windows } });
  await gateway.get('/v1/offers');
  await gateway.call('PUT', '/v1/agents/gpu-1/cordon');
  const before = await gateway.run(starts.pool('p', { count: 2 }));
  const { last } = await gateway.get('/v1/events');

  const start = Math.ceil(Date.now() / 1000) + 600;
  const unavailability = { start: { nanoseconds: start * 1e9 }, duration: { nanoseconds: 3600e9 } };
  await schedule([{ machine_ids: [{ hostname: 'cpu-1', ip: '127.0.0.1' }], unavailability }]);
  // With nowhere to go, the old workers serve on, and nothing starts beside them.
  const { status } = await gateway.waitFor(
    '/v1/pools/p',
    (pool) => pool.status.moving === 2 && pool.status.reasons.length === 2,
  );
  assert.deepEqual(status.reasons.map(({ reason }) => reason).sort(), ['cordoned', 'maintenance']);
  const affected = await gateway.workers('p', 'running');
  assert.deepEqual(idsOf(affected), idsOf(before));
  assert.ok(
    affected.every(
      ({ draining, maintenance }) => draining && Math.abs(Date.parse(maintenance.start) - start * 1000) <= 1,
    ),
  );

  await gateway.call('DELETE', '/v1/agents/gpu-1/cordon');
  assert.deepEqual(idsOf(await gateway.waitForWorkers('p', 'stopped', 2)), idsOf(before));
  const after = await gateway.waitForWorkers('p', 'running', 2);
  assert.deepEqual(
    after.map(({ hostname }) => hostname),
    ['gpu-1', 'gpu-1'],
  );
  await starts.waitForExactly(after);
  assert.equal(await fewestRunning(gateway, last), 2);

  await schedule([]);
  await gateway.run(starts.pool('back', { placement: { constraints: 'rack:r1' } }));
});
