// The dialogs of pools, workers and agents, and waits for room. With SCREENSHOTS, it leaves pictures in that folder.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { idsOf } from '../support/pools.js';
import { answer, field, fitsWidth, panel, press, shows, sleepers, visit } from './dashboard.js';
import { openWithPlayedJobs } from './played.js';

test('what a change would stop, and what waits for room', async (t) => {
  const { gateway, page, dialog, play } = await openWithPlayedJobs(t);
  const said = dialog.locator('.preview:not(.stale)');
  const yes = dialog.locator('.primary');

  async function fitsEachScreen(name) {
    for (const width of [390, 1440]) {
      await page.setViewportSize({ width, height: 844 });
      assert.ok(await fitsWidth(page));
      assert.ok(await page.evaluate(() => [...document.querySelectorAll('dialog')].every((one) => one.scrollWidth <= one.clientWidth)));
      if (process.env.SCREENSHOTS) await page.screenshot({ path: `${process.env.SCREENSHOTS}/${name}-${width}.png` });
    }
  }

  await gateway.run(sleepers('train', { count: 3, gpus: 2, placement: { gang: true, restart_together: true } }));
  const gang = idsOf(await gateway.waitForReady('train', 3));

  await t.test('stopping or restarting one worker of a gang names them all', async () => {
    await visit(page, 'pools/train');
    for (const verb of ['Stop', 'Restart']) {
      await press(page, `${verb} worker ${gang[0]}`);
      await shows(said, new RegExp(`all 3 workers of the gang stop.*3 workers would stop${gang.join('')}`));
      await fitsEachScreen(`${verb.toLowerCase()}-worker`);
      await answer(page, 'Cancel');
    }
  });

  await t.test('a drain says what would wait, and offers no force', async () => {
    await visit(page, 'agents/gpu-1');
    await press(page, 'Drain');
    await shows(said, /What would wait\s*train runs on as it is/);
    assert.equal(await dialog.getByRole('checkbox').count(), 0);
    await fitsEachScreen('drain');
    await answer(page, 'Cancel');
  });

  await t.test('a gang grows beyond its room only by force', async () => {
    await visit(page, 'pools/train');
    await press(page, 'Scale pool train');
    await field(page, 'Count').fill('4');
    await shows(said, /What would be lost.*could not start again/);
    assert.ok(await yes.isDisabled());
    await fitsEachScreen('scale');
    assert.deepEqual(idsOf(await gateway.workers('train', 'running')), gang);
    await field(page, 'Do it anyway').check();
    await answer(page, 'Scale');
    await gateway.waitForWorkers('train', 'pending', 4);
    await gateway.call('DELETE', '/v1/pools/train');
  });

  await t.test('a rollout that waits needs attention, and can be forced', async () => {
    await gateway.run(sleepers('web'));
    await gateway.waitForReady('web', 1);
    await gateway.call('PUT', '/v1/pools/web', sleepers('web', { cpus: 64 }));
    await visit(page, 'offers');
    await shows(panel(page, 'Needs attention'), /web\s*waits for room\s*runs on as it is.*64 CPUs/);
    await fitsEachScreen('attention');
    await panel(page, 'Needs attention').getByRole('link', { name: 'web' }).click();
    await shows(panel(page, 'Progress'), /waits for room.*64 CPUs/);
    await fitsEachScreen('pool');
    await press(page, 'Go ahead now');
    await shows(said, '1 worker would stop');
    await answer(page, 'Force');
    await gateway.waitForWorkers('web', 'pending', 1);
  });

  await t.test("an application's change waits, unless the user says not to", async (t) => {
    const { reaches, change } = await play(t, 'clicks');
    const { jobmanager } = await reaches('running');
    await change({ jobmanager: { cpus: 64 } });
    await shows(panel(page, 'Status'), /waits for room.*64 CPUs.*Go ahead now/);
    await fitsEachScreen('application');
    await press(page, 'Restart');
    await shows(said, /What would wait.*If you go ahead by force/);
    assert.ok(await yes.isEnabled());
    await fitsEachScreen('restart');
    await field(page, 'Do not wait').check();
    await answer(page, 'Restart application');
    await gateway.waitFor(`/v1/workers/${jobmanager}`, ({ state }) => state === 'stopped');
  });
});
