import assert from 'node:assert/strict';
import { FLINK_2_2, JVM_SECONDS, WITHOUT_FULL_MATRIX } from '../support/flink.js';
import { onEachMaster } from '../support/mesos.js';
import { FLINK_METRICS_PORT, FLINK_REPORTER, startPrometheus } from '../support/prometheus.js';
import { agents, startCounting } from './counting.js';

const skip = FLINK_2_2.skip || WITHOUT_FULL_MATRIX;

onEachMaster('an application keeps its state', { agents, skip }, async (t, cluster) => {
  const job = await startCounting(t, { master: cluster.address });
  const { gateway } = job;
  const watched = { cpus: 0.5, memory: '1g', ports: [{ name: FLINK_METRICS_PORT }] };
  await job.create('one', { conf: FLINK_REPORTER, jobmanager: watched, taskmanager: watched });
  await job.counts('one');
  const hostsInUse = async () => (await gateway.workers('', 'active')).map(({ hostname }) => hostname);

  await t.test('when a drain moves it by savepoint', async () => {
    assert.deepEqual(await hostsInUse(), ['cpu-1', 'cpu-1']);
    const { workers, cannot_move } = await gateway.call('PUT', '/v1/agents/cpu-1/drain');
    assert.deepEqual([workers.map(({ application }) => application), cannot_move], [['count', 'count'], 0]);
    await gateway.waitFor('/v1/agents/cpu-1/drain', ({ empty }) => empty, JVM_SECONDS);
    const { savepoints, restored_from, failures } = await job.counts('one', ({ run }) => run === 2);
    assert.deepEqual([savepoints.at(-1).cause, savepoints.at(-1).path, failures], ['move', restored_from, 0]);
    assert.deepEqual(await hostsInUse(), ['gpu-1', 'gpu-1']);
  });

  await t.test('and Prometheus finds both its processes at their new place', async (t) => {
    const prometheus = await startPrometheus(t, gateway);
    const labels = '{application="count",hostname="gpu-1"}';
    await prometheus.waitForSeries(`flink_jobmanager_numRunningJobs${labels} == 1`, 1);
    await prometheus.waitForSeries(`flink_taskmanager_Status_JVM_Memory_Heap_Used${labels}`, 1);
  });

  for (const pool of ['count', 'count-taskmanager']) {
    await t.test(`when the worker of pool ${pool} is restarted`, async () => {
      const [old] = await gateway.workers(pool, 'running');
      assert.equal((await gateway.call('POST', `/v1/workers/${old.id}/restart`)).changed, true);
      await gateway.waitFor(`/v1/workers/${old.id}`, ({ state }) => state === 'stopped', JVM_SECONDS);
      await job.counts('one');
      assert.equal((await gateway.workers(pool, 'running')).length, 1);
    });
  }

  await t.test("when Mesos's own drain moves it by savepoint", async () => {
    const before = await job.counts('one');
    await gateway.call('DELETE', '/v1/agents/cpu-1/drain');
    await cluster.operateOnAgent('DRAIN_AGENT', 'gpu-1');
    const { savepoints, restored_from, restarts } = await job.counts('one', ({ run }) => run === before.run + 1);
    assert.ok(savepoints.at(-1).number > before.savepoints.at(-1).number);
    assert.deepEqual([savepoints.at(-1).cause, savepoints.at(-1).path, restarts], ['move', restored_from, before.restarts]);
    assert.deepEqual(await hostsInUse(), ['cpu-1', 'cpu-1']);
  });

  await job.assertEachNumberOnce();
});
