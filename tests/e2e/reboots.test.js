import assert from 'node:assert/strict';
import { test } from 'node:test';
import { startChecked } from '../support/checked_gateway.js';
import { startMesos, WITHOUT_MESOS } from '../support/mesos.js';
import { AGENTS, idsOf } from '../support/pools.js';
import { Starts } from '../support/processes.js';

// The built-in master has no separate agents.
const onMesos = (name, body) => test(`Mesos: ${name}`, { skip: WITHOUT_MESOS }, body);

const MORE_MEMORY = { resources: AGENTS[1].resources.replace('mem:8192', 'mem:16384') };
// Until it misses its pings, the master keeps an agent whose successor has another address.
const QUICK_PINGS = { masterFlags: { agent_ping_timeout: '5secs', max_agent_ping_timeouts: 5 } };

/** Waits until the view has that id for gpu-1, and checks that the machine counts once. */
async function viewWith(gateway, agentId) {
  const view = await gateway.waitFor('/v1/offers', ({ agents }) => agents.some((row) => row.agent_id === agentId && row.total));
  const { agents, totals } = view;
  assert.deepEqual(agents.map(({ hostname }) => hostname).sort(), ['cpu-1', 'gpu-1']);
  assert.deepEqual([totals.agents, totals.total.cpus, totals.total.gpus, totals.gpus_by_model.T4.total], [2, 8, 4, 4]);
  const row = await gateway.get('/v1/agents/gpu-1');
  assert.equal(row.agent_id, agentId);
  return { ...view, row };
}

const reboots = {
  'with its id': { keepsId: true, changes: {} },
  'with a new id': { keepsId: false, changes: MORE_MEMORY },
  'with a new id and IP address': { keepsId: false, changes: { ...MORE_MEMORY, ip: '127.0.0.2' } },
};

for (const [how, { keepsId, changes }] of Object.entries(reboots)) {
  onMesos(`an agent that reboots ${how} counts once, and its workers are replaced once`, async (t) => {
    const mesos = await startMesos(t, AGENTS, QUICK_PINGS);
    const starts = new Starts(t);
    const gateway = await startChecked(t, { master: mesos.address });
    const bystanders = await gateway.run(starts.pool('bystander', { placement: { constraints: 'rack:r1' } }));
    const before = await gateway.run(starts.pool('p', { count: 2, gpus: 1, unreachable_grace: '1s' }));
    const [once] = await gateway.run(starts.pool('once', { gpus: 1, restart: 'never', unreachable_grace: '1s' }));
    await starts.waitForExactly([...bystanders, ...before, once]);

    const agentId = await mesos.rebootAgent('gpu-1', changes);
    assert.equal(agentId === once.agent_id, keepsId);
    await viewWith(gateway, agentId);

    const lost = [...(await gateway.waitForWorkers('p', 'lost', 2)), ...(await gateway.waitForWorkers('once', 'lost', 1))];
    assert.deepEqual(idsOf(lost), idsOf([...before, once]));
    assert.deepEqual(lost.map(({ reason }) => reason), Array(3).fill('agent_lost'));
    const after = await gateway.waitForWorkers('p', 'running', 2);
    assert.deepEqual(after.map((worker) => worker.agent_id), [agentId, agentId]);
    await starts.waitForExactly([...bystanders, ...after]);
    assert.deepEqual([starts.all().length, (await gateway.workers('')).length], [6, 6]);
    assert.equal((await gateway.get('/v1/pools/p')).status.failures, 0);
    await gateway.waitFor('/v1/offers', ({ totals }) => totals.free.gpus === 2);
    await viewWith(gateway, agentId);
  });
}

for (const closure of ['cordon', 'drain']) {
  onMesos(`a ${closure} that was set by agent id holds when the agent reboots with a new one`, async (t) => {
    const mesos = await startMesos(t);
    const starts = new Starts(t);
    const gateway = await startChecked(t, { master: mesos.address });
    const [old] = await gateway.run(starts.pool('p', { gpus: 1 }));
    await starts.waitForExactly([old]);
    await gateway.call('PUT', `/v1/agents/${old.agent_id}/${closure}`);

    const agentId = await mesos.rebootAgent('gpu-1', MORE_MEMORY);
    assert.notEqual(agentId, old.agent_id);
    await gateway.waitForWorkers('p', 'lost', 1);
    await gateway.waitFor('/v1/offers', ({ agents }) => agents.some((row) => row.agent_id === agentId && row.last_offer?.fate === 'cordoned'));
    const { row, totals, cordons, drains } = await viewWith(gateway, agentId);
    assert.deepEqual([row.cordoned, cordons, drains], [true, ['gpu-1'], closure === 'drain' ? ['gpu-1'] : []]);
    assert.deepEqual([totals.free.gpus ?? 0, totals.closed.gpus], [0, 4]);
    const { status } = await gateway.get('/v1/pools/p');
    assert.deepEqual([status.pending, status.reasons[0].reason, starts.all().length], [1, 'cordoned', 1]);
    assert.equal((await gateway.get('/v1/agents/gpu-1/drain')).empty, true);

    await gateway.call('DELETE', `/v1/agents/${agentId}/${closure}`);
    await starts.waitForExactly(await gateway.waitForWorkers('p', 'running', 1));
    assert.equal(starts.all().length, 2);
  });
}
