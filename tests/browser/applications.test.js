// No JVM starts here. flink.test.js has the run with Flink.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { startChecked } from '../support/checked_gateway.js';
import { startLocalMaster } from '../support/gateway.js';
import { temporaryFile } from '../support/lifetime.js';
import {
  AGENTS,
  answer,
  fill,
  noteAt,
  notice,
  openDashboard,
  panel,
  press,
  preview,
  row,
  shows,
  visit,
} from './dashboard.js';

test('applications', async (t) => {
  const master = await startLocalMaster(t, { agents: AGENTS, args: ['--no-processes'] });
  const args = ['--artifacts-driver', temporaryFile(t, 'driver.jar', '')];
  const gateway = await startChecked(t, { master: master.address, args });
  const { page } = await openDashboard(t, `${gateway.url}/#/applications`);
  const main = page.getByRole('main');
  const phase = page.locator('.page-head .tag');
  const path = '/v1/applications/clicks';
  const spec = async () => ({ ...(await gateway.get(path)), status: undefined });

  await t.test('creates one, with each error at its field', async () => {
    await main.getByRole('link', { name: 'New application' }).click();
    await fill(page, {
      'Application name': 'clicks',
      Jar: '/jobs/clicks.jar',
      Arguments: '--topic\nall clicks',
      'State folder': '/state/clicks',
      Memory: '512m',
    });
    await shows(noteAt(page, 'Memory'), 'too little memory');
    await fill(page, { Memory: '2g', GPUs: '1' });
    await shows(preview(page), 'would start');
    await press(main, 'Create');
    await shows(phase, 'starting');
    await shows(row(page, 'running'), 'clicks-');
    const { args, taskmanager } = await spec();
    assert.deepEqual([args, taskmanager.memory, taskmanager.gpus], [['--topic', 'all clicks'], '2g', 1]);
  });

  await t.test('lists it with its phase and why it does not run, and leads there from its pools', async () => {
    const { message } = (await gateway.get(path)).status;
    await visit(page, 'applications');
    await shows(row(page, 'clicks'), /clicks\.jar.+starting/);
    await shows(row(page, 'clicks').locator('.message'), message);
    await visit(page, 'pools/clicks-taskmanager');
    await main.getByRole('link', { name: 'Application' }).click();
    await panel(page, 'Savepoints').waitFor();
  });

  await t.test('suspends it', async () => {
    await press(main, 'Suspend');
    await answer(page, 'Suspend application');
    await shows(phase, 'suspended');
    await gateway.waitForWorkers('clicks', 'running', 0);
  });

  await t.test('upgrades it with If-Match, and keeps the fields that the form does not show', async () => {
    const stored = await spec();
    await gateway.call('PUT', path, {
      ...stored,
      stable_after: '45s',
      jobmanager: { ...stored.jobmanager, labels: { a: 'b' } },
    });
    const before = await spec();
    await main.getByRole('link', { name: 'Upgrade' }).click();
    await fill(page, { Jar: '/jobs/clicks-2.jar' });
    await shows(preview(page), 'jar "/jobs/clicks.jar" "/jobs/clicks-2.jar"');
    await gateway.call('PATCH', path, { parallelism: 3 });
    await press(main, 'Upgrade');
    await shows(page.getByRole('alert'), 'this was not stored');
    await press(main, 'Keep my edits');
    await press(main, 'Upgrade');
    await shows(notice(page), 'Saved clicks, which is suspended');
    assert.deepEqual(await spec(), { ...before, jar: '/jobs/clicks-2.jar', parallelism: 3 });
  });

  await t.test('resumes, restarts and deletes it', async () => {
    await press(main, 'Resume');
    await answer(page, 'Resume application');
    await shows(phase, 'starting');
    await press(page.locator('.page-head'), 'Restart');
    await answer(page, 'Restart application');
    await shows(panel(page, 'Recent events'), 'application restart requested');
    await press(main, 'Delete');
    await answer(page, 'Delete application');
    await shows(main, 'No applications yet');
  });
});
