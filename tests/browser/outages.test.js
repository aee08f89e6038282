// The dashboard while the gateway cannot store changes, or a proxy before it turns every request away.
import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { test } from 'node:test';
import { startChecked } from '../support/checked_gateway.js';
import { until } from '../support/lifetime.js';
import { AGENTS, answer, excuse, field, fill, notice, openDashboard, panel, press, shows, visit } from './dashboard.js';
import { startRelay } from './relay.js';

test('outages', async (t) => {
  const gateway = await startChecked(t, { agents: AGENTS });
  const relay = await startRelay(t, gateway.url);
  const { page, errors } = await openDashboard(t, `${relay.url}/#/request`);
  const main = page.getByRole('main');
  const limitFiles = (bytes) => execFileSync('prlimit', [`--pid=${gateway.child.process.pid}`, `--fsize=${bytes}:`]);

  await t.test('names a storage fault, and sends the request once the store is back', async () => {
    await fill(page, { TaskManagers: '0', JobManager: 'jm.example:6123' });
    limitFiles(0);
    await press(main, 'Request');
    await shows(notice(page), 'Trying again');
    await shows(page.locator('.banner'), /The gateway cannot store changes.*disk/);
    await shows(page.getByRole('banner'), 'Storage fault');
    assert.doesNotMatch(await page.innerText('body'), /master is away/i);
    limitFiles('unlimited');
    await shows(notice(page), 'Requested pool-');
    assert.equal((await gateway.get('/v1/pools')).pools.length, 1);
  });

  await t.test('rides through 503s, as slowly as Retry-After asks, and acts once', async () => {
    const [{ id }] = (await gateway.get('/v1/pools')).pools;
    await visit(page, `pools/${id}/edit`);
    await fill(page, { Memory: '3g' });
    const tries = [];
    relay.fault = ({ method, url }) => {
      if (method === 'PUT' && !url.includes('dry_run')) tries.push(performance.now());
      return { status: 503, headers: { 'retry-after': '2' } };
    };
    await shows(page.locator('.banner'), 'cannot answer just now');
    assert.equal(await field(page, 'Memory').inputValue(), '3g');
    await press(main, 'Save');
    await field(page, 'Memory').press('Enter');
    await until('a second try', () => tries.length >= 2);
    relay.fault = () => undefined;
    assert.ok(tries[1] - tries[0] > 1900, `it tried again after ${tries[1] - tries[0]} ms`);
    await panel(page, 'Progress').waitFor();
    assert.equal((await gateway.events('pool.replaced')).length, 1);
    assert.equal(await page.locator('.banner').count(), 0);
    excuse(errors, 503);
  });

  await t.test('opens Scale once the 503s are over', async () => {
    relay.fault = () => ({ status: 503, headers: { 'retry-after': '1' } });
    await main.getByRole('button', { name: /^Scale pool/ }).click();
    await shows(notice(page), 'Trying again');
    relay.fault = () => undefined;
    await answer(page, 'Cancel');
    assert.equal(await notice(page).textContent(), '');
    excuse(errors, 503);
  });

  await t.test('does not repeat by itself a change whose reply was lost', async () => {
    let tries = 0;
    relay.fault = ({ method, url }) => method === 'DELETE' && !url.includes('dry_run') && ++tries && { status: 502, passedOn: true };
    await main.getByRole('button', { name: /^Stop pool/ }).click();
    await answer(page, 'Stop pool');
    await shows(notice(page), 'may or may not have been made');
    await shows(main, 'There is no pool');
    assert.equal(tries, 1);
    excuse(errors, 502);
  });
});
