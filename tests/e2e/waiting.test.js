import assert from 'node:assert/strict';
import test from 'node:test';
import { assertRefused, startChecked } from '../support/checked_gateway.js';
import { until } from '../support/lifetime.js';
import { onEachMaster, startMesos, WITHOUT_MESOS } from '../support/mesos.js';
import { AGENTS, sleepers } from '../support/pools.js';
import { startRival } from '../support/rival.js';

const firstReason = (gateway, id, reason) => gateway.waitFor(`/v1/pools/${id}`, ({ status }) => status.reasons[0].reason === reason);

onEachMaster('with three roles that hold idle offers, the work of each starts long before a hold ends', {}, async (t, cluster) => {
  const roles = ['a', 'b', 'c'];
  const gateway = await startChecked(t, { master: cluster.address, args: ['--role', roles.join(), '--offers-idle-hold', '10m'] });
  await gateway.waitFor('/v1/offers', ({ totals }) => totals.agents_held === 2);
  for (const [index, role] of [...roles, ...roles].entries()) await gateway.run(sleepers(`p${index}`, { role }));
  await gateway.waitFor('/v1/offers', ({ totals }) => totals.agents_held === 2);
});

onEachMaster('two starving pools each get an agent, and neither keeps it for ever', {}, async (t, cluster) => {
  const gateway = await startChecked(t, { master: cluster.address, args: ['--placement-starvation-after', '2s', '--placement-patience', '0s'] });
  const on = (hostname) => ({ constraints: [['hostname', 'IS', hostname]] });
  await gateway.run(sleepers('stays', { count: 2, cpus: 1, placement: { constraints: [['hostname', 'UNIQUE']] } }));
  for (const host of ['cpu-1', 'gpu-1']) await gateway.call('POST', '/v1/pools', sleepers(`big-${host}`, { cpus: 4, placement: on(host) }));
  const { reservations } = await gateway.waitFor('/v1/reservations', (reply) => reply.reservations.length === 2);
  assert.deepEqual(reservations.map(({ pool, purpose }) => [pool, purpose]), [['big-cpu-1', 'starvation'], ['big-gpu-1', 'starvation']]);
  assert.deepEqual((await gateway.get('/v1/offers')).agents.map((agent) => agent.earmarked_for).sort(), ['big-cpu-1', 'big-gpu-1']);

  const [small] = await gateway.run(sleepers('small', { placement: on('cpu-1') }));
  assert.ok(small.launched_at >= reservations[0].until, `${small.launched_at} is before ${reservations[0].until}`);
});

onEachMaster('a patient pool keeps its agent from one of lower priority', {}, async (t, cluster) => {
  // The rival sits on cpu-1, so that the gateway sees a better agent free and is never offered it.
  const rival = await startRival(t, cluster.address);
  const [, given] = [await rival.offerOf('cpu-1'), await rival.offerOf('gpu-1')];
  const gateway = await startChecked(t, { master: cluster.address });
  await gateway.call('POST', '/v1/pools', sleepers('urgent', { cpus: 3, priority: 1 }));
  await gateway.call('POST', '/v1/pools', sleepers('low', { cpus: 3, gpus: 4 }));
  await gateway.waitFor('/v1/offers', ({ totals }) => totals.agents === 2);
  await rival.decline(given);
  const [{ hostname }] = await gateway.waitForWorkers('urgent', 'running', 1);
  assert.deepEqual([hostname, (await gateway.get('/v1/pools/low')).status.pending], ['gpu-1', 1]);
});

onEachMaster('a deactivated or drained agent is named as the reason, also in a dry run', {}, async (t, cluster) => {
  const gateway = await startChecked(t, { master: cluster.address });
  await cluster.operateOnAgent('DEACTIVATE_AGENT', 'gpu-1');
  const pool = sleepers('p', { gpus: 1 });
  await gateway.call('POST', '/v1/pools', pool);
  await firstReason(gateway, 'p', 'deactivated');
  await cluster.operateOnAgent('DRAIN_AGENT', 'gpu-1');
  await firstReason(gateway, 'p', 'drained');
  const { waiting } = await gateway.call('POST', '/v1/plan', [pool, sleepers('huge', { gpus: 1, memory: '100g' })]);
  assert.deepEqual(waiting.map(({ reasons }) => reasons[0].reason), ['drained', 'too_large']);
  await cluster.operateOnAgent('REACTIVATE_AGENT', 'gpu-1');
  await gateway.waitForWorkers('p', 'running', 1);
});

test('Mesos: what a role that the ACLs hide uses is not shown as free', { skip: WITHOUT_MESOS }, async (t) => {
  const cluster = await startMesos(t, [AGENTS[0]], { hiddenRoles: ['secret'] });
  const rival = await startRival(t, cluster.address, { roles: ['secret'] });
  await rival.launch(await rival.offerOf('cpu-1'));
  const gateway = await startChecked(t, { master: cluster.address });
  await gateway.waitFor('/v1/offers', ({ totals }) => totals.total.cpus === 4 && totals.free.cpus === 3.9);
});

onEachMaster('an orphan is adopted with its own size', {}, async (t, cluster) => {
  const first = await startChecked(t, { master: cluster.address });
  const [{ id }] = await first.run(sleepers('p', { cpus: 2, gpus: 3 }));
  const { framework_id } = await first.get('/v1/status');
  await first.stop();
  const gateway = await startChecked(t, { master: cluster.address, args: ['--mesos-framework-id', framework_id] });
  await gateway.waitFor('/v1/orphans', ({ orphans }) => orphans[0]?.scalars?.gpus === 3);
  await gateway.call('POST', '/v1/pools', sleepers('small', { count: 0 }));
  const { cpus, gpus } = await gateway.call('POST', `/v1/orphans/${id}/adopt`, { pool: 'small' });
  assert.deepEqual([cpus, gpus], [2, 3]);
});

test('a pool outlives a pause of the gateway that is longer than its lease', async (t) => {
  const gateway = await startChecked(t, { agents: AGENTS });
  await gateway.call('POST', '/v1/pools', sleepers('p', { count: 0, lease: '3s' }));
  const { status } = await gateway.call('POST', '/v1/pools/p/lease');
  gateway.child.process.kill('SIGSTOP');
  await until('the lease to pass', () => Date.now() > Date.parse(status.lease_until) + 200);
  gateway.child.process.kill('SIGCONT');
  await gateway.get('/healthz');
  await gateway.call('POST', '/v1/pools/p/lease');
  await until('the lease to run out', async () => (await gateway.request('GET', '/v1/pools/p')).status === 404);
  assertRefused(await gateway.request('POST', '/v1/pools/p/lease'), 404, /no pool/);
});
