// A large cluster, and what goes wrong in one, on a master of its own.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { startGateway, startLocalMaster } from '../support/gateway.js';
import { until } from '../support/lifetime.js';
import {
  AGENTS,
  answer,
  fill,
  fitsWidth,
  isInView,
  openDashboard,
  openTab,
  panel,
  press,
  preview,
  row,
  shows,
  sleepers,
} from './dashboard.js';

test('more agents than fit in one reply', async (t) => {
  const agents = Array.from({ length: 2100 }, (_, i) => ({
    hostname: `node-${i + 1}`,
    resources: `cpus:${i === 1233 ? 96 : 8};cpus(flink):2;mem:8192;gpus:4`,
    attributes: `rack:r${i % 700}`,
  }));
  const master = await startLocalMaster(t, { agents, args: ['--no-processes'] });
  const gateway = await startGateway(t, { master: master.address, args: ['--role', 'flink'] });
  const { page } = await openDashboard(t, gateway.url);
  const hostnames = () => page.locator('tbody a').allTextContents();

  await t.test('maps them all, and lists a page at a time', async () => {
    await shows(panel(page, 'All agents'), '1–50 of 2,100');
    assert.equal(await page.locator('.square').count(), 2100);
    await shows(page.locator('tbody tr').first(), /node-1\s*10 of 10\s*2 reserved for flink/);
  });

  await t.test('goes on at the top of the table after Next, with the focus on Next', async () => {
    await page.getByRole('button', { name: 'Next' }).last().click();
    assert.deepEqual((await hostnames()).slice(0, 2), ['node-51', 'node-52']);
    assert.ok(await isInView(page.locator('tbody tr').first()));
    await page.keyboard.press('Enter');
    assert.equal((await hostnames())[0], 'node-101');
    assert.ok(await isInView(page.locator('tbody tr').first()));
  });

  await t.test('sorts by keyboard, and searches for an attribute’s exact value', async () => {
    await page.locator('th').getByText('Free CPUs').press('Enter');
    assert.equal((await hostnames())[0], 'node-1234');
    await page.keyboard.press('/');
    await page.keyboard.type('RACK:r5');
    assert.deepEqual((await hostnames()).sort(), ['node-1406', 'node-6', 'node-706']);
    assert.equal(await page.locator('.square:not(.is-dim)').count(), 3);
  });

  await t.test('keeps focus and scroll while a refresh reorders the rows', async () => {
    const [first, second] = await hostnames();
    await page.locator('tbody a').nth(1).focus();
    assert.ok((await page.evaluate(() => scrollY)) > 0);
    // Not scrollY, which the browser adjusts to hold the view still when a panel above it grows.
    const placeOnScreen = async () => (await page.getByLabel('Search agents').boundingBox()).y;
    const before = await placeOnScreen();
    await gateway.call(
      'POST',
      '/v1/pools',
      sleepers('one', { placement: { constraints: [['@hostname', 'IS', first]] } }),
    );
    await until('the focused row to move up', async () => (await hostnames())[0] === second);
    await shows(page.getByRole('region', { name: 'Workers' }), /1 running\s*0 waiting/);
    assert.equal(await page.locator(':focus').textContent(), second);
    assert.equal(await page.getByLabel('Search agents').inputValue(), 'RACK:r5');
    const moved = (await placeOnScreen()) - before;
    assert.ok(Math.abs(moved) < 1, `the table moved by ${moved} pixels`);
  });

  await t.test('keeps the search and the order across a reload', async () => {
    const before = await hostnames();
    await page.reload();
    assert.equal(await page.getByLabel('Search agents').inputValue(), 'RACK:r5');
    assert.deepEqual(await hostnames(), before);
  });

  await t.test('fits a phone', async () => {
    await page.setViewportSize({ width: 360, height: 740 });
    for (const [tab, text] of [
      ['Pools', 'All pools'],
      ['Workers', 'All workers'],
      ['Applications', 'No applications yet'],
      ['Teams', 'No teams'],
      ['Request', 'Task heap'],
      ['Offers', 'All agents'],
    ]) {
      await page.locator('nav').getByText(tab).click();
      await shows(page.locator('main'), text);
      assert.ok(await fitsWidth(page), `${tab} is too wide`);
    }
  });
});

