// The tests that name a report are those of Flink's operators for Kubernetes.
import assert from 'node:assert/strict';
import { mkdirSync, readdirSync, renameSync, rmSync, truncateSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import test from 'node:test';
import { fileURLToPath } from 'node:url';
import { assertRefused } from '../support/checked_gateway.js';
import { FLINK_2_2, WITHOUT_FULL_MATRIX } from '../support/flink.js';
import { until } from '../support/lifetime.js';
import { processesUnder } from '../support/processes.js';
import { assertEachNumberOnce, committed, killJobManager, startCounting } from './counting.js';

const { skip } = FLINK_2_2;

test('what cannot start names the cause, and loses no state', { skip: skip || WITHOUT_FULL_MATRIX }, async (t) => {
  const job = await startCounting(t);
  const failsWith = async (pattern) => assert.match((await job.reaches('failed')).message, pattern);

  await t.test('a missing jar', async () => {
    await job.create('one', { jar: '/no/such.jar' });
    await failsWith(/^the jar \/no\/such\.jar is missing on the JobManager's agent/);
    await job.put('one', { jar: `${job.gateway.url}/no/such.jar` });
    await failsWith(/could not be launched: .*check that the agents can fetch the jar http:.*such\.jar/);
  });

  await t.test('a wrong class', async () => {
    await job.put('one', { class: 'org.example.Missing' });
    await failsWith(/cannot be loaded; check jar and class: .*org\.example\.Missing.* not found/);
  });

  await t.test('a state_dir that cannot be written', async () => {
    await job.put('one', { state_dir: `${job.jar}/state` });
    await failsWith(/^state_dir file:.*\.jar\/state cannot be written: /);
  });

  await job.put();
  const { jobmanager, run } = await job.counts('one');

  await t.test('a savepoint that fails leaves the old version running', async () => {
    const savepoints = join(job.stateDir, `run-${run}/savepoints`);
    rmSync(savepoints, { recursive: true, force: true });
    writeFileSync(savepoints, '');
    await job.put('two');
    const status = await job.counts('one', ({ rolled_back }) => rolled_back);
    assert.match(status.message, /^the upgrade was called off, and version \d+ runs on, because its savepoint failed: .*run-\d+\/savepoints/);
    rmSync(savepoints);
    assert.equal(status.jobmanager, jobmanager);
  });

  await t.test('a savepoint that does not fit the new job', async () => {
    await job.put('misfit');
    const status = await job.counts('one', ({ rolled_back }) => rolled_back);
    assert.equal(status.restored_from, status.savepoints.at(-1).path);
    assert.match(status.message, /rolled back .*the job cannot start from file:.*Cannot map checkpoint\/savepoint state/);
  });

  await job.assertEachNumberOnce();
});

test('state that is missing or damaged is never replaced by other state', { skip }, async (t) => {
  const job = await startCounting(t);
  const failsWith = async (pattern) => assert.match((await job.reaches('failed')).message, pattern);
  await job.create();
  await job.counts('one');
  await job.patch({ suspended: true });
  const { latest_state: savepoint, run } = await job.reaches('suspended');

  await t.test('a folder that is gone', async () => {
    renameSync(job.stateDir, `${job.stateDir}.away`);
    await job.patch({ suspended: false });
    await failsWith(/^the job's state is missing: .* has no run-\d+; .*offergate restart count/);
    renameSync(`${job.stateDir}.away`, job.stateDir);
  });

  await t.test('a record that is cut short', async () => {
    const records = join(job.stateDir, `run-${run}/records`);
    const damaged = join(records, String(Number(readdirSync(records)[0]) + 1));
    writeFileSync(damaged, '{"identity":');
    await job.restart();
    await failsWith(/^the job's state is missing or damaged: .*\/records\/\d+ is not a whole record/);
    rmSync(damaged);
  });

  await t.test('once that is mended, the job goes on', async () => {
    await job.restart();
    assert.equal((await job.counts('one')).restored_from, savepoint);
    await job.assertEachNumberOnce();
  });

  await t.test('a savepoint that is cut short', async () => {
    truncateSync(fileURLToPath(`${(await job.reaches('suspended')).latest_state}/_metadata`), 30);
    await job.patch({ suspended: false });
    await failsWith(/^the job's state is missing or damaged: file:.*savepoint-\S+ cannot be read/);
  });

  await t.test('it starts afresh when asked to (flink-on-k8s-operator 471)', async () => {
    await job.restart({ from: 'empty' });
    assert.equal((await job.counts('one')).restored_from, 'empty');
    assert.equal(committed(job.folder).filter(({ number }) => number === 0).length, 2);
  });
});

test('a job starts from the right state, and says which', { skip: skip || WITHOUT_FULL_MATRIX }, async (t) => {
  const job = await startCounting(t);
  await job.create();
  await job.counts('one');

  await t.test('a job that Flink gives up starts again from its latest checkpoint (flink-kubernetes-operator 855)', async () => {
    const older = await job.takeSavepoint();
    await job.reaches('running', ({ latest_state }) => latest_state !== older);
    job.setFailing('one', true);
    await job.reaches('starting', ({ message, failures }) => failures === 1 && /^the job failed: .*the trap has sprung/.test(message));
    job.setFailing('one', false);
    assert.match((await job.counts('one')).restored_from, /run-1\/checkpoints/);
  });

  await t.test('savepoints at an interval are pruned, and one that was asked for stays', async () => {
    await job.put('one', { savepoints: { interval: '1s', keep: 2 } });
    await job.reaches('running', ({ savepoints }) => savepoints.at(-1).number >= 5);
    await job.put('one', { savepoints: { keep: 2 } });
    const { savepoints, run } = await job.reaches('running', (status) => !status.savepoint_in_progress);
    assert.deepEqual([run, savepoints.map(({ cause }) => cause)], [2, ['request', 'interval', 'interval']]);
    const onDisk = () => readdirSync(join(job.stateDir, 'run-2/savepoints')).filter((name) => name !== 'manual');
    await until('the others to be deleted', () => onDisk().length === 2);
  });

  await job.assertEachNumberOnce();
  const first = (await job.reaches('suspended')).latest_state;
  await job.gateway.call('DELETE', job.path);
  const moved = { state_dir: `${job.stateDir}-2`, conf: { 'execution.savepoint.path': first } };

  await t.test('a savepoint in the spec counts for the first run alone (flink-on-k8s-operator 398, 404 and 457)', async () => {
    await job.create('one', moved);
    assert.equal((await job.counts('one')).restored_from, first);
    killJobManager(job.gateway.dataDir);
    const { restored_from } = await job.counts('one', ({ run }) => run === 2);
    assert.match(restored_from, /state-2\/run-1\/checkpoints/);
    await job.put('two', { ...moved, upgrade: 'checkpoint' });
    const status = await job.counts('two');
    assert.deepEqual(status.savepoints, []);
    const told = (await job.gateway.events('application.started')).slice(-3).map(({ message }) => message.split(' ').pop());
    assert.deepEqual(told, [first, restored_from, status.restored_from]);
    assert.match(status.restored_from, /state-2\/run-2\/checkpoints/);
    await job.assertEachNumberOnce();
  });
});

test('a bounded job finishes once, and takes its workers with it', { skip }, async (t) => {
  const job = await startCounting(t);
  const { gateway } = job;
  mkdirSync(job.stateDir);
  await job.create('one', {}, 100);
  await job.reaches('finished');
  await until('its processes to end', () => processesUnder(gateway.dataDir).length === 0);
  await gateway.stop();
  await gateway.start();
  assertRefused(await gateway.request('POST', `${job.path}/restart`), 409, /the job has finished/);
  assert.equal((await job.reaches('finished')).run, 1);
  assert.equal(committed(job.folder).length, 101);
  assertEachNumberOnce(job.folder);

  await t.test('a version without state needs no savepoint (flinkk8soperator 57)', async () => {
    await job.put('two', { upgrade: 'stateless', conf: { 'execution.runtime-mode': 'BATCH' } }, 9);
    assert.equal((await job.reaches('finished', ({ run }) => run === 2)).restored_from, 'empty');
    assert.equal(committed(job.folder).filter(({ label }) => label === 'two').length, 10);
  });
});
