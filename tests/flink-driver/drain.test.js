import assert from 'node:assert/strict';
import { startChecked } from '../support/checked_gateway.js';
import { FLINK_2_2, JVM_SECONDS, Probe, WITHOUT_FULL_MATRIX } from '../support/flink.js';
import { until } from '../support/lifetime.js';
import { onEachMaster } from '../support/mesos.js';
import { FLINK_METRICS_PORT, FLINK_REPORTER, startPrometheus } from '../support/prometheus.js';
import { agent, launch, needs, poolOf } from './cluster.js';

const options = { agents: [agent('gpu-1', 1), agent('gpu-2', 1)], skip: needs().skip || WITHOUT_FULL_MATRIX };

onEachMaster('a job gets another TaskManager from the driver', options, async (t, cluster) => {
  const gateway = await startChecked(t, { master: cluster.address, args: ['--flink-home', FLINK_2_2.home] });
  const conf = {
    ...FLINK_REPORTER,
    'mesos.resourcemanager.tasks.port-assignments': FLINK_METRICS_PORT,
    'external-resource.gpu.amount': 1,
    'restart-strategy.type': 'fixed-delay',
    'restart-strategy.fixed-delay.attempts': 100,
  };
  const jobManager = await launch(t, gateway.url, { conf }).ready();
  const pool = await poolOf(jobManager);
  const probe = new Probe(t, { parallelism: 1, hold: true });
  const job = await jobManager.submit(probe);
  await probe.started();
  const everRan = await gateway.waitForWorkers(pool, 'running', 1);

  /** Waits until the job runs on a new worker, and returns that. */
  async function nextWorker() {
    const isNew = (report) => !everRan.some(({ id }) => id === report.worker);
    const { worker } = await until('the job to run again', () => probe.reports().find(isNew), JVM_SECONDS);
    everRan.push(await gateway.get(`/v1/workers/${worker}`));
    assert.equal((await gateway.workers(pool)).length, everRan.length);
    return everRan.at(-1);
  }

  await t.test('when its agent is drained', async () => {
    const { hostname } = everRan[0];
    assert.equal((await gateway.call('PUT', `/v1/agents/${hostname}/drain`)).cannot_move, 0);
    assert.notEqual((await nextWorker()).hostname, hostname);
    await gateway.waitFor(`/v1/agents/${hostname}/drain`, ({ empty }) => empty, JVM_SECONDS);
  });

  await t.test('when its TaskManager is restarted', async () => {
    const { id } = everRan.at(-1);
    const { changed, replacement } = await gateway.call('POST', `/v1/workers/${id}/restart`);
    assert.deepEqual([changed, replacement], [true, undefined]);
    await nextWorker();
    assert.equal((await gateway.get(`/v1/workers/${id}`)).reason, 'restarted');
  });

  await t.test('and Prometheus finds the new one', async (t) => {
    const prometheus = await startPrometheus(t, gateway);
    await prometheus.waitForSeries(`flink_taskmanager_Status_JVM_Memory_Heap_Used{worker="${everRan.at(-1).id}"}`, 1);
  });

  probe.release();
  await jobManager.waitForJob(job);
});
