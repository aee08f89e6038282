import assert from 'node:assert/strict';
import { existsSync, mkdirSync, readdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import test from 'node:test';
import { FLINK_1_20, FLINK_2_2, WITHOUT_FULL_MATRIX, sessionAt } from '../support/flink.js';
import { temporaryFile, temporaryFolder, until } from '../support/lifetime.js';
import { onEachMaster } from '../support/mesos.js';
import { sleepers } from '../support/pools.js';
import { startZooKeeper } from '../support/zookeeper.js';
import { agents, committed, CONF, killJobManager, startCounting } from './counting.js';

const skip = FLINK_2_2.skip || WITHOUT_FULL_MATRIX;
const onGpus = { taskmanager: { cpus: 0.5, memory: '1g', gpus: 2 } };

onEachMaster('an application keeps its room on a full cluster, and leaves an agent by savepoint', { agents, skip }, async (t, cluster) => {
  const job = await startCounting(t, { master: cluster.address });
  const { gateway } = job;
  await job.create('one', onGpus);
  await job.counts('one');

  await t.test('waiting work of higher priority does not get its GPUs during an upgrade', async () => {
    await gateway.call('POST', '/v1/pools', sleepers('rival', { gpus: 1, priority: 1000 }));
    await job.put('two', onGpus);
    const { status } = await gateway.waitFor('/v1/pools/rival', (pool) => pool.status.reasons[0].reason === 'reserved');
    assert.match(status.reasons[0].message, /kept for an application/);
    await job.counts('two');
    assert.deepEqual((await gateway.workers('rival')).map(({ state }) => state), ['pending']);
    await gateway.call('DELETE', '/v1/pools/rival');
  });

  await t.test('it moves ahead of maintenance', async () => {
    const { hostname } = await gateway.get(`/v1/workers/${(await job.reaches('running')).jobmanager}`);
    assert.equal(hostname, 'cpu-1');
    const unavailability = { start: { nanoseconds: (Math.ceil(Date.now() / 1000) + 600) * 1e9 } };
    await cluster.operate('UPDATE_MAINTENANCE_SCHEDULE', { schedule: { windows: [{ machine_ids: [{ hostname, ip: '127.0.0.1' }], unavailability }] } });
    const status = await job.counts('two', ({ run }) => run === 3);
    assert.deepEqual([status.savepoints.at(-1).cause, status.savepoints.at(-1).path], ['move', status.restored_from]);
    assert.equal((await gateway.get(`/v1/workers/${status.jobmanager}`)).hostname, 'gpu-1');
  });

  await job.assertEachNumberOnce();
});

/** With the results of two jobs whose JobManager was killed while Flink wrote them. */
async function highAvailabilityAfterKills(t) {
  const storage = temporaryFolder(t);
  const results = join(storage, 'job-result-store', 'count');
  mkdirSync(results, { recursive: true });
  writeFileSync(join(results, `${'a'.repeat(32)}_DIRTY.json`), '');
  writeFileSync(join(results, `${'b'.repeat(32)}_DIRTY.json`), '{"result":{"id":"bbbb');
  const conf = {
    'high-availability.type': 'zookeeper',
    'high-availability.cluster-id': 'count',
    'high-availability.zookeeper.quorum': new URL(await startZooKeeper(t)).host,
    'high-availability.storageDir': `file://${storage}`,
  };
  return { conf, results };
}

test("a job with the user's own high availability is recovered and upgraded, once each", { skip }, async (t) => {
  const { conf } = await highAvailabilityAfterKills(t);
  const job = await startCounting(t);
  const runsAlone = async ({ rest_url, job_id }) => assert.deepEqual((await (await fetch(`${rest_url}/jobs`)).json()).jobs, [{ id: job_id, status: 'RUNNING' }]);
  await job.create('one', { conf });
  await job.counts('one');
  killJobManager(job.gateway.dataDir);
  await runsAlone(await job.counts('one', ({ run }) => run === 2));
  await job.put('two', { conf });
  await runsAlone(await job.counts('two'));
  await job.assertEachNumberOnce();
});

test('without a state_dir, high availability recovers the job itself', { skip }, async (t) => {
  const { conf } = await highAvailabilityAfterKills(t);
  const job = await startCounting(t);
  // With more than two processors, Flink submits a job on Java's common pool.
  conf['env.java.opts.jobmanager'] = `${CONF['env.java.opts.jobmanager']} -XX:ActiveProcessorCount=4`;
  const fields = { conf, state_dir: undefined, upgrade: 'stateless' };
  const crash = async (label) => {
    const { job_id, run } = await job.counts(label);
    killJobManager(job.gateway.dataDir);
    const status = await job.counts(label, (now) => now.run > run);
    assert.deepEqual([status.job_id, status.run], [job_id, run + 1]);
    const lines = committed(job.folder).filter((line) => line.label === label);
    assert.deepEqual(lines.filter(({ number, tally }, index) => number !== index || tally !== index), []);
    return status;
  };

  await job.create('one', { ...fields, conf: { ...conf, 'execution.checkpointing.dir': `file://${job.stateDir}` } });
  const first = await crash('one');
  assert.match(first.restored_from, new RegExp(`/${first.job_id}/chk-\\d+$`));

  await t.test("a new version shares no folder with the last, and may keep its checkpoints in Flink's own store", async () => {
    await job.put('two', fields);
    assert.notEqual((await crash('two')).job_id, first.job_id);
  });
});

test('a session cluster of Flink 1.20 drops job results that are cut short, and keeps whole ones', { skip: FLINK_1_20.skip || WITHOUT_FULL_MATRIX }, async (t) => {
  const { conf, results } = await highAvailabilityAfterKills(t);
  const id = 'c'.repeat(32);
  const result = { id, 'application-status': 'SUCCEEDED', 'accumulator-results': {}, 'net-runtime': 1 };
  writeFileSync(join(results, `${id}_DIRTY.json`), JSON.stringify({ result, version: 1 }));
  const job = await startCounting(t, { home: FLINK_1_20.home });
  await job.gateway.call('POST', '/v1/applications', { id: 'count', conf: { ...CONF, ...conf, 'job-result-store.delete-on-commit': 'false' } });
  await job.reaches('running');
  await until('Flink to clean the job up', () => existsSync(join(results, `${id}.json`)));
  assert.deepEqual(readdirSync(results), [`${id}.json`]);
});

test('a session cluster of Flink 1.20 gets TaskManagers with GPUs, on a gateway with tokens', { skip: FLINK_1_20.skip }, async (t) => {
  const tokens = temporaryFile(t, 'tokens', 'ops write token-1234\n');
  const job = await startCounting(t, { home: FLINK_1_20.home, token: 'token-1234', args: ['--token-file', tokens] });
  await job.gateway.call('POST', '/v1/applications', { id: 'count', conf: CONF, ...onGpus });
  const { rest_url: url, jobmanager } = await job.reaches('running');
  const { token } = await job.gateway.get(`${job.path}/access`);
  const [{ worker, gpus }] = await sessionAt(t, url, FLINK_1_20.home, token).runJob(1);
  assert.deepEqual([gpus, (await job.gateway.get(`/v1/workers/${worker}`)).owner], [['0', '1'], 'ops']);
  assert.equal((await job.gateway.get(`/v1/workers/${jobmanager}`)).mem, 1600);
});
