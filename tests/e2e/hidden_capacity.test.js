import assert from 'node:assert/strict';
import { test } from 'node:test';
import { startChecked } from '../support/checked_gateway.js';
import { startMesos, WITHOUT_MESOS } from '../support/mesos.js';
import { AGENTS, sleepers } from '../support/pools.js';

const rowOf = ({ agents }, hostname) => agents.find((row) => row.hostname === hostname);

// An ACL only filters the reply to GET_AGENTS. It takes the master's authentication to refuse the call.
test('Mesos: a master that refuses GET_AGENTS', { skip: WITHOUT_MESOS }, async (t) => {
  const mesos = await startMesos(t, AGENTS, { operatorOnly: true });
  const gateway = await startChecked(t, { master: mesos.address });

  await t.test('has a view of what was offered, with no capacity in it', async () => {
    const view = await gateway.waitFor('/v1/offers', ({ totals }) => totals.agents === 2);
    assert.deepEqual([view.totals.basis, view.totals.free.cpus, view.totals.free.gpus], ['offered', 8, 4]);
    assert.deepEqual(view.agents.map((row) => row.total), [undefined, undefined]);
  });

  await t.test('gets work placed, and a GPU agent that is filled stays one', async () => {
    const [plain] = await gateway.run(sleepers('plain'));
    const training = await gateway.run(sleepers('train', { count: 2, gpus: 2 }));
    assert.deepEqual([plain, ...training].map(({ hostname }) => hostname), ['cpu-1', 'gpu-1', 'gpu-1']);
    const view = await gateway.waitFor('/v1/offers', (now) => !rowOf(now, 'gpu-1').free.gpus);
    assert.deepEqual([view.totals.basis, view.totals.free.gpus ?? 0], ['offered', 0]);
    assert.deepEqual([rowOf(view, 'gpu-1').gpus_seen, rowOf(view, 'gpu-1').gpu_model, rowOf(view, 'cpu-1').gpus_seen], [4, 'T4', 0]);
  });

  await t.test('is not said to be too small for work that only has to wait', async () => {
    const pool = sleepers('next', { gpus: 4 });
    const { waiting } = await gateway.call('POST', '/v1/plan', pool);
    assert.equal(waiting[0].reasons[0].reason, 'gpus', JSON.stringify(waiting));
    await gateway.call('POST', '/v1/pools', pool);
    await gateway.waitFor('/v1/pools/next', ({ status }) => status.reasons[0]?.reason === 'gpus');
    await gateway.call('DELETE', '/v1/pools/train');
    await gateway.waitForWorkers('next', 'running', 1);
  });

  await t.test('leaves a filled GPU agent known as one after a restart of the gateway', async () => {
    await gateway.stop('SIGKILL');
    await gateway.start();
    const view = await gateway.waitFor('/v1/offers', ({ totals }) => totals.agents === 2);
    assert.deepEqual([rowOf(view, 'gpu-1').free.gpus ?? 0, rowOf(view, 'gpu-1').gpus_seen], [0, 4]);
  });
});

test('Mesos: under ACLs that allow nothing but launching, used room is not shown as free', { skip: WITHOUT_MESOS }, async (t) => {
  const anyone = { type: 'ANY' };
  const acls = { permissive: false, register_agents: [{ principals: anyone, agents: anyone }], register_frameworks: [{ principals: anyone, roles: anyone }], run_tasks: [{ principals: anyone, users: anyone }] };
  const mesos = await startMesos(t, AGENTS, { masterFlags: { acls: JSON.stringify(acls) } });
  const gateway = await startChecked(t, { master: mesos.address });
  await gateway.run(sleepers('train', { gpus: 3 }));
  // Only a new gateway is sure to have the figures from the master, and not from its own launch.
  await gateway.stop();
  await gateway.start();
  const { totals } = await gateway.waitFor('/v1/offers', (view) => view.totals.basis === 'capacity' && view.totals.agents === 2);
  assert.deepEqual([totals.total.gpus, totals.free.gpus], [4, 1]);
});
