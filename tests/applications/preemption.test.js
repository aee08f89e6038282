import assert from 'node:assert/strict';
import { FLINK_2_2 } from '../support/flink.js';
import { temporaryFolder } from '../support/lifetime.js';
import { onEachMaster } from '../support/mesos.js';
import { sleepers } from '../support/pools.js';
import { startWithTeams } from '../support/teams.js';
import { agents, Counting, countingJar } from './counting.js';

onEachMaster('a preemptible application gives its GPU back with a savepoint, and resumes from it', { agents, skip: FLINK_2_2.skip }, async (t, cluster) => {
  const settings = { teams: { fraud: { guaranteed_gpus: 2 } }, flink: { home: FLINK_2_2.home } };
  const { gateway, as } = await startWithTeams(t, settings, { master: cluster.address });
  const job = new Counting(gateway, await countingJar(FLINK_2_2.home), temporaryFolder(t));
  const spec = job.spec('one', { preemptible: true, taskmanager: { cpus: 0.5, memory: '1g', gpus: 1, kill_grace: '2m' } });
  assert.equal((await as('ads')('POST', '/v1/applications', spec)).status, 201);
  await job.counts('one');

  await as('fraud')('POST', '/v1/pools', sleepers('owner', { gpus: 2 }));
  await gateway.waitForWorkers('owner', 'running', 1, 180);
  const waiting = await job.reaches('starting', ({ message }) => /a TaskManager waits/.test(message));
  assert.match(waiting.message, /pre-empted for pool owner of fraud/);
  const savepoint = waiting.savepoints.at(-1);
  assert.equal(savepoint.cause, 'preemption');

  await as('fraud')('DELETE', '/v1/pools/owner');
  const resumed = await job.counts('one');
  assert.deepEqual([resumed.restored_from, resumed.failures, resumed.preempted], [savepoint.path, 0, false]);
  await job.assertEachNumberOnce();
});
