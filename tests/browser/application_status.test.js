// What the dashboard says of an application. The test plays the JobManagers.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { digestOf } from '../support/played_jobmanager.js';
import { answer, fitsWidth, panel, press, row, shows, signIn, TOKENS, visit } from './dashboard.js';
import { openWithPlayedJobs } from './played.js';

const MARKUP = '<img src=x onerror=alert(1)>';

test("an application's status", async (t) => {
  const { gateway, page, head, play, pressWhen } = await openWithPlayedJobs(t);
  const fact = (name, within = panel(page, 'Status')) => within.locator(`dt:text-is("${name}") + dd`);
  const version = (number) => page.getByRole('listitem', { name: `Version ${number}`, exact: true });

  await t.test('shows health with its cause, checkpoints, restarts and parallelism', async (t) => {
    const { job, has } = await play(t, 'health', { parallelism: 4 });
    await has(({ stable }) => stable);
    await shows(fact('Health'), 'OK');
    await shows(fact('Last checkpoint'), /^\d+\ss ago · \d+ in this run/);
    await shows(fact('Parallelism'), /^4$/);

    job.says = { parallelism: 6, restarts: 2, last_exception: `java.io.IOException: ${MARKUP}` };
    await shows(fact('Restarts'), /^2$/);
    await shows(fact('Last exception'), `java.io.IOException: ${MARKUP}`);
    await shows(fact('Parallelism'), '6 now, and 4 in its spec');

    job.says.checkpoints = { failed_in_a_row: 31, last_error: 'No space left on device' };
    await shows(panel(page, 'Status').locator('.callout'), /Degraded.*No space left on device/);
    await shows(fact('Last checkpoint'), '31 failed in a row');
    await shows(panel(page, 'Recent events'), 'application degraded');
    await visit(page, 'applications');
    await press(page, 'Degraded 1');
    await shows(row(page, 'health'), /No space left on device.*running.*degraded.*31 failed in a row/);
    await press(page, 'Degraded 1');
  });

  await t.test('warns of a changed jar, and of operators that began without state', async (t) => {
    const { job, has, change, runsAs } = await play(t, 'warned');
    await has(({ stable }) => stable);
    job.onStart = () => ({ new_operators: ['Window', MARKUP] });
    await change({ args: ['two'] });
    await runsAs(2);
    await shows(panel(page, 'Status'), `2 operators began without stateWindow${MARKUP}`);
    assert.doesNotMatch(await head.innerText(), /jar changed/);
    job.says = { jar_at_source: digestOf('another build') };
    await shows(head, 'jar changed');
    await shows(panel(page, 'Status'), 'The jar has changed under its name');

    await head.getByRole('link', { name: 'Upgrade' }).click();
    await shows(panel(page, 'What would change'), 'savepoint');
    await press(page, 'Upgrade');
    await shows(version(3), 'current');
  });

  await t.test('offers Flink only once it listens', async (t) => {
    const onStart = () => ({ status: 'starting', listens: false, message: 'the program is being loaded' });
    const { job } = await play(t, 'early', {}, { onStart });
    const flink = head.getByRole('button', { name: 'Open Flink' });
    await shows(panel(page, 'Status'), /the program is being loaded/i);
    assert.equal(await flink.count(), 0);
    job.jobManager.facts.listens = true;
    await flink.waitFor();
  });

  await t.test('calls a suspension "suspending"', async (t) => {
    const { job } = await play(t, 'slow', {}, { savepointHangs: true });
    await pressWhen('running', 'Suspend');
    await answer(page, 'Suspend application');
    await shows(head.locator('.tag'), 'suspending');
    assert.doesNotMatch(await page.innerText('body'), /upgrading/i);
    job.savepointHangs = false;
    await shows(head.locator('.tag'), 'suspended');
  });

  await t.test('lists who made each version, what changed, where it began and how it ended', async (t) => {
    const { job, has, change } = await play(t, 'history', { parallelism: 1 });
    await has(({ stable }) => stable);
    await change({ parallelism: 2 });
    const { savepoints } = await has((status) => status.version === 2 && status.stable);
    const stop = `Savepoint ${savepoints[0].number} ${savepoints[0].path}`;
    await shows(fact('Began from', version(2)), stop);
    job.onStart = ({ args }) => args.length > 0 && { status: 'cannot_start', message: `no such topic ${MARKUP}` };
    await change({ args: [MARKUP] });
    await has((status) => status.rolled_back && status.phase === 'running');

    await shows(version(3), /rolled back.*by operator/);
    await shows(version(3), `no such topic ${MARKUP}`);
    await shows(fact('Changed', version(3)), JSON.stringify([MARKUP]));
    await shows(version(2), /current\s*stable/);
    await shows(fact('Changed', version(2)), /^parallelism 1 2$/);
    await shows(version(1), 'replaced');
    await shows(fact('Began from', version(1)), 'Empty state');
    await shows(fact('Stopped with', version(1)), stop);
    await shows(fact('Jar’s digest', version(1)), digestOf('/jobs/history.jar').slice(0, 12));
    assert.equal(await version(2).getByRole('button').count(), 0);
    assert.equal(await page.locator('main img').count(), 0);
  });

  await t.test('reaches each of 11 savepoints, and names the one that the job began from', async (t) => {
    const { reaches, takeSavepoint, runsAs } = await play(t, 'eleven');
    await reaches('running');
    const oldest = await takeSavepoint();
    for (let count = 2; count <= 11; ++count) await takeSavepoint();
    await panel(page, 'Savepoints').getByText('1 more').click();
    await press(page, 'Start from savepoint 1');
    await answer(page, 'Restart application');
    assert.equal(await runsAs(2), oldest.path);
    await shows(fact('Began from'), `Savepoint 1 ${oldest.path}`);
  });

  await t.test('fits a phone, and shows a reader no action', async () => {
    await page.setViewportSize({ width: 390, height: 740 });
    await press(page, 'Sign out');
    await signIn(page, TOKENS.read);
    for (const { id } of (await gateway.get('/v1/applications')).applications) {
      await visit(page, `applications/${id}`);
      await shows(head, id);
      await version(1).waitFor();
      assert.ok(await fitsWidth(page), id);
      assert.deepEqual(await page.locator('.page-head button, .entries button').allInnerTexts(), [], id);
    }
  });
});
