import assert from 'node:assert/strict';
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { startChecked } from '../support/checked_gateway.js';
import { Gates } from '../support/gates.js';
import { until } from '../support/lifetime.js';
import { onEachMaster } from '../support/mesos.js';
import { idsOf } from '../support/pools.js';
import { Starts } from '../support/processes.js';

const DRAIN = '/v1/agents/cpu-1/drain';
const args = ['--placement-patience', '0s'];

/** Runs the pools on cpu-1, from where they are free to move, and gives the first worker of each. */
async function runOnCpuAgent(gateway, ...pools) {
  await gateway.waitFor('/v1/offers', ({ totals }) => totals.agents === 2);
  await gateway.call('PUT', '/v1/agents/gpu-1/cordon');
  const workers = [];
  for (const pool of pools) workers.push((await gateway.run(pool))[0]);
  await gateway.call('DELETE', '/v1/agents/gpu-1/cordon');
  return workers;
}

/** Waits until the drain lists exactly these pools, each with that progress. @param {Record<string, string>} expected */
function waitForProgress(gateway, expected) {
  const wanted = `${Object.entries(expected).sort()}`;
  return gateway.waitFor(DRAIN, ({ workers }) => `${workers.map(({ pool, progress }) => [pool, progress]).sort()}` === wanted);
}

onEachMaster('a drain', {}, async (t, cluster) => {
  const [starts, gates] = [new Starts(t), new Gates(t)];
  const gateway = await startChecked(t, { master: cluster.address, args });
  const [web, once, large] = await runOnCpuAgent(
    gateway,
    starts.pool('web', { health_check: gates.check }),
    starts.pool('once', { restart: 'never' }),
    starts.pool('large', { cpus: 2 }),
  );
  const [filler] = await gateway.run(starts.pool('filler', { cpus: 3, gpus: 1 }));
  gates.open([web]);
  await gateway.waitForReady('web', 1);
  const { since } = await gateway.call('PUT', DRAIN);
  const newWeb = (await gateway.waitForWorkers('web', 'running', 2)).find(({ id }) => id !== web.id);
  const UNDER_WAY = { web: 'moving', once: 'blocked', large: 'waiting' };

  await t.test('starts a replacement first, and tells what cannot move or has no room', async () => {
    const { workers, empty, cannot_move } = await waitForProgress(gateway, UNDER_WAY);
    const messageOf = (worker) => workers.find(({ id }) => id === worker.id).message;
    assert.deepEqual([empty, cannot_move, newWeb.hostname], [false, 1, 'gpu-1']);
    assert.match(messageOf(once), /never/);
    assert.match(messageOf(large), /needs 2 CPUs/);
    assert.equal(await gateway.metric('drain_workers{hostname="cpu-1"}'), 3);
    await starts.waitForExactly([web, newWeb, once, large, filler]);
  });

  await t.test("outlives the gateway's SIGKILL, and starts nothing twice", async () => {
    await gateway.stop('SIGKILL');
    await gateway.start();
    const drain = await waitForProgress(gateway, UNDER_WAY);
    assert.deepEqual([drain.draining, drain.cordoned, drain.since], [true, true, since]);
    assert.deepEqual(idsOf(await gateway.workers('web')), idsOf([web, newWeb]));
    await starts.waitForExactly([web, newWeb, once, large, filler]);
  });

  await t.test('stops a worker when its replacement is ready', async () => {
    gates.open([newWeb]);
    await waitForProgress(gateway, { once: 'blocked', large: 'waiting' });
    assert.equal((await gateway.get(`/v1/workers/${web.id}`)).reason, 'moved');
    await starts.waitForExactly([newWeb, once, large, filler]);
  });

  await t.test('is empty once there is room, and the last worker has been stopped by hand', async () => {
    await gateway.call('DELETE', '/v1/pools/filler');
    assert.equal((await waitForProgress(gateway, { once: 'blocked' })).empty, false);
    await gateway.call('DELETE', `/v1/workers/${once.id}`);
    const { empty, cannot_move } = await waitForProgress(gateway, {});
    assert.deepEqual([empty, cannot_move, await gateway.metric('drain_workers{hostname="cpu-1"}')], [true, 0, 0]);
    const left = await gateway.workers('', 'active');
    assert.deepEqual(left.map(({ pool, hostname }) => `${pool} ${hostname}`).sort(), ['large gpu-1', 'web gpu-1']);
    await starts.waitForExactly(left);
    assert.equal(starts.all().length, 6);
  });

  await t.test('keeps work off the agent until it is ended', async () => {
    await gateway.call('POST', '/v1/pools', starts.pool('back', { placement: { constraints: 'rack:r1' } }));
    await gateway.waitFor('/v1/pools/back', ({ status }) => status.reasons[0]?.reason === 'cordoned');
    const { draining, cordoned, changed } = await gateway.call('DELETE', DRAIN);
    assert.deepEqual([draining, cordoned, changed], [false, false, true]);
    assert.equal((await gateway.waitForWorkers('back', 'running', 1))[0].hostname, 'cpu-1');
  });
});

onEachMaster('a drain that is ended early leaves the old workers, and takes their replacements back', {}, async (t, cluster) => {
  const [starts, gates] = [new Starts(t), new Gates(t)];
  const gateway = await startChecked(t, { master: cluster.address, args });
  const old = await runOnCpuAgent(
    gateway,
    starts.pool('web', { health_check: gates.check }),
    starts.pool('pinned', { placement: { constraints: 'rack:r1' } }),
  );
  gates.open(old);
  await gateway.waitForReady('web', 1);
  await gateway.call('PUT', DRAIN);
  await starts.waitForExactly([...(await gateway.waitForWorkers('web', 'running', 2)), old[1]]);
  await gateway.waitForWorkers('pinned', 'pending', 1);

  await gateway.call('DELETE', DRAIN);
  const { workers } = await gateway.waitFor('/v1/workers?state=active', (page) => page.workers.length === 2);
  assert.deepEqual([idsOf(workers), workers.filter(({ draining }) => draining)], [idsOf(old), []]);
  await starts.waitForExactly(old);
});

onEachMaster("a worker under Mesos's own drain is replaced while it is still ending", {}, async (t, cluster) => {
  const starts = new Starts(t);
  const gateway = await startChecked(t, { master: cluster.address });
  const [old] = await gateway.run(starts.pool('p', { kill_grace: '10m' }, 'trap "" TERM; touch deaf; exec sleep 900'));
  await until('it to ignore SIGTERM', () => existsSync(join(cluster.sandboxOf(old.id), 'deaf')));
  await cluster.operateOnAgent('DRAIN_AGENT', old.hostname);
  const { ready } = await gateway.waitFor(`/v1/workers/${old.id}`, ({ state }) => state === 'stopping');
  assert.equal(ready, false);
  const [replacement] = await gateway.waitForWorkers('p', 'running', 1);
  await starts.waitForExactly([old, replacement]);

  process.kill(starts.all()[0].pid, 'SIGKILL');
  const [{ id, reason }] = await gateway.waitForWorkers('p', 'lost', 1);
  assert.deepEqual([id, reason, (await gateway.workers('p')).length], [old.id, 'drained', 2]);
});
