import assert from 'node:assert/strict';
import { test } from 'node:test';
import { assertRefused, startChecked } from '../support/checked_gateway.js';
import { atEnd, until } from '../support/lifetime.js';
import { startMesos, WITHOUT_MESOS } from '../support/mesos.js';
import { AGENTS, idsOf } from '../support/pools.js';
import { Starts } from '../support/processes.js';
import { startZooKeeper } from '../support/zookeeper.js';

// The built-in master has no registry, no election and no separate agents.
const onMesos = (name, body) => test(`Mesos: ${name}`, { skip: WITHOUT_MESOS }, body);

const SLOW_SECONDS = 180;
// By default, master and agent take 75 s to miss each other.
const QUICK_PINGS = { masterFlags: { agent_ping_timeout: '2secs', max_agent_ping_timeouts: 5 } };
const ONE_ON_EACH_AGENT = { count: 2, placement: { constraints: [['@hostname', 'UNIQUE']] } };

/** Runs `outage` under a gateway with workers, which must keep them and launch what it was asked meanwhile. */
async function assertRidesOut(t, mesos, master, outage) {
  const starts = new Starts(t);
  const gateway = await startChecked(t, { master });
  const workers = await gateway.run(starts.pool('p', ONE_ON_EACH_AGENT));
  const { framework_id } = await gateway.get('/v1/status');

  await (await mesos.findLeader()).child.stop('SIGKILL');
  await gateway.waitFor('/v1/status', ({ ready }) => !ready);
  await gateway.call('POST', '/v1/pools', starts.pool('meanwhile'));
  await outage(gateway);
  const meanwhile = await gateway.waitForWorkers('meanwhile', 'running', 1, SLOW_SECONDS);
  await mesos.waitForAgents(2);

  const status = await gateway.get('/v1/status');
  assert.deepEqual([status.framework_id, status.master.url], [framework_id, `http://${mesos.address}`]);
  await starts.waitForExactly([...workers, ...meanwhile]);
  assert.deepEqual([idsOf(await gateway.workers('p')), starts.all().length], [idsOf(workers), 3]);
  await gateway.call('DELETE', '/v1/pools/p');
  await starts.waitForExactly(meanwhile, SLOW_SECONDS);
}

onMesos('a restart of the master costs no worker', async (t) => {
  const mesos = await startMesos(t, AGENTS, QUICK_PINGS);
  await assertRidesOut(t, mesos, mesos.address, async (gateway) => {
    assertRefused(await gateway.request('GET', '/readyz'), 503, new RegExp(mesos.address));
    await mesos.masters[0].start();
  });
});

onMesos('a change of leader under ZooKeeper costs no worker', async (t) => {
  const zooKeeper = await startZooKeeper(t);
  const mesos = await startMesos(t, AGENTS, { zooKeeper });
  await assertRidesOut(t, mesos, zooKeeper, () => mesos.findLeader());
});

onMesos('a list of masters leads to the leader, by way of a redirect', async (t) => {
  const mesos = await startMesos(t, AGENTS, { zooKeeper: await startZooKeeper(t) });
  const standbys = mesos.masters.map(({ address }) => address).filter((address) => address !== mesos.address);
  await assertRidesOut(t, mesos, standbys.join(','), () => mesos.findLeader());
});

onMesos(
  "a frozen agent's workers are kept through their grace, replaced after it, and never left double",
  async (t) => {
    const mesos = await startMesos(t, AGENTS, QUICK_PINGS);
    const starts = new Starts(t);
    const gateway = await startChecked(t, { master: mesos.address, args: ['--placement-patience', '0s'] });
    await gateway.get('/v1/offers');
    await gateway.call('PUT', '/v1/agents/gpu-1/cordon');
    const [patient] = await gateway.run(starts.pool('patient', { unreachable_grace: '1h' }));
    const [hasty] = await gateway.run(starts.pool('hasty', { unreachable_grace: '1s' }));
    const [unwanted] = await gateway.run(starts.pool('unwanted', { unreachable_grace: '1h' }));
    await gateway.call('DELETE', '/v1/agents/gpu-1/cordon');

    const { process: agent } = mesos.agents['cpu-1'].child;
    atEnd(t, () => agent.kill('SIGCONT'));
    agent.kill('SIGSTOP');
    await gateway.waitForWorkers('patient', 'unreachable', 1);
    await gateway.waitForWorkers('hasty', 'lost', 1);
    const [replacement] = await gateway.waitForWorkers('hasty', 'running', 1);
    assert.equal(replacement.hostname, 'gpu-1');
    // The master forgets a KILL for an unreachable task.
    await gateway.call('DELETE', '/v1/pools/unwanted');
    await gateway.waitForWorkers('unwanted', 'stopped', 1);
    await starts.waitForExactly([patient, hasty, unwanted, replacement]);

    agent.kill('SIGCONT');
    await starts.waitForExactly([patient, replacement], SLOW_SECONDS);
    assert.deepEqual(idsOf(await gateway.waitForWorkers('patient', 'running', 1)), [patient.id]);
    assert.deepEqual([starts.all().length, (await gateway.get('/v1/status')).orphans], [4, 0]);
  },
);

onMesos('a launch onto a frozen agent goes elsewhere without its grace, and is not left double', async (t) => {
  const mesos = await startMesos(t, AGENTS, QUICK_PINGS);
  const starts = new Starts(t);
  const gateway = await startChecked(t, { master: mesos.address, args: ['--placement-patience', '0s'] });
  await gateway.get('/v1/offers');
  await gateway.call('PUT', '/v1/agents/gpu-1/cordon');
  const { process: agent } = mesos.agents['cpu-1'].child;
  atEnd(t, () => agent.kill('SIGCONT'));
  agent.kill('SIGSTOP');
  await gateway.call('POST', '/v1/pools', starts.pool('p', { unreachable_grace: '1h' }));
  const [stuck] = await gateway.waitForWorkers('p', 'launching', 1);
  await gateway.call('DELETE', '/v1/agents/gpu-1/cordon');

  const [replacement] = await gateway.waitForWorkers('p', 'running', 1);
  const { state, reason } = await gateway.get(`/v1/workers/${stuck.id}`);
  assert.deepEqual([stuck.hostname, state, reason, replacement.hostname], ['cpu-1', 'lost', 'agent_lost', 'gpu-1']);

  agent.kill('SIGCONT');
  await mesos.waitForAgents(2);
  const tasks = async () => (await mesos.operate('GET_TASKS')).tasks.map(({ task_id }) => task_id.value);
  await until('the first task to be gone', async () => (await tasks()).join() === replacement.id, SLOW_SECONDS);
  await starts.waitForExactly([replacement], SLOW_SECONDS);
  assert.ok(starts.all().filter(({ id }) => id === stuck.id).length <= 1);
});
