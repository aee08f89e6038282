import assert from 'node:assert/strict';
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { runCure } from '../support/greedy.js';
import { until } from '../support/lifetime.js';
import { onEachMaster, startMesos, WITHOUT_MESOS } from '../support/mesos.js';
import { idsOf, scripts, sleepers } from '../support/pools.js';
import { startRival } from '../support/rival.js';
import { startWithTeams } from '../support/teams.js';

const agents = ['gpu-1', 'gpu-2'].map((hostname) => ({ hostname, resources: 'cpus:4;mem:4096;gpus:2' }));
const teams = { fraud: { guaranteed_gpus: 4 }, ads: {} };
const BORROWING = { count: 4, gpus: 1, preemptible: true };

onEachMaster("the owner claims a whole agent, exactly that agent's borrowers go, and they return afterwards", { agents }, async (t, cluster) => {
  const { gateway, as } = await startWithTeams(t, { teams }, { master: cluster.address });
  await as('ads')('POST', '/v1/pools', sleepers('spare', { ...BORROWING, restart: 'never' }));
  const borrowers = await gateway.waitForWorkers('spare', 'running', 4);
  const whole = sleepers('whole', { gpus: 2 });
  const { victims } = (await as('fraud')('POST', '/v1/plan', whole)).body;
  assert.equal(victims.length, 2);

  await as('fraud')('POST', '/v1/pools', whole);
  const [owner] = await gateway.waitForWorkers('whole', 'running', 1);
  const gone = await gateway.workers('spare', 'stopped');
  assert.deepEqual(idsOf(gone), idsOf(borrowers.filter((worker) => worker.hostname === owner.hostname)));
  assert.deepEqual(gone.map((worker) => worker.reason), ['preempted', 'preempted']);
  const { status } = await gateway.get('/v1/pools/spare');
  assert.deepEqual([status.running, status.pending, status.failures], [2, 2, 0]);
  assert.equal(await gateway.metric('team_workers_preempted_total{team="ads"}'), 2);

  await as('fraud')('DELETE', '/v1/pools/whole');
  await gateway.waitForWorkers('spare', 'running', 4);
  assert.equal((await gateway.workers('spare')).length, 6);
});

onEachMaster('a victim that ignores SIGTERM has only the limit, and the claim outlives a SIGKILL of the gateway', { agents }, async (t, cluster) => {
  const { gateway, as } = await startWithTeams(t, { teams, preemption: { max_grace: '3s' } }, { master: cluster.address });
  const stubborn = 'trap "touch asked" TERM; touch up; while :; do sleep 0.1; done';
  await as('ads')('POST', '/v1/pools', scripts('spare', stubborn, { ...BORROWING, kill_grace: '1h' }));
  const borrowers = await gateway.waitForWorkers('spare', 'running', 4);
  const has = (worker, file) => existsSync(join(cluster.sandboxOf(worker.id), file));
  await until('the traps', () => borrowers.every((worker) => has(worker, 'up')));

  await as('fraud')('POST', '/v1/pools', sleepers('whole', { gpus: 2 }));
  const victims = await gateway.waitForWorkers('spare', 'stopping', 2);
  assert.deepEqual((await gateway.get('/v1/pools/whole')).status.claim.awaited, idsOf(victims));
  assert.equal((await gateway.get('/v1/reservations')).reservations[0].purpose, 'preemption');
  await until('SIGTERM', () => victims.every((worker) => has(worker, 'asked')));
  await gateway.stop('SIGKILL');
  await gateway.start();

  await gateway.waitForWorkers('whole', 'running', 1);
  const gone = await gateway.waitForWorkers('spare', 'stopped', 2);
  assert.deepEqual(idsOf(gone), idsOf(victims));
  assert.ok(Date.parse(gone[0].changed_at) - Date.parse(victims[0].changed_at) >= 3000);
  await gateway.call('DELETE', '/v1/pools/spare');
  await gateway.waitForWorkers('spare', 'stopped', 4);
});

// Mesos offers freed room first to the role of more weight, where the built-in master goes by turns.
test('Mesos: a greedy framework that takes the freed room costs one eviction, until the role has its guarantee', { skip: WITHOUT_MESOS }, async (t) => {
  const cluster = await startMesos(t, agents, { masterFlags: { weights: 'greedy=1000' } });
  const preemption = { offer_wait: '8s', backoff: '1s' };
  const { gateway, as } = await startWithTeams(t, { teams, preemption, role: 'flink' }, { master: cluster.address });
  await as('ads')('POST', '/v1/pools', sleepers('spare', BORROWING));
  await gateway.waitForWorkers('spare', 'running', 4);
  const rival = await startRival(t, cluster.address, { roles: ['greedy'] });
  rival.grabGpus();

  await as('fraud')('POST', '/v1/pools', sleepers('one', { gpus: 1 }));
  const hasGivenUp = ({ status }) => /no more until Mesos keeps room/.test(status.reasons[0]?.message);
  const { status } = await gateway.waitFor('/v1/pools/one', hasGivenUp, 90);
  assert.deepEqual([status.reasons[0].reason, status.failed_claims], ['preemption_backoff', 1]);
  assert.match((await gateway.events('pool.claim_failed'))[0].message, /another framework may have taken it/);
  assert.equal((await gateway.workers('spare', 'stopped')).length, 1);

  await runCure(status.reasons);
  await gateway.waitForWorkers('one', 'running', 1);
  assert.equal((await gateway.workers('spare', 'stopped')).length, 2);
  assert.equal(rival.grabbed, 1);
});
