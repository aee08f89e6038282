import assert from 'node:assert/strict';
import { startChecked } from '../support/checked_gateway.js';
import { FLINK_1_20, FLINK_2_2, JVM_SECONDS, startJobManager, TEST_CONF } from '../support/flink.js';
import { until } from '../support/lifetime.js';
import { onEachMaster } from '../support/mesos.js';
import { AGENTS_WITH_REAL_PORTS as agents, idsOf } from '../support/pools.js';

/** Checks what Flink lists against what the pool resolves to, and against the ports of the offer. */
async function assertRegistered(gateway, jobManager, pool, workers) {
  const { bytes, cpu, slots } = (await gateway.call('POST', '/v1/specs/resolve', pool)).process;
  const check = async () => {
    // Slots are reported a moment after the registration.
    const listed = (await jobManager.taskManagers()).filter(({ slotsNumber }) => slotsNumber > 0);
    return workers.every(({ id }) => idsOf(listed).includes(id)) && listed;
  };
  const listed = await until('Flink to list the workers', check, JVM_SECONDS);
  for (const worker of workers) {
    const {
      memoryConfiguration: memory,
      totalResource,
      slotsNumber,
      dataPort,
      path,
    } = listed.find(({ id }) => id === worker.id);
    assert.deepEqual(
      [
        memory.totalProcessMemory,
        memory.taskHeap,
        memory.managedMemory,
        memory.networkMemory,
        totalResource.cpuCores,
        slotsNumber,
      ],
      [bytes.total_process, bytes.task_heap, bytes.managed, bytes.network, cpu, slots],
    );
    assert.equal(totalResource.extendedResources.gpu, pool.gpus);
    assert.equal(dataPort, worker.ports['taskmanager.data.port']);
    assert.ok(path.includes(`:${worker.ports['taskmanager.rpc.port']}/`), path);
  }
  assert.equal(bytes.total_process, 2 ** 30);
}

onEachMaster(
  'two GPU TaskManagers of Flink 2.2 run a job, one is replaced, and both go with the pool',
  { agents, skip: FLINK_2_2.skip },
  async (t, cluster) => {
    const jobManager = await startJobManager(t);
    const gateway = await startChecked(t, { master: cluster.address, args: ['--flink-home', FLINK_2_2.home] });
    const pool = {
      id: 'train',
      count: 2,
      gpus: 1,
      cpus: 1.5,
      memory: '1g',
      flink: { jobmanager: jobManager.rpc, conf: TEST_CONF },
    };
    const workers = await gateway.run(pool);
    await assertRegistered(gateway, jobManager, pool, workers);

    const reports = await jobManager.runJob(2);
    assert.deepEqual(reports.map(({ worker }) => worker).sort(), idsOf(workers));
    assert.deepEqual(
      reports.map(({ gpus }) => gpus),
      [['0'], ['0']],
    );
    // An agent without GPU isolation assigns no devices.
    if (!cluster.isMesos) assert.deepEqual(reports.map(({ visibleDevices }) => visibleDevices).sort(), ['0', '1']);

    const [victim, survivor] = workers;
    process.kill(
      cluster.processes().find(({ argv }) => argv.includes(`-Dtaskmanager.resource-id=${victim.id}`)).pid,
      'SIGKILL',
    );
    assert.match((await gateway.waitForWorkers('train', 'failed', 1))[0].message, /signal Killed/);
    const after = await gateway.waitForWorkers('train', 'running', 2);
    assert.deepEqual(
      idsOf(after).filter((id) => idsOf(workers).includes(id)),
      [survivor.id],
    );
    await assertRegistered(gateway, jobManager, pool, after);

    await gateway.call('DELETE', '/v1/pools/train');
    await gateway.waitForWorkers('train', 'stopped', 2, JVM_SECONDS);
    await cluster.waitUntilEmpty();
  },
);

onEachMaster(
  "a TaskManager of Flink 1.20 registers, from the pool's own flink.home",
  { agents, skip: FLINK_1_20.skip },
  async (t, cluster) => {
    const { home } = FLINK_1_20;
    const jobManager = await startJobManager(t, { home });
    const gateway = await startChecked(t, { master: cluster.address });
    const pool = { id: 'old', memory: '1g', flink: { jobmanager: jobManager.rpc, slots: 2, home, conf: TEST_CONF } };
    await assertRegistered(gateway, jobManager, pool, await gateway.run(pool));
    await gateway.waitForReady('old', 1, JVM_SECONDS);
  },
);
