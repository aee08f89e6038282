import assert from 'node:assert/strict';
import { FLINK_2_2, JVM_SECONDS } from '../support/flink.js';
import { until } from '../support/lifetime.js';
import { onEachMaster } from '../support/mesos.js';
import { realPorts } from '../support/ports.js';
import { agents, committed, jobManagersUnder, killJobManager, startCounting } from './counting.js';
import { startReportRelay } from './report_relay.js';

const options = { agents, skip: FLINK_2_2.skip };

onEachMaster('no kill in the middle of an upgrade loses its savepoint', options, async (t, cluster) => {
  const relay = await startReportRelay(t);
  const job = await startCounting(t, { master: cluster.address, args: ['--advertise-url', relay.url] });
  const { gateway } = job;
  relay.target = gateway.url;
  await job.create();
  await job.counts('one');

  await t.test('the gateway is killed at each step', async () => {
    const crash = async () => {
      await gateway.stop('SIGKILL');
      await gateway.start();
    };
    const steps = [
      ['after', (report, orders) => orders.savepoint?.stops],
      ['before', (report) => report.savepoint],
      ['after', (report) => report.savepoint],
      ['after', (report, orders) => orders.action === 'look'],
      ['before', (report) => report.status === 'found'],
      ['after', (report) => report.status === 'found'],
      ['after', (report) => report.status === 'starting'],
      ['after', (report) => report.status === 'running' && report.run === 2],
    ];
    await job.put('two');
    await crash();
    for (const [when, matches] of steps) await relay.at(when, matches, crash);
    const status = await job.counts('two');
    assert.deepEqual([status.run, status.rolled_back], [2, false]);
    assert.deepEqual(status.savepoints.map(({ cause, path }) => [cause, path]), [['upgrade', status.restored_from]]);
  });

  await t.test('the JobManager is killed before it can tell of its savepoint (flink-kubernetes-operator 245)', async () => {
    const unheard = relay.at('before', (report) => report.savepoint, async ({ savepoint }) => {
      killJobManager(cluster.folder);
      return savepoint.state.path;
    });
    await job.put('three');
    const path = await unheard;
    const status = await job.counts('three');
    assert.deepEqual([status.restored_from, status.savepoints.at(-1).path, status.savepoints.at(-1).cause], [path, path, 'found']);
  });

  await t.test('the JobManager dies after checkpoints that the gateway was away for', async () => {
    const known = (await gateway.get(job.path)).status.latest_state;
    await gateway.stop('SIGKILL');
    const now = Date.now();
    await until('a commit', () => committed(job.folder).some(({ millis }) => millis > now + 2000), JVM_SECONDS);
    killJobManager(cluster.folder);
    await gateway.start();
    const status = await job.counts('three', ({ run }) => run === 4);
    assert.match(status.restored_from, /run-3\/checkpoints/);
    assert.notEqual(status.restored_from, known);
  });

  await job.assertEachNumberOnce();
});

// Its own gateway still takes it for the JobManager, so only the state_dir can tell it.
onEachMaster('a JobManager that lives on beside its successor commits nothing more', options, async (t, cluster) => {
  const old = await startCounting(t, { master: cluster.address, args: ['--workers-backoff-initial', '5m'] });
  await old.create();
  await old.counts('one');
  const { jobmanager } = (await old.gateway.get(old.path)).status;

  const port = (index) => agents[index].resources.replace(/ports:.*/, realPorts(index + 2));
  const job = await startCounting(t, { folder: old.folder, agents: agents.map((agent, index) => ({ ...agent, resources: port(index) })) });
  await job.create('two');
  assert.match((await job.counts('two')).restored_from, /run-1\/checkpoints/);
  assert.deepEqual(jobManagersUnder(cluster.folder), []);
  assert.match((await old.gateway.get(`/v1/workers/${jobmanager}/logs`)).stdout, /has been replaced, and exits: a later run has started/);
  await job.assertEachNumberOnce();
});
