import assert from 'node:assert/strict';
import test from 'node:test';
import { assertRefused } from '../support/checked_gateway.js';
import { FLINK_2_2, JVM_SECONDS, WITHOUT_FULL_MATRIX } from '../support/flink.js';
import { startLedgers } from './ledger_application.js';

const skip = FLINK_2_2.skip || WITHOUT_FULL_MATRIX;

test('versions are kept, and a job goes back to any', { skip }, async (t) => {
  const { gateway, application } = await startLedgers(t);
  const job = application('ledger');
  const versions = async () => (await gateway.get(`${job.path}/versions`)).versions;
  const runs = async (version, label) => {
    const status = await job.commits((now) => now.version === version && now.stable);
    assert.equal(job.ledger.entries().at(-1).label, label);
    return status;
  };
  await job.create();
  await runs(1, 'one');
  await job.apply({ label: 'two', parallelism: 2 });
  const second = await runs(2, 'two');
  await job.apply({ label: 'bad', parallelism: 2, flags: ['misfit'] });
  await runs(2, 'two');

  await t.test('the history says what changed, where each began and how it ended', async () => {
    const [one, two, bad, ...others] = await versions();
    assert.deepEqual([one, two, bad, ...others].map(({ version, outcome, stable, spec }) => [version, outcome, stable, spec.args[1]]), [
      [1, 'replaced', true, 'one'],
      [2, 'current', true, 'two'],
      [3, 'rolled_back', false, 'bad'],
    ]);
    assert.deepEqual([one.restored_from, one.savepoint], ['empty', second.restored_from]);
    assert.deepEqual(two.changes.filter(({ path }) => path.includes('parallelism')).map(({ from, to }) => [from, to]), [[1, 2]]);
    assert.match(bad.message, /Cannot map|tally/);
  });

  await t.test('a rollback goes to the last good version, and keeps the present state', async () => {
    await job.post('rollback');
    const status = await runs(1, 'one');
    assert.deepEqual([status.restored_from, status.rolled_back, status.parallelism], [status.savepoints.at(-1).path, false, 1]);
  });

  await t.test('with a number it goes to that one, also to a later one', async () => {
    await job.post('rollback', { version: 2 });
    await runs(2, 'two');
  });

  await t.test('one that would start an operator without its state is refused', async () => {
    await job.apply({ label: 'plain', flags: ['no-tally'], conf: { 'execution.state-recovery.ignore-unclaimed-state': 'true' } });
    const { jobmanager } = await runs(4, 'plain');
    assert.match((await gateway.call('POST', `${job.path}/rollback?dry_run=true`, { version: 2 })).losses.join(), /tally/);
    assertRefused(await gateway.request('POST', `${job.path}/rollback`, { version: 2 }), 409, /tally/);
    assert.equal((await job.commits()).jobmanager, jobmanager);
  });

  await t.test("one from the version's own savepoint repeats the output since, with the state of that time", async () => {
    const { savepoint } = (await versions())[1];
    await job.suspendAndAudit();
    const before = job.ledger.entries();
    await job.post('rollback', { version: 2, from: 'savepoint' });
    await job.patch({ suspended: false });
    const known = new Set(before.map(({ transaction }) => transaction));
    const added = () => job.ledger.entries().filter(({ transaction }) => !known.has(transaction));
    const { status } = await gateway.waitFor(job.path, (now) => now.status.phase === 'running' && added().length >= 20, JVM_SECONDS);
    const next = before.find(({ label }) => label === 'plain').number;
    assert.deepEqual([status.restored_from, added()[0].number], [savepoint, next]);
    assert.deepEqual(added().filter(({ number, tally, label }) => tally !== number || label !== 'two'), []);
  });
});
