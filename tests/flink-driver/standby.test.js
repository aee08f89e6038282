import assert from 'node:assert/strict';
import { FLINK_2_2, JVM_SECONDS, Probe, WITHOUT_FULL_MATRIX } from '../support/flink.js';
import { startGroup } from '../support/group.js';
import { onEachMaster } from '../support/mesos.js';
import { startPostgres } from '../support/postgres.js';
import { agent, idsOf, launch, needs, poolOf } from './cluster.js';

const options = { agents: [agent('gpu-1', 1), agent('gpu-2', 1)], skip: needs().skip || WITHOUT_FULL_MATRIX };

onEachMaster('a session with a list of gateways keeps its TaskManagers through failovers, and gets new ones', options, async (t, cluster) => {
  const database = await (await startPostgres(t)).createDatabase();
  // JVMs that start can starve a leader of the default lease.
  const args = ['--flink-home', FLINK_2_2.home, '--leader-lease', '10s'];
  const group = await startGroup(t, database, { master: cluster.address, count: 3, args });
  const conf = { 'taskmanager.memory.process.size': '1g', 'taskmanager.numberOfTaskSlots': 1, 'restart-strategy.type': 'none' };
  const jobManager = await launch(t, group.urls, { conf }).ready();
  const pool = await poolOf(jobManager);
  const jobs = new Map();

  /** Starts a job that holds a TaskManager of its own, and checks that the earlier jobs still have theirs. */
  async function addJob() {
    const probe = new Probe(t, { parallelism: 1, hold: true });
    jobs.set(await jobManager.submit(probe), probe);
    await probe.started();
    const used = [...jobs.values()].flatMap((each) => each.reports()).map(({ worker }) => worker).sort();
    assert.deepEqual(idsOf(await group.client.waitForWorkers(pool, 'running', jobs.size, JVM_SECONDS)), used);
    assert.deepEqual(idsOf(await group.client.workers(pool)), used);
    assert.deepEqual(idsOf(await jobManager.taskManagers()), used);
  }

  await addJob();
  await t.test('the leader is killed', async () => {
    await (await group.leader()).stop('SIGKILL');
    await addJob();
  });
  await t.test('the next one is frozen', async () => {
    (await group.leader()).freeze();
    await addJob();
  });

  for (const [id, probe] of jobs) {
    probe.release();
    await jobManager.waitForJob(id);
  }
});
