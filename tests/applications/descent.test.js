// Ways in which a job could begin from the wrong state, lose output, or delete what is not its own.
import assert from 'node:assert/strict';
import { cpSync, existsSync, readdirSync, symlinkSync } from 'node:fs';
import { dirname, join } from 'node:path';
import test from 'node:test';
import { FLINK_2_2, JVM_SECONDS } from '../support/flink.js';
import { ForeignFiles } from '../support/foreign_files.js';
import { until } from '../support/lifetime.js';
import { jobManagersUnder } from './counting.js';
import { agentsWith, INCREMENTAL_ROCKSDB, localPath, NO_PERIODIC_CHECKPOINTS, startLedgers } from './ledger_application.js';

const { skip } = FLINK_2_2;
const RECOVERY_PATH = 'execution.state-recovery.path';

const outputOf = async (gateway, worker) => (await gateway.get(`/v1/workers/${worker}/logs`)).stdout;

test('applications keep their folders and savepoints apart', { skip }, async (t) => {
  // A task on Mesos has no locale.
  const { gateway, application, root } = await startLedgers(t, { env: { LANG: undefined, LC_ALL: undefined, LC_CTYPE: undefined } });
  const orders = application('orders', { label: 'Zürich', state_dir: join(root, '订单'), conf: { 'pipeline.name': 'Zürich' } });
  const payments = application('payments', { state_dir: join(root, '支付') });
  await orders.create();
  const first = await orders.commits();

  await t.test('text that is not ASCII reaches the job and its log', async () => {
    assert.equal(orders.ledger.entries()[0].label, 'Zürich');
    assert.equal((await (await fetch(`${first.rest_url}/jobs/${first.job_id}`)).json()).name, 'Zürich');
    const [{ id }] = await gateway.workers('orders-taskmanager', 'running');
    assert.match(await outputOf(gateway, id), /the ledger is open for Zürich/);
  });

  await t.test('a second application is refused the same folder under a link', async () => {
    symlinkSync(join(root, '订单'), join(root, 'link'));
    const second = application('second', { state_dir: join(root, 'link') });
    await second.create();
    const status = await second.until('its end', ({ phase }) => phase === 'failed' || second.ledger.starts() > 0);
    assert.equal(second.ledger.starts(), 0, 'its program ran');
    assert.match(status.message, /orders/);
    assert.equal((await orders.commits()).jobmanager, first.jobmanager);
  });

  // Its savepoint then has the higher id.
  await orders.until('many checkpoints', () => orders.ledger.commits() >= 15);
  const [theirs, ours] = [join(root, 'shelf/savepoint-theirs'), join(root, 'shelf/savepoint-ours')];
  cpSync(localPath(await orders.suspendAndAudit()), theirs, { recursive: true });

  await t.test('folders whose names are not ASCII are two folders', async () => {
    await payments.create();
    assert.equal((await payments.commits()).restored_from, 'empty');
    for (const name of ['订单', '支付']) assert.ok(readdirSync(join(root, name)).includes('run-1'), name);
  });

  cpSync(localPath(await payments.suspendAndAudit()), ours, { recursive: true });
  const heir = application('heir', { state_dir: join(root, 'heir') }, { folder: payments.folder });

  await t.test('a savepoint that is corrected before any task has run is replaced', async () => {
    await heir.create({ conf: { [RECOVERY_PATH]: theirs }, taskmanager: { cpus: 0.5, memory: '1g', gpus: 1 } });
    const hasRestored = async () => /Restoring job \w+ from Savepoint/.test(await outputOf(gateway, (await heir.status()).jobmanager));
    await until('Flink to load the wrong savepoint', hasRestored, JVM_SECONDS);
    const held = heir.holdNextStart();
    await heir.apply({ conf: { [RECOVERY_PATH]: ours } });
    assert.equal(localPath((await held()).restored_from), ours);
  });

  await t.test("a crash before the first checkpoint goes back to the named savepoint, not to another job's beside it", async () => {
    const { run } = await heir.status();
    await heir.kill('jobmanager');
    assert.equal(localPath((await heir.reaches('running', (status) => status.run > run)).restored_from), ours);
    heir.ledger.clear('hold');
    await heir.commits();
    await heir.suspendAndAudit();
  });
});

test('a savepoint that Flink has abandoned is passed over', { skip }, async (t) => {
  const { application } = await startLedgers(t);
  // The first restart comes at once, and the second not in this test's time.
  const backOff = { 'initial-backoff': '200 ms', 'backoff-multiplier': '10000', 'max-backoff': '1 h' };
  const conf = Object.fromEntries(Object.entries(backOff).map(([key, value]) => [`restart-strategy.exponential-delay.${key}`, value]));
  const job = application('ledger', { conf: { ...conf, 'restart-strategy.type': 'exponential-delay' } });
  await job.create();
  await job.commits();
  await job.takeLastSavepoint();
  await job.trip();
  await job.reaches('running');
  job.ledger.cue('trip');
  await job.reaches('starting', () => !job.ledger.isCued('trip'));
  job.ledger.clear('hold');
  await job.apply({ label: 'two' });
  assert.match((await job.commits(({ version }) => version === 2)).restored_from, /\/chk-\d+$/);
  await job.suspendAndAudit();
});

