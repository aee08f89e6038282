// What the forms make, on real Flink.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { CONF, FOR_EVER, startCounting } from '../applications/counting.js';
import { startChecked } from '../support/checked_gateway.js';
import { FLINK_2_2, JVM_SECONDS, startJobManager, TEST_CONF, WITHOUT_FULL_MATRIX } from '../support/flink.js';
import { AGENTS_WITH_REAL_PORTS as agents } from '../support/pools.js';
import { answer, fill, notice, openDashboard, panel, press, shows } from './dashboard.js';

const asLines = (conf) =>
  Object.entries(conf)
    .map((pair) => pair.join(': '))
    .join('\n');

/** Opens a form with all its fields in sight, and with patience for JVMs. */
async function openForm(t, url) {
  const { page } = await openDashboard(t, url);
  page.setDefaultTimeout(JVM_SECONDS * 1000);
  await page.getByText('More options').click();
  return page;
}

test('a pool made in the form registers with a real JobManager', { skip: FLINK_2_2.skip }, async (t) => {
  const jobManager = await startJobManager(t);
  const gateway = await startChecked(t, { agents, args: ['--flink-home', FLINK_2_2.home] });
  const page = await openForm(t, `${gateway.url}/#/request`);
  const conf = `${asLines(TEST_CONF)}\ntaskmanager:\n  memory:\n    managed:\n      size: 64m`;
  await fill(page, {
    'Pool name': 'real',
    JobManager: jobManager.rpc,
    Memory: '1g',
    Slots: '3',
    'Flink configuration': conf,
  });
  await press(page, 'Request');
  await shows(panel(page, 'Progress'), '1 of 1 ready');
  const [{ id, slotsNumber, memoryConfiguration }] = await jobManager.waitForTaskManagers(1);
  assert.deepEqual(
    [id, slotsNumber, memoryConfiguration.managedMemory],
    [(await gateway.workers('real'))[0].id, 3, 64 << 20],
  );
});

test("an application's life in the dashboard", { skip: FLINK_2_2.skip || WITHOUT_FULL_MATRIX }, async (t) => {
  const job = await startCounting(t);
  const page = await openForm(t, `${job.gateway.url}/#/new-application`);
  const head = page.locator('.page-head');
  const argumentsFor = (label) => [job.folder, FOR_EVER, label].join('\n');

  await t.test('it is created and runs, and its link leads to Flink', async () => {
    await fill(page, {
      'Application name': 'count',
      Jar: `file://${job.jar}`,
      Arguments: argumentsFor('one'),
      'State folder': `file://${job.stateDir}`,
      Memory: '1g',
      'JobManager’s memory': '1g',
      'Flink configuration': asLines(CONF),
    });
    await press(page, 'Create');
    await shows(head.locator('.tag'), 'running');
    const { job_id: id } = await job.counts('one');
    const [tab] = await Promise.all([page.context().waitForEvent('page'), press(head, 'Open Flink')]);
    await tab.waitForURL(/^http/);
    assert.deepEqual((await (await fetch(new URL('jobs', tab.url()))).json()).jobs, [{ id, status: 'RUNNING' }]);
    await tab.close();
  });

  await t.test('a double-click takes one savepoint', async () => {
    await head.getByRole('button', { name: 'Savepoint' }).dblclick();
    await shows(notice(page), 'Savepoint 1 of count has begun');
    await shows(panel(page, 'Savepoints'), job.stateDir);
    assert.equal((await job.gateway.events('application.savepoint_requested')).length, 1);
  });

  await t.test('an upgrade goes on from a savepoint', async () => {
    await head.getByRole('link', { name: 'Upgrade' }).click();
    await fill(page, { Arguments: argumentsFor('two') });
    await shows(panel(page, 'What would change'), /args.*savepoint/);
    await press(page, 'Upgrade');
    const { savepoints } = await job.counts('two');
    const { number, path } = savepoints.at(-1);
    await shows(panel(page, 'Status'), `Began fromSavepoint ${number} ${path}`);
  });

  await t.test('it is suspended, having counted each number once', async () => {
    await press(head, 'Suspend');
    await answer(page, 'Suspend application');
    await shows(head.locator('.tag'), 'suspended');
    await job.assertEachNumberOnce();
  });
});
