import assert from 'node:assert/strict';
import { existsSync, readdirSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import { FLINK_1_20, FLINK_2_2, WITHOUT_FULL_MATRIX } from '../support/flink.js';
import { temporaryFolder } from '../support/lifetime.js';
import { onEachMaster } from '../support/mesos.js';
import { processesUnder } from '../support/processes.js';
import { agents, committed, killJobManager, startCounting } from './counting.js';

for (const flink of [FLINK_2_2, FLINK_1_20]) {
  const skip = flink !== FLINK_2_2 && WITHOUT_FULL_MATRIX;

  onEachMaster(`Flink ${flink.version}: a job commits each number once`, { agents, skip: flink.skip }, async (t, cluster) => {
    const job = await startCounting(t, { home: flink.home, master: cluster.address, folder: temporaryFolder(t) });
    const { gateway } = job;
    const lastSavepoint = (status) => status.savepoints.at(-1).path;
    let status;

    await t.test('it starts, and takes no jar through Flink', async () => {
      await job.create();
      status = await job.counts('one');
      assert.equal(status.restored_from, 'empty');
      const ask = async (path) => (await fetch(status.rest_url + path)).json();
      assert.deepEqual((await ask('/jobs')).jobs, [{ id: status.job_id, status: 'RUNNING' }]);
      assert.equal((await ask('/config')).features['web-submit'], false);
      assert.equal((await fetch(`${status.rest_url}/jobmanager/log`)).status, 200);
      assert.equal((await gateway.waitFor(`/v1/workers/${status.jobmanager}`, ({ ready }) => ready)).application, 'count');
    });

    await t.test("across its JobManager's SIGKILL", async () => {
      killJobManager(cluster.folder);
      status = await job.counts('one', ({ run }) => run === 2);
      assert.match(status.restored_from, /\/run-1\/checkpoints\/\w+\/chk-\d+$/);
      assert.ok(readdirSync(fileURLToPath(status.restored_from)).length > 1, 'the TaskManager wrote its state there');
      assert.match((await gateway.events('application.started'))[1].message, new RegExp(`begins from ${status.restored_from}$`));
    });

    await t.test("across its TaskManager's SIGKILL", { skip }, async () => {
      const [{ id }] = await gateway.waitForWorkers('count-taskmanager', 'running', 1);
      const isIt = ({ argv }) => argv[0].endsWith('java') && argv.some((word) => word.endsWith(`resource-id=${id}`));
      process.kill(processesUnder(cluster.folder).find(isIt).pid, 'SIGKILL');
      status = await job.counts('one', ({ run }) => run === 3);
      assert.match(status.restored_from, /\/run-2\/checkpoints\//);
    });

    await t.test('an upgrade', async () => {
      assert.equal((await job.put('two')).status.phase, 'upgrading');
      status = await job.counts('two');
      assert.deepEqual([status.restored_from, status.version, status.rolled_back], [lastSavepoint(status), 2, false]);
    });

    await t.test('a rescale', { skip }, async () => {
      await job.patch({ parallelism: 3 });
      status = await job.counts('two');
      assert.deepEqual([status.restored_from, status.taskmanagers.running], [lastSavepoint(status), 2]);
    });

    await t.test('a suspension', { skip }, async () => {
      await job.patch({ suspended: true, parallelism: 2 });
      const savepoint = lastSavepoint(await job.reaches('suspended'));
      await cluster.waitUntilEmpty();
      await job.patch({ suspended: false });
      assert.equal((await job.counts('two')).restored_from, savepoint);
    });

    await t.test('a version that is rolled back', { skip }, async () => {
      job.setFailing('bad', true);
      await job.put('bad');
      status = await job.counts('two', ({ rolled_back }) => rolled_back);
      assert.equal(status.restored_from, lastSavepoint(status));
      assert.match(status.message, /was rolled back to version \d+: the job failed: .*the trap has sprung/);
      assert.equal((await gateway.get(job.path)).args[2], 'two');
    });

    await job.assertEachNumberOnce();
    assert.deepEqual([...new Set(committed(job.folder).map(({ label }) => label))], ['one', 'two']);
    status = (await gateway.get(job.path)).status;
    await gateway.call('DELETE', job.path);
    await cluster.waitUntilEmpty();
    assert.ok(existsSync(fileURLToPath(`${status.latest_state}/_metadata`)));
  });
}