// Its own gateway still takes the first JobManager for the right one, so only the folder can stop it.
test('nothing looks behind a run that has begun, at the last checkpoint of one that was cut off', { skip }, async (t) => {
  const left = await startLedgers(t, { agents: agentsWith(0) });
  const cutOff = left.application('ledger');
  const { ledger } = cutOff;
  await cutOff.create();
  await cutOff.commits();
  // So that gateway starts no successor.
  await left.gateway.call('PUT', '/v1/agents/agent-0/cordon');
  ledger.cue('hold', 1);
  await cutOff.until('a held checkpoint', () => ledger.notes('held').length > 0);
  const late = Number(ledger.notes('held')[0].value);

  const job = (await startLedgers(t, { agents: agentsWith(2, 3) })).application('ledger', {}, { folder: cutOff.folder });
  await job.create();
  const { restored_from: origin } = await job.reaches('running', () => ledger.notes('held').some(({ start }) => start === 2));
  assert.match(origin, new RegExp(`/run-1/.*/chk-${late - 1}$`));

  ledger.cue('hold', 2);
  await until('the first JobManager to halt', () => jobManagersUnder(left.gateway.dataDir).length === 0, JVM_SECONDS);
  await left.gateway.stop();
  assert.ok(existsSync(join(dirname(localPath(origin)), `chk-${late}/_metadata`)), 'it wrote one more checkpoint');

  await job.kill('jobmanager');
  assert.equal((await job.reaches('running', () => ledger.starts() === 3)).restored_from, origin);
  ledger.clear('hold');
  await job.commits();
  await job.suspendAndAudit();
});

test("what the program's own code sets breaks no state", { skip }, async (t) => {
  const { application } = await startLedgers(t);
  const claims = 'execution.state-recovery.claim-mode=CLAIM';
  const job = application('ledger', { conf: INCREMENTAL_ROCKSDB, flags: [claims] });
  const foreign = new ForeignFiles();
  foreign.plant(job.stateDir, 'run-1/checkpoints/model.pt', 'run-2/results.csv');
  await job.create();
  await job.commits();
  const early = await job.takeSavepoint();

  // Old runs are pruned from the fifth on, and the start after that shows what is missing.
  await t.test('with CLAIM, the files that a checkpoint shares with old runs outlive crashes', async () => {
    for (let crashes = 0; crashes < 5; crashes++) await job.crash();
  });

  await t.test('a recovery path does not rewind the job', async () => {
    await job.apply({ label: 'two', flags: [claims, `${RECOVERY_PATH}=${early}`] });
    const status = await job.commits(({ version }) => version === 2);
    assert.equal(status.restored_from, status.savepoints.at(-1).path);
    await job.suspendAndAudit();
  });

  await t.test("somebody else's files in folders that are named like runs are untouched", () => foreign.audit());
});

test('an upgrade loses no state', { skip }, async (t) => {
  const job = (await startLedgers(t)).application('ledger');
  const { ledger } = job;
  await job.create({ conf: NO_PERIODIC_CHECKPOINTS });

  // PyFlink's tasks are slow to end, and so this happens to them unprompted.
  await t.test("when Flink takes a checkpoint after the stop's savepoint", async () => {
    const { rest_url, job_id, jobmanager } = await job.reaches('running', ({ stable }) => stable);
    ledger.cue('hold', 1);
    ledger.cue('linger');
    await job.apply({ label: 'two' });
    await job.until("the stop's savepoint", () => ledger.notes('held').length > 0);
    assert.equal((await fetch(`${rest_url}/jobs/${job_id}/checkpoints`, { method: 'POST', body: '{}' })).status, 202);
    await until('the checkpoint to be queued', async () => /Triggering a manual checkpoint/.test(await outputOf(job.gateway, jobmanager)));
    ledger.clear('hold');
    await job.until('the next run', () => ledger.starts() === 2);
    ledger.clear('linger');
    assert.equal(ledger.notes('snapshot').length, 2, 'the tasks took that checkpoint');
    const status = await job.commits(({ version }) => version === 2);
    assert.equal(status.restored_from, status.savepoints.at(-1).path);
  });

  await t.test("when it is rolled back after a checkpoint that lacks an operator's state", async () => {
    await job.reaches('running', ({ stable }) => stable);
    const conf = { 'execution.state-recovery.ignore-unclaimed-state': 'true' };
    await job.apply({ label: 'bad', flags: ['no-tally', 'dies-after-checkpoint'], conf, stable_after: '30m' });
    assert.match((await job.reaches('failed')).message, /tally/);
    assert.equal(ledger.entries().at(-1).label, 'bad');
  });
});
