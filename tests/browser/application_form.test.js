// The choices that an application's forms ask for. The test plays the JobManagers.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { field, fill, noteAt, notice, panel, press, preview, shows, visit } from './dashboard.js';
import { openWithPlayedJobs } from './played.js';

const SESSION = 'A session cluster, which takes its jobs through Flink';
const STATELESS = 'Keep no state: start empty after each crash or change';

test("an application's forms", async (t) => {
  const { gateway, page, head, play } = await openWithPlayedJobs(t);
  const main = page.getByRole('main');
  const ids = async () => (await gateway.get('/v1/applications')).applications.map(({ id }) => id);
  const openUpgrade = () => head.getByRole('link', { name: 'Upgrade' }).click();

  await t.test('Enter after the name creates nothing', async () => {
    await visit(page, 'new-application');
    await field(page, 'Application name').fill('hasty');
    await page.keyboard.press('Enter');
    await shows(noteAt(page, 'Jar'), 'name the jar');
    await shows(preview(page), 'It would be refused');
    assert.deepEqual(await ids(), []);
  });

  await t.test('a job needs a folder, or the choice to keep no state', async () => {
    await fill(page, { Jar: '/jobs/hasty.jar', 'State folder': '  ' });
    await press(main, 'Create');
    await shows(noteAt(page, 'State folder'), 'name a folder, or tick “Keep no state”');
    assert.deepEqual(await ids(), []);
    await field(page, STATELESS).check();
    await page.getByText('More options').click();
    await fill(page, { Retries: '0' });
    await press(main, 'Create');
    await shows(panel(page, 'Status'), 'None, so no state is kept');
    const { state_dir: folder, upgrade, retries } = await gateway.get('/v1/applications/hasty');
    assert.deepEqual([folder, upgrade, retries], [undefined, 'stateless', 0]);
  });

  await t.test('a folder that is added ends the old `stateless`, in plain sight', async () => {
    await openUpgrade();
    assert.ok(await field(page, STATELESS).isChecked());
    await fill(page, { 'State folder': '/state/hasty' });
    await shows(preview(page), 'upgrade "stateless" "savepoint"');
    await press(main, 'Upgrade');
    await shows(notice(page), 'Saved hasty');
    assert.equal((await gateway.get('/v1/applications/hasty')).upgrade, 'savepoint');
  });

  await t.test('a blank jar, folder or recovery path is refused at its field', async () => {
    await openUpgrade();
    await page.getByText('More options').click();
    const before = (await gateway.get('/v1/applications/hasty')).status.version;
    for (const [label, text, error] of [
      ['Jar', ' ', 'name the jar'],
      ['State folder', '', 'name a folder'],
      ['Flink configuration', 'execution:\n  state-recovery:\n    path:', 'gives execution.state-recovery.path no value'],
      ['Flink configuration', 'execution.state-recovery.path: ""', /execution\.state-recovery\.path.*empty/],
      ['Flink configuration', 'execution.savepoint.path=', /execution\.savepoint\.path.*empty/],
    ]) {
      const usual = await field(page, label).inputValue();
      await field(page, label).fill(text);
      await press(main, 'Upgrade');
      await shows(noteAt(page, label), error);
      await field(page, label).fill(usual);
    }
    assert.equal((await gateway.get('/v1/applications/hasty')).status.version, before);
    await press(main, 'Discard edits');
  });

  await t.test('a taken name leads to the application that has it', async () => {
    await visit(page, 'new-application');
    await fill(page, { 'Application name': 'hasty', Jar: '/jobs/other.jar', 'State folder': '/state/other' });
    await shows(noteAt(page, 'Application name'), 'exists with another spec');
    assert.doesNotMatch(await main.innerText(), /PUT|POST|PATCH/);
    await main.getByRole('link', { name: 'Upgrade hasty instead' }).click();
    await shows(head, 'Upgrade hasty');
  });

  await t.test('a session cluster is made when that is chosen', async () => {
    await visit(page, 'new-application');
    await fill(page, { 'Application name': 'shared' });
    await field(page, SESSION).check();
    await field(page, 'Jar').waitFor({ state: 'detached' });
    await press(main, 'Create');
    await shows(head, 'Session cluster');
    assert.equal((await gateway.get('/v1/applications/shared')).jar, undefined);
  });

  await t.test("a change that ends a session's jobs needs a tick", async (t) => {
    const { path, has } = await play(t, 'busy', { jar: null }, { says: { jobs: 2 } });
    await has(({ jobs }) => jobs === 2);
    await openUpgrade();
    await fill(page, { Memory: '2g' });
    await shows(main, /What would be lost.*2 /);
    assert.equal(await main.getByRole('button', { name: 'Upgrade' }).getAttribute('aria-disabled'), 'true');
    await field(page, 'Memory').press('Enter');
    await field(page, 'Do it anyway').check();
    await shows(panel(page, 'As a curl command'), '?force=true');
    assert.equal((await gateway.get(path)).status.version, 1);
    await press(main, 'Upgrade');
    await has(({ version }) => version === 2);
  });

  await t.test('an untouched upgrade says that it starts a failed application', async (t) => {
    const onStart = () => ({ status: 'cannot_start', message: 'there is no class Clicks' });
    const { job, path, reaches } = await play(t, 'mended', {}, { onStart });
    await reaches('failed');
    job.onStart = () => undefined;
    const { effect } = await gateway.call('PUT', `${path}?dry_run=true`, await gateway.get(path));
    assert.match(effect, /start/);
    await openUpgrade();
    await shows(panel(page, 'What would change'), `No field differs.${effect}`);
    await press(main, 'Upgrade');
    await shows(notice(page), 'It was failed, and is now starting');
    await reaches('running');

    await openUpgrade();
    await press(main, 'Upgrade');
    await shows(notice(page), 'mended has this spec already, and is still running');
  });
});