test('trouble in the cluster', async (t) => {
  const master = await startLocalMaster(t, { agents: AGENTS });
  const quickToAvoid = ['--workers-avoid-after-failures', '1', '--workers-backoff-initial', '5m'];
  const gateway = await startGateway(t, { master: master.address, args: quickToAvoid });
  const { page } = await openDashboard(t, gateway.url);
  const main = page.getByRole('main');
  const attention = panel(page, 'Needs attention');

  await t.test('cordons an agent and opens it again', async () => {
    await row(page, 'gpu-1').getByRole('link').click();
    await press(main, 'Cordon');
    await answer(page, 'Cordon agent');
    await shows(main, 'cordoned');
    assert.deepEqual((await gateway.call('GET', '/v1/offers')).cordons, ['gpu-1']);
    await openTab(page, 'Offers');
    await press(attention, 'Uncordon');
    await shows(attention, 'every agent is open');
  });

  await t.test('shows an avoided agent and a back-off, and clears both', async () => {
    await gateway.call('POST', '/v1/pools', sleepers('flaky', { command: { argv: ['sh', '-c', 'exit 3'] } }));
    await shows(row(page, 'cpu-1'), 'avoided by flaky');
    await press(attention, 'Clear avoidance');
    await row(page, 'avoided by').waitFor({ state: 'detached' });
    await attention.getByRole('link', { name: 'flaky' }).click();
    await shows(main, 'backing off');
    await press(main, 'Clear back-off');
    await gateway.waitForWorkers('flaky', 'failed', 2);
    await row(page, 'failed').getByRole('link').first().click();
    await shows(panel(page, 'Details'), 'status 3');
    assert.match(
      await main.getByRole('link', { name: 'Sandbox' }).getAttribute('href'),
      new RegExp(`^${master.url}/#/agents/.+/browse$`),
    );
    await gateway.call('DELETE', '/v1/pools/flaky');
  });

  await t.test('shows a maintenance window and the workers that it affects', async () => {
    await gateway.call('POST', '/v1/pools', sleepers('steady', { count: 3, placement: { constraints: 'rack:r2' } }));
    await gateway.waitForWorkers('steady', 'running', 3);
    const unavailability = {
      start: { nanoseconds: (Date.now() + 2.5 * 3600e3) * 1e6 },
      duration: { nanoseconds: 3600e9 },
    };
    const schedule = { windows: [{ machine_ids: [{ hostname: 'gpu-2' }], unavailability }] };
    const body = JSON.stringify({ type: 'UPDATE_MAINTENANCE_SCHEDULE', update_maintenance_schedule: { schedule } });
    assert.ok(
      (await fetch(`${master.url}/api/v1`, { method: 'POST', headers: { 'content-type': 'application/json' }, body }))
        .ok,
    );
    await openTab(page, 'Offers');
    await shows(attention, /gpu-2\s*maintenance in 2\sh/);
    await attention.getByRole('link', { name: 'gpu-2' }).click();
    await shows(panel(page, 'Workers'), 'Maintenance 3');
  });

  await t.test('stops one worker', async () => {
    const [{ id }] = await gateway.workers('steady');
    await press(main, `Stop worker ${id}`);
    await answer(page, 'Stop worker');
    assert.equal((await gateway.waitForWorkers('steady', 'stopped', 1))[0].id, id);
  });

  await t.test('lists the orphans of an empty database, and adopts or kills them', async () => {
    const [adopted, killed] = await gateway.workers('steady', 'running');
    const { framework_id: id } = await gateway.call('GET', '/v1/status');
    const successor = await startGateway(t, { master: master.address, args: ['--mesos-framework-id', id] });
    await successor.call('POST', '/v1/pools', sleepers('shelter', { count: 0 }));
    const { page: other } = await openDashboard(t, `${successor.url}/#/workers`);
    await other.getByLabel(`Pool for ${adopted.id}`).fill('shelter');
    await press(row(other, adopted.id), 'Adopt');
    assert.equal((await successor.waitForWorkers('shelter', 'running', 1))[0].id, adopted.id);
    await press(row(other, killed.id), 'Kill');
    await answer(other, 'Kill orphan');
    await shows(row(other, killed.id), 'stopped');
    await other.close();
    await successor.stop();
  });

  await t.test('registers again after another scheduler took over', async () => {
    await shows(main, 'Another scheduler has taken over');
    await press(main, 'Register again');
    await answer(page, 'Register');
    await shows(page.getByRole('banner'), 'Mesos connected');
  });

  await t.test('says when the master is away', async () => {
    await master.child.stop();
    await shows(page.getByRole('alert'), 'The Mesos master is away');
  });

  await t.test('doubts a preview while the master is away', async () => {
    await openTab(page, 'Request');
    await fill(page, { JobManager: 'jm.example:6123' });
    await shows(preview(page), /This preview may not hold.*master is away/);
    assert.equal(await page.locator('.preview .good').count(), 0);
  });

  await t.test('keeps the banner in view at the foot of a page on a phone', async () => {
    await page.setViewportSize({ width: 390, height: 740 });
    await page.getByRole('button', { name: 'Copy' }).scrollIntoViewIfNeeded();
    assert.ok((await page.evaluate(() => scrollY)) > 200);
    assert.ok(await isInView(page.locator('.banner')));
  });
});
