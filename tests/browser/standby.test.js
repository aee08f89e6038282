// The dashboard of a standby, while the leader changes and while the database is away.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { startLocalMaster } from '../support/gateway.js';
import { startGroup } from '../support/group.js';
import { startPostgres } from '../support/postgres.js';
import { AGENTS, answer, notice, openDashboard, row, shows, sleepers } from './dashboard.js';

test("a standby's dashboard", async (t) => {
  const postgres = await startPostgres(t);
  const master = await startLocalMaster(t, { agents: AGENTS });
  const group = await startGroup(t, await postgres.createDatabase(), { master: master.address });
  const create = (id) => group.client.call('POST', '/v1/pools', sleepers(id, { count: 0 }));
  await create('first');
  const [leader, standby] = await group.byRank();
  const { page } = await openDashboard(t, `${standby.url}/#/pools`);
  const banner = page.locator('.banner');
  await row(page, 'first').waitFor();

  await t.test('makes a change that was confirmed when no gateway led', async () => {
    await row(page, 'first').getByRole('button', { name: /^Stop/ }).click();
    await leader.stop('SIGKILL');
    await answer(page, 'Stop pool');
    await row(page, 'first').waitFor({ state: 'detached' });
    assert.doesNotMatch(await notice(page).textContent(), /may or may not/);
    assert.equal((await group.client.events('pool.deleted')).length, 1);
  });

  await t.test('says that the database is away, also after a reload, and recovers by itself', async () => {
    await create('second');
    await row(page, 'second').waitFor();
    await postgres.stop();
    await shows(banner, /database is away/);
    assert.equal(await row(page, 'second').count(), 1);
    await page.reload();
    await shows(banner, /What you see is \d+\ss old.*database is away/);
    await row(page, 'second').waitFor();
    await postgres.start();
    await banner.waitFor({ state: 'detached' });
  });
});
