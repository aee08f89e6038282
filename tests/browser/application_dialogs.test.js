// The dialogs of an application. The test plays the JobManagers.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { until } from '../support/lifetime.js';
import { answer, field, notice, panel, press, shows } from './dashboard.js';
import { openWithPlayedJobs } from './played.js';

const NO_CLASS = { onStart: () => ({ status: 'cannot_start', message: 'there is no class Clicks' }) };

test('the dialogs of an application', async (t) => {
  const { gateway, page, head, dialog, play, pressWhen } = await openWithPlayedJobs(t);
  const said = dialog.locator('.preview:not(.stale)');
  const yes = dialog.locator('.primary');
  const startFrom = (label) => field(page, 'Start from').selectOption({ label });

  /** Waits until the dialog says what the gateway says of this request and nothing else, and gives that. */
  const saysWhatTheGatewaySays = (method, path, body) =>
    until("the gateway's words", async () => {
      const { effect, errors } = (await gateway.request(method, `${path}?dry_run=check`, body)).body;
      const words = effect ?? errors[0];
      const sentences = await dialog.locator('p').allTextContents();
      assert.deepEqual(
        sentences.map((text) => text.toLowerCase()),
        [words.toLowerCase()],
      );
      assert.equal(await yes.isEnabled(), effect !== undefined, words);
      return words;
    });

  await t.test('restarts from an older savepoint, a typed path or empty state', async (t) => {
    const { path, reaches, takeSavepoint, runsAs } = await play(t, 'choosy');
    await reaches('running');
    const older = await takeSavepoint();
    await takeSavepoint();
    await shows(panel(page, 'Savepoints'), 'Start from here');
    await press(head, 'Restart');
    await field(page, 'Start from').selectOption(older.path);
    await saysWhatTheGatewaySays('POST', `${path}/restart`, { from: older.path });
    await answer(page, 'Restart application');
    assert.equal(await runsAs(2), older.path);

    await pressWhen('running', 'Restart');
    await startFrom('Another checkpoint or savepoint…');
    assert.ok(await yes.isDisabled());
    await field(page, 'Its path').fill('not/a/path');
    await shows(said, /It would be refused.*not\/a\/path/);
    assert.ok(await yes.isDisabled());
    await field(page, 'Its path').fill('s3://backups/savepoint-1');
    await answer(page, 'Restart application');
    assert.equal(await runsAs(3), 's3://backups/savepoint-1');

    await pressWhen('running', 'Restart');
    await startFrom('Empty state');
    await answer(page, 'Restart application');
    assert.equal(await runsAs(4), 'empty');
  });

  await t.test('a suspended job can be given the savepoint to resume from', async (t) => {
    const { path, reaches, takeSavepoint, runsAs } = await play(t, 'resting');
    await reaches('running');
    const savepoint = await takeSavepoint();
    await gateway.call('PATCH', path, { suspended: true });
    await shows(head.locator('.tag'), 'suspended');
    await press(page, 'Start from savepoint 1');
    await saysWhatTheGatewaySays('POST', `${path}/restart`, { from: savepoint.path });
    await answer(page, 'Restart application');
    await pressWhen('suspended', 'Resume');
    await answer(page, 'Resume application');
    assert.equal(await runsAs(2), savepoint.path);
  });

  await t.test('a finished job is no dead end', async (t) => {
    const { job, path, reaches, runsAs } = await play(t, 'bounded');
    await reaches('running');
    job.end('finished');
    await pressWhen('finished', 'Restart');
    await saysWhatTheGatewaySays('POST', `${path}/restart`);
    await startFrom('Empty state');
    await answer(page, 'Restart application');
    assert.equal(await runsAs(2), 'empty');
  });

  await t.test('nor is one whose state is missing, and its advice names a command', async (t) => {
    const { job, reaches, takeSavepoint, has } = await play(t, 'bereft');
    await reaches('running');
    const savepoint = await takeSavepoint();
    job.onStart = (_, origin) => origin?.path !== savepoint.path && { status: 'state_lost', message: 'chk-8 is gone' };
    job.end('failed', 'the job was given up');
    const advice = panel(page, 'Status').locator('.callout');
    await shows(advice, /Failed.*chk-8 is gone.*offergate restart bereft.*--from/);
    assert.doesNotMatch(await advice.innerText(), /PUT|POST|PATCH/);
    await press(page, 'Start from savepoint 1');
    await answer(page, 'Restart application');
    await has((status) => status.phase === 'running' && status.restored_from === savepoint.path);
  });

  await t.test('promises a savepoint only for a job that runs', async (t) => {
    const effectsOf = async ({ path }, state) => {
      await pressWhen(state, 'Restart');
      const restart = await saysWhatTheGatewaySays('POST', `${path}/restart`);
      await answer(page, 'Cancel');
      await press(head, 'Suspend');
      const suspend = await saysWhatTheGatewaySays('PATCH', path, { suspended: true });
      await answer(page, 'Cancel');
      return [restart, suspend];
    };
    const running = await play(t, 'ending');
    const promises = await effectsOf(running, 'running');
    for (const effect of promises) assert.match(effect, /savepoint/);
    running.job.end('finished');
    const others = [
      ...(await effectsOf(running, 'finished')),
      ...(await effectsOf(await play(t, 'broken', {}, NO_CLASS), 'failed')),
      ...(await effectsOf(await play(t, 'waiting', { jobmanager: { gpus: 64 } }), 'starting')),
    ];
    for (const effect of others) assert.doesNotMatch(effect, /(with|takes|from) a savepoint/);
  });

  await t.test('follows the application while it is open', async (t) => {
    const { job, path, reaches } = await play(t, 'fickle');
    await pressWhen('running', 'Suspend');
    const before = await saysWhatTheGatewaySays('PATCH', path, { suspended: true });
    job.end('aborted', 'the program called System.exit');
    await reaches('failed');
    assert.notEqual(await saysWhatTheGatewaySays('PATCH', path, { suspended: true }), before);
    await answer(page, 'Cancel');
  });

  await t.test('scales, and rolls back with the present state or with the savepoint of that version', async (t) => {
    const { job, path, has, runsAs } = await play(t, 'versions', { parallelism: 1 });
    const scaleTo = async (parallelism, version) => {
      await pressWhen('running', 'Scale');
      await field(page, 'Parallelism').fill(String(parallelism));
      await saysWhatTheGatewaySays('PATCH', path, { parallelism });
      await answer(page, 'Scale application');
      return has((status) => status.version === version && status.stable);
    };
    await has(({ stable }) => stable);
    const [stopOfFirst] = (await scaleTo(2, 2)).savepoints;
    await scaleTo(3, 3);

    await press(page, 'Roll back to version 2');
    await saysWhatTheGatewaySays('POST', `${path}/rollback`, { version: 2 });
    await shows(said, 'parallelism 3 2');
    await answer(page, 'Roll back application');
    await shows(notice(page), 'versions goes back to version 2');
    assert.match(await runsAs(4), /run-3\/savepoints/);
    assert.equal(job.starts.at(-1).start.parallelism, 2);

    await press(page, 'Roll back to version 1');
    await startFrom('The savepoint that version 1 was stopped with');
    await answer(page, 'Roll back application');
    assert.equal(await runsAs(5), stopOfFirst.path);
    assert.equal(job.starts.at(-1).start.parallelism, 1);
  });

  await t.test("a rollback that loses an operator's state needs a tick", async (t) => {
    const operator = (name) => ({ id: name.padEnd(32, '0'), name, stateful: true });
    const onStart = ({ args }) => ({ operators: [operator('add'), ...args.map(operator)] });
    const { has, change } = await play(t, 'lossy', {}, { onStart });
    await has(({ stable }) => stable);
    await change({ args: ['facade'] });
    await has((status) => status.version === 2 && status.stable);
    await press(page, 'Roll back to version 1');
    await shows(said, /What would be lost.*facade/);
    assert.ok(await yes.isDisabled());
    await field(page, 'Do it anyway').check();
    await answer(page, 'Roll back application');
    await has((status) => status.version === 1 && status.phase === 'running');
  });

  await t.test("a tick holds only for the session's jobs that were shown", async (t) => {
    const { job, path, has } = await play(t, 'session', { jar: null }, { says: { jobs: 2 } });
    await has(({ jobs }) => jobs === 2);
    const loss = async () => (await gateway.call('DELETE', `${path}?dry_run=check`)).losses[0];
    await pressWhen('running', 'Delete');
    await shows(said, await loss());
    await field(page, 'Do it anyway').check();
    assert.ok(await yes.isEnabled());
    job.says.jobs = 3;
    await has(({ jobs }) => jobs === 3);
    await shows(said, await loss());
    assert.deepEqual([await field(page, 'Do it anyway').isChecked(), await yes.isEnabled()], [false, false]);
    await field(page, 'Do it anyway').check();
    await answer(page, 'Delete application');
    await shows(notice(page), 'Deleted session.');
  });

  await t.test("a JobManager's restart asks as its application's does", async (t) => {
    const { has } = await play(t, 'hosting', { jar: null }, { says: { jobs: 2 } });
    const { jobmanager } = await has(({ jobs }) => jobs === 2);
    await press(page, `Restart worker ${jobmanager}`);
    await shows(said, /What would be lost.*2 running jobs/);
    await field(page, 'Do it anyway').check();
    await answer(page, 'Restart worker');
    await has((status) => status.phase === 'running' && status.jobmanager !== jobmanager);
  });

  await t.test('resumes a job that was stopped through Flink', async (t) => {
    const { job, reaches, runsAs } = await play(t, 'stopped');
    await reaches('running');
    const savepoint = job.stopThroughFlink();
    await pressWhen('suspended', 'Resume');
    await answer(page, 'Resume application');
    assert.equal(await runsAs(2), savepoint);
  });

  await t.test('deletes with a savepoint, however long the gateway waits for it', async (t) => {
    const { job, path } = await play(t, 'leaving', {}, { savepointHangs: true });
    await pressWhen('running', 'Delete');
    assert.match(await saysWhatTheGatewaySays('DELETE', path), /savepoint/);
    await answer(page, 'Delete application');
    await shows(head.locator('.tag'), 'being deleted');
    await shows(notice(page), 'leaving is deleted once its savepoint is complete');
    job.savepointHangs = false;
    await shows(page.getByRole('main'), 'There is no application leaving');
  });

  await t.test('names the last savepoint, and deletes without one only after a tick', async (t) => {
    await play(t, 'tidy');
    await pressWhen('running', 'Delete');
    await answer(page, 'Delete application');
    await shows(notice(page), 'Deleted tidy. Its last savepoint is file:///state/tidy/run-1/savepoints/');

    const { path, reaches } = await play(t, 'stubborn', {}, { savepointError: 'the disk is full' });
    await pressWhen('running', 'Delete');
    await answer(page, 'Delete application');
    await shows(notice(page), 'the disk is full');
    await reaches('running');
    await pressWhen('running', 'Delete');
    await field(page, 'Take no savepoint').check();
    await shows(said, (await gateway.call('DELETE', `${path}?dry_run=check&force=true`)).effect);
    await answer(page, 'Delete application');
    await shows(notice(page), /^Deleted stubborn\.Dismiss$/);
  });
});
