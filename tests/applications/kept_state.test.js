// Ways in which state that exists could pass for none, or be given up unasked.
import assert from 'node:assert/strict';
import { execFileSync, spawnSync } from 'node:child_process';
import { copyFileSync, mkdirSync, readdirSync, renameSync, symlinkSync, writeFileSync } from 'node:fs';
import { basename, join } from 'node:path';
import test from 'node:test';
import { assertRefused } from '../support/checked_gateway.js';
import { compileJar, FLINK_1_20, FLINK_2_2, Probe, sessionAt, WITHOUT_FULL_MATRIX } from '../support/flink.js';
import { temporaryFolder } from '../support/lifetime.js';
import { startZooKeeper } from '../support/zookeeper.js';
import { agentsWith, INCREMENTAL_ROCKSDB, ledgerJar, localPath, startLedgers } from './ledger_application.js';

const skip = FLINK_2_2.skip || WITHOUT_FULL_MATRIX;
const WITHOUT_STATE = { state_dir: undefined, upgrade: 'stateless' };

/** Copies a jar, and adds a file to the copy. */
function jarWith(t, jar, name, content) {
  const folder = temporaryFolder(t);
  mkdirSync(join(folder, name, '..'), { recursive: true });
  writeFileSync(join(folder, name), content);
  copyFileSync(jar, join(folder, 'copy.jar'));
  execFileSync('jar', ['--update', '--file', 'copy.jar', name], { cwd: folder });
  return join(folder, 'copy.jar');
}

test('a job goes on from its state', { skip }, async (t) => {
  const job = (await startLedgers(t)).application('ledger');
  const beginsFrom = async (savepoint) => assert.equal(localPath((await job.commits()).restored_from), localPath(savepoint));
  const stopThroughFlink = async () => {
    await job.tellFlink('stop', {});
    const { latest_state } = await job.reaches('suspended');
    assert.match(latest_state, /\/savepoint-[^/]+$/);
    return latest_state;
  };
  await job.create();
  await job.commits();

  await t.test('after a stop through Flink and a restart', async () => {
    const savepoint = await stopThroughFlink();
    await job.post('restart');
    await beginsFrom(savepoint);
  });

  await t.test('after a stop through Flink, a deletion and a creation', async () => {
    const savepoint = await stopThroughFlink();
    await job.delete();
    await job.create();
    await beginsFrom(savepoint);
  });

  await t.test('after a crash, with a dangling link in its folder', async () => {
    symlinkSync('nowhere', join(job.stateDir, 'link'));
    assert.match((await job.crash()).restored_from, /\/chk-\d+$/);
  });

  await t.test('after a forced deletion, which takes no savepoint', async () => {
    assert.equal((await job.delete('?force=true')).savepoint, undefined);
    await job.create();
    assert.match((await job.commits()).restored_from, /\/chk-\d+$/);
  });

  await t.test('after a deletion, which takes a savepoint', async () => {
    const { deleted, savepoint } = await job.delete();
    job.ledger.auditAtRest();
    await job.create();
    const { restored_from } = await job.commits();
    assert.match(restored_from, /\/savepoint-[^/]+$/);
    // A slow deletion answers before it has one.
    if (deleted) assert.equal(restored_from, savepoint);
  });

  await t.test('and a savepoint in conf is refused, not ignored', async () => {
    const conf = { 'execution.state-recovery.path': await job.takeSavepoint() };
    const reply = await job.gateway.request('PUT', job.path, job.spec({ conf }));
    assert.ok([400, 409].includes(reply.status), `PUT gave ${reply.status}`);
    assert.match(reply.body.errors.join(), /restart.* --from/);
    await job.delete();
    await job.create({ conf });
    assert.match((await job.reaches('failed')).message, /restart.* --from/);
    job.ledger.auditAtRest();
  });
});

test('a state_dir with an entropy marker works', { skip }, async (t) => {
  const { application, root } = await startLedgers(t);
  const service = 'META-INF/services/org.apache.flink.core.fs.FileSystemFactory';
  const plugin = jarWith(t, await compileJar('SaltedFileSystem', FLINK_2_2.home), service, 'SaltedFileSystem$Factory\n');
  const worker = { cpus: 0.5, memory: '1g', uris: [{ value: `file://${plugin}`, output_file: 'lib/salted.jar' }] };
  const job = application('ledger', { state_dir: `salted://${root}/_salt_/state`, jobmanager: worker, taskmanager: { ...worker, slots: 2 } });
  await job.create();
  await job.commits();
  await job.patch({ parallelism: 2 });
  assert.equal((await job.commits()).rolled_back, false);
  assert.equal(job.ledger.entries().at(-1).parallelism, 2);
  await job.crash();
  await job.suspendAndAudit();
});

