// What a team's guarantee and maxima cover beside GPUs. tests/scheduler/fair_order_test.cc has the order of work.
import assert from 'node:assert/strict';
import { writeFileSync } from 'node:fs';
import { test } from 'node:test';
import { assertRefused } from '../support/checked_gateway.js';
import { scripts, sleepers } from '../support/pools.js';
import { startWithTeams } from '../support/teams.js';

// A slice has 3 CPUs, which leaves 2 of each agent to anyone.
const AGENTS = ['a', 'b'].map((hostname) => ({ hostname, resources: 'cpus:8;mem:8192;disk:1000;gpus:2;ports:[31000-31099]' }));
const start = (t, settings) => startWithTeams(t, { teams: { fraud: { guaranteed_gpus: 4 }, ads: {} }, ...settings }, { agents: AGENTS });
const MODEL = sleepers('model', { owner: 'fraud', count: 4, gpus: 1, cpus: 3 });
const on = (hostname) => ({ constraints: [['@hostname', 'IS', hostname]] });

/** Waits until `running` of the pool's workers run and the rest wait for that reason, and gives its message. */
async function waitsWith(gateway, id, running, reason) {
  const { status } = await gateway.waitFor(`/v1/pools/${id}`, (pool) => pool.status.running === running && pool.status.reasons[0]?.reason === reason);
  return status.reasons[0].message;
}

test("firm work without GPUs leaves the CPUs of another team's guarantee", async (t) => {
  const { gateway, as } = await start(t);
  await as('ads')('POST', '/v1/pools', sleepers('hog', { count: 8, cpus: 2 }));
  assert.match(await waitsWith(gateway, 'hog', 2, 'kept_for_guarantees'), /only preemptible work may use it/);
  await gateway.waitFor('/v1/offers', ({ agents }) => agents.every((agent) => agent.last_offer.fate === 'guaranteed'));
  assert.ok((await gateway.metric('offers_declined_total{reason="guaranteed"}')) > 0);
  await gateway.run(MODEL);
});

test('with a guaranteed_share of 0, only the GPUs are kept', async (t) => {
  const { gateway } = await start(t, { placement: { guaranteed_share: 0 } });
  await gateway.run(sleepers('hog', { owner: 'ads', count: 8, cpus: 2 }));
});

test('a team borrows those CPUs, and cannot then make them firm', async (t) => {
  const { gateway, as } = await start(t);
  const hog = sleepers('hog', { count: 8, cpus: 2, preemptible: true });
  await gateway.run({ ...hog, owner: 'ads' });
  assertRefused(await as('ads')('PUT', '/v1/pools/hog', { ...hog, preemptible: false }), 409, /^preemptible: .*guarantee/);
  await gateway.run(MODEL);
});

test('what a claim is about to take is not spare for other firm work meanwhile', async (t) => {
  // Either agent may be filled, but not both.
  const { gateway, as } = await start(t, { teams: { fraud: { guaranteed_gpus: 2 }, ads: {} } });
  const slow = { owner: 'ads', cpus: 8, preemptible: true, kill_grace: '3s', placement: on('a') };
  await gateway.run(scripts('slow', 'trap "" TERM; echo deaf; sleep 600', slow));
  const [{ id }] = await gateway.workers('slow');
  await gateway.waitFor(`/v1/workers/${id}/logs`, ({ stdout }) => stdout.includes('deaf'));
  await as('ads')('POST', '/v1/pools', sleepers('first', { cpus: 8, priority: 1, placement: on('a') }));
  await gateway.waitFor('/v1/pools/first', ({ status }) => status.claim || status.running === 1);
  await as('ads')('POST', '/v1/pools', sleepers('second', { cpus: 8, placement: on('b') }));
  await gateway.waitForWorkers('first', 'running', 1);
  await waitsWith(gateway, 'second', 0, 'kept_for_guarantees');
  await gateway.run({ ...MODEL, count: 2 });
});

test('max_cpus and max_memory limit firm and preemptible work, and a reload raises them', async (t) => {
  const { gateway, as, files } = await start(t, { teams: { ads: { max_cpus: 0.25 }, fraud: { max_memory: '100m' } } });
  await as('ads')('POST', '/v1/pools', sleepers('p', { count: 4, preemptible: true }));
  await as('fraud')('POST', '/v1/pools', sleepers('q', { count: 4 }));
  assert.match(await waitsWith(gateway, 'p', 2, 'max_cpus'), /needs 0\.1 CPUs, and team 'ads' holds 0\.2 of its max_cpus of 0\.25/);
  assert.match(await waitsWith(gateway, 'q', 3, 'max_memory'), /needs 32m of memory, and team 'fraud' holds 96m of its max_memory of 100m/);
  const shown = (await gateway.get('/v1/teams')).teams.map((team) => [team.used_cpus, team.max_cpus, team.used_memory, team.max_memory]);
  assert.deepEqual(shown, [[0.2, 0.25, '64m', undefined], [0.3, undefined, '96m', '100m']]);

  writeFileSync(files.settings, 'teams:\n  ads: {max_cpus: 1}\n  fraud: {max_memory: 1 GiB}\n');
  gateway.child.process.kill('SIGHUP');
  for (const id of ['p', 'q']) await gateway.waitForWorkers(id, 'running', 4);
});
