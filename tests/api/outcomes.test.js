import assert from 'node:assert/strict';
import { test } from 'node:test';
import { assertRefused, startChecked } from '../support/checked_gateway.js';
import { AGENTS, scripts, sleepers } from '../support/pools.js';

test('a request that finds its work done says so', async (t) => {
  const gateway = await startChecked(t, { agents: AGENTS });
  const [first, second] = await gateway.run(sleepers('p', { count: 2 }));
  for (const [method, path] of [
    ['DELETE', `/v1/workers/${first.id}`],
    ['POST', `/v1/workers/${second.id}/restart`],
    ['PUT', '/v1/agents/gpu-1/cordon'],
    ['PUT', '/v1/agents/gpu-1/drain'],
    ['DELETE', '/v1/agents/gpu-1/drain'],
    ['DELETE', '/v1/agents/gpu-1/cordon'],
  ]) {
    const changes = [(await gateway.call(method, path)).changed, (await gateway.call(method, path)).changed];
    assert.deepEqual(changes, [true, false], `${method} ${path}`);
  }
  assert.equal((await gateway.events('agent.')).length, 4);
  assert.equal((await gateway.call('DELETE', '/v1/agents/gpu-1/avoidance')).changed, false);
  assertRefused(await gateway.request('POST', `/v1/workers/${first.id}/restart`), 409, /nothing to restart/);
});

test('clearing a back-off says what it cleared, and whether anything tries again', async (t) => {
  const gateway = await startChecked(t, { agents: AGENTS });
  await gateway.call('POST', '/v1/pools', scripts('once', 'exit 3', { restart: 'never' }));
  await gateway.call('POST', '/v1/pools', sleepers('large', { gpus: 8, pending_timeout: '1s' }));
  await gateway.waitFor('/v1/pools', ({ pools }) => pools.every(({ status }) => status.done === 1));
  for (const [id, outcome] of [['once', [[], 0]], ['large', [['timed_out'], 1]]]) {
    const { status } = await gateway.call('DELETE', `/v1/pools/${id}/backoff`);
    assert.deepEqual([status.cleared, status.retrying], outcome);
  }
});

test('an agent is found by its id or its host name, and what is closed is not free', async (t) => {
  const gateway = await startChecked(t, { agents: AGENTS });
  const agent = await gateway.get('/v1/agents/gpu-1');
  assert.equal((await gateway.get(`/v1/agents/${agent.agent_id}`)).gpus_seen, 4);
  assertRefused(await gateway.request('GET', '/v1/agents/gpu-2'), 404, /there is no agent 'gpu-2'/);
  await gateway.call('PUT', '/v1/agents/gpu-1/cordon');
  const { totals } = await gateway.get('/v1/offers');
  assert.deepEqual([totals.total.gpus, totals.free.gpus, totals.closed.gpus, totals.free.cpus], [4, 0, 4, 4]);
  assert.deepEqual(totals.gpus_by_model.T4, { total: 4, free: 0, closed: 4, stranded: 0 });
  assert.equal(await gateway.metric('gpus_free{model="T4"}'), 0);
});

test('the targets are the metrics ports of running workers', async (t) => {
  const gateway = await startChecked(t, { agents: AGENTS });
  const [worker] = await gateway.run(sleepers('p', { ports: [{ name: 'http' }, { name: 'metrics' }] }));
  await gateway.run(sleepers('plain'));
  await gateway.call('POST', '/v1/pools', sleepers('waits', { gpus: 8, ports: [{ name: 'metrics' }] }));
  const groupFor = (port) => ({
    targets: [`${worker.ip}:${worker.ports[port]}`],
    labels: { pool: 'p', worker: worker.id, hostname: worker.hostname, __meta_offergate_port: port },
  });
  assert.deepEqual(await gateway.get('/v1/targets'), [groupFor('metrics')]);
  assert.deepEqual(await gateway.get('/v1/targets?port=http'), [groupFor('http')]);
  assert.deepEqual(await gateway.get('/v1/targets?pool=plain'), []);
});