test('a job without a state_dir', { skip }, async (t) => {
  const { gateway, application } = await startLedgers(t, { agents: agentsWith(0, 1, 2) });
  const on = (hosts) => ({ cpus: 0.5, memory: '1g', placement: { constraints: [['hostname', 'LIKE', hosts]] } });
  const stateless = application('ledger', { ...WITHOUT_STATE, jobmanager: on('agent-0'), taskmanager: on('agent-[12]') });
  await stateless.create();
  await stateless.commits();

  await t.test("blocks the drain of its TaskManager's host", async () => {
    const [{ id, hostname }] = await gateway.workers('ledger-taskmanager', 'running');
    assert.equal((await gateway.call('PUT', `/v1/agents/${hostname}/drain`)).cannot_move, 1);
    const before = stateless.ledger.commits();
    await stateless.reaches('running', () => stateless.ledger.commits() >= before + 10);
    assert.deepEqual([(await gateway.get(`/v1/workers/${id}`)).state, stateless.ledger.attempts()], ['running', 1]);
  });

  await t.test('keeps its state over a suspension once it has one', async () => {
    // That version begins empty, so it needs a ledger of its own.
    const job = application('ledger', { upgrade: 'stateless' }, { folder: temporaryFolder(t) });
    await job.apply();
    await job.commits();
    const savepoint = await job.suspendAndAudit();
    await job.patch({ suspended: false });
    assert.equal((await job.commits()).restored_from, savepoint);
  });
});

test('a session cluster that runs a job is changed only by force', { skip }, async (t) => {
  const { gateway, application } = await startLedgers(t);
  const session = application('session', { jar: undefined, args: undefined, state_dir: undefined });
  await session.create();
  const { rest_url, jobmanager } = await session.reaches('running');
  const probe = new Probe(t, { parallelism: 1, hold: true });
  await sessionAt(t, rest_url, FLINK_2_2.home).submit(probe);
  await probe.started();
  await session.reaches('running', ({ jobs }) => jobs === 1);

  assertRefused(await gateway.request('PATCH', session.path, { parallelism: 2 }), 409, /job/);
  assertRefused(await gateway.request('PUT', session.path, session.spec({ conf: { 'pipeline.name': 'another' } })), 409, /job/);
  assertRefused(await gateway.request('DELETE', session.path), 409, /job/);
  assert.deepEqual([(await session.reaches('running')).jobmanager, probe.reports().length], [jobmanager, 1]);
  await gateway.call('PATCH', `${session.path}?force=true`, { parallelism: 2 });
  await session.reaches('running', (status) => status.jobmanager !== jobmanager && status.jobs === 0);
});

test('a jar that changes under its name is noticed, and tried as a version', { skip }, async (t) => {
  const { application, root } = await startLedgers(t);
  const jar = join(root, 'job.jar');
  const replace = (source) => {
    copyFileSync(source, `${jar}.new`);
    renameSync(`${jar}.new`, jar);
    return job.reaches('running', ({ jar_changed }) => jar_changed);
  };
  const job = application('ledger', { jar });
  copyFileSync(await ledgerJar(), jar);
  await job.create();
  assert.equal((await job.commits(({ stable }) => stable)).jar_changed, false);

  await t.test('a good one runs', async () => {
    await replace(jarWith(t, jar, 'release', '2'));
    assert.ok((await job.events()).some(({ type }) => type === 'application.jar_changed'));
    await job.apply();
    assert.equal((await job.commits(({ version, stable }) => version === 2 && stable)).jar_changed, false);
  });

  await t.test('a bad one is rolled back to the jar that ran', async () => {
    writeFileSync(join(root, 'bad.jar'), 'this is no jar');
    await replace(join(root, 'bad.jar'));
    await job.apply();
    assert.equal((await job.commits(({ rolled_back }) => rolled_back)).version, 2);
  });

  await t.test('and a rescale meanwhile does not end the job', async () => {
    const { run } = await job.status();
    await job.patch({ parallelism: 2 });
    await job.commits((status) => status.run > run);
    await job.suspendAndAudit();
  });
});

test('two gateways on one ZooKeeper keep applications of one id apart', { skip }, async (t) => {
  const conf = {
    'high-availability.type': 'zookeeper',
    'high-availability.zookeeper.quorum': new URL(await startZooKeeper(t)).host,
    'high-availability.storageDir': `file://${temporaryFolder(t)}`,
  };
  const one = (await startLedgers(t)).application('ledger', { conf });
  const other = (await startLedgers(t, { agents: agentsWith(2, 3) })).application('ledger', { conf });
  await one.create();
  const { jobmanager } = await one.commits();
  await other.create();
  await other.commits();
  await other.crash();
  assert.deepEqual([(await one.commits()).jobmanager, one.ledger.attempts()], [jobmanager, 1]);
  for (const job of [one, other]) await job.suspendAndAudit();
});

for (const [flink, skip] of [[FLINK_2_2, FLINK_2_2.skip], [FLINK_1_20, FLINK_2_2.skip || FLINK_1_20.skip || WITHOUT_FULL_MATRIX]]) {
  test(`Flink ${flink.version}: a job with the changelog recovers from a crash, also soon after a rescale`, { skip }, async (t) => {
    const job = (await startLedgers(t, { home: flink.home })).application('ledger', { conf: { 'state.changelog.enabled': 'true' } });
    await job.create();
    await job.commits();
    await job.crash();
    await job.patch({ parallelism: 2 });
    await job.commits();
    // Until the next materialization, its checkpoints refer to the files of the rescale's savepoint.
    await job.crash();
    assert.equal(job.ledger.attempts(), 4);
    await job.suspendAndAudit();
  });

  test(`Flink ${flink.version}: the changelog's materialization leaves the savepoint whole that a rescale began from`, { skip }, async (t) => {
    const conf = { 'state.changelog.enabled': 'true', 'state.changelog.periodic-materialize.interval': '2 s' };
    const job = (await startLedgers(t, { home: flink.home })).application('ledger', { conf });
    await job.create();
    await job.commits();
    const savepoint = localPath(await job.suspendAndAudit());
    const files = readdirSync(savepoint);
    await job.patch({ parallelism: 2, suspended: false });
    const withoutSavepoint = ['-rLs', '--include=_metadata', basename(savepoint), join(job.stateDir, 'run-2/checkpoints')];
    await job.until('a checkpoint that needs no savepoint', () => spawnSync('grep', withoutSavepoint).stdout.length > 0);
    await job.commits();
    assert.deepEqual(readdirSync(savepoint), files);
  });
}

const CHANGELOG = { 'state.changelog.enabled': 'true' };
for (const [what, before, after] of [
  ['the changelog', CHANGELOG, CHANGELOG],
  ['RocksDB and a changelog that is new', INCREMENTAL_ROCKSDB, { ...INCREMENTAL_ROCKSDB, ...CHANGELOG }],
  ['RocksDB and CLAIM', INCREMENTAL_ROCKSDB, { ...INCREMENTAL_ROCKSDB, 'execution.state-recovery.claim-mode': 'CLAIM' }],
]) {
  test(`with ${what}, the checkpoints that follow a native savepoint can be restored`, { skip }, async (t) => {
    const job = (await startLedgers(t)).application('ledger', { savepoints: { format: 'native' } });
    await job.create({ conf: before });
    await job.commits();
    await job.apply({ label: 'two', conf: after });
    await job.commits(({ version, stable }) => version === 2 && stable);
    assert.match((await job.crash()).restored_from, /\/run-2\/.*\/chk-\d+$/);
    await job.suspendAndAudit();
  });
}

test('a job on ForSt with asynchronous state is upgraded, rescaled and suspended', { skip }, async (t) => {
  const job = (await startLedgers(t)).application('ledger', { conf: { 'state.backend.type': 'forst' }, flags: ['async'] });
  const runs = async (label, parallelism) => {
    const { savepoints, restored_from, savepoint_error } = await job.commits();
    const last = job.ledger.entries().at(-1);
    assert.deepEqual([savepoint_error, last.label, last.parallelism, restored_from], ['', label, parallelism, savepoints.at(-1)?.path]);
  };
  await job.create();
  await job.commits();
  await job.apply({ label: 'two' });
  await runs('two', 1);
  await job.patch({ parallelism: 3 });
  await runs('two', 3);
  await job.suspendAndAudit();
  assert.equal(job.ledger.attempts(), 3);
});
