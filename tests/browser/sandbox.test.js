import assert from 'node:assert/strict';
import test from 'node:test';
import { startGateway, startLocalMaster } from '../support/gateway.js';
import { scripts } from '../support/pools.js';
import { AGENTS, openDashboard } from './dashboard.js';

test("a worker's sandbox_url on the built-in master lists its files", async (t) => {
  const master = await startLocalMaster(t, { agents: AGENTS });
  const gateway = await startGateway(t, { master: master.address });
  await gateway.call('POST', '/v1/pools', scripts('p', 'mkdir out && echo result > "out/<b>.txt"', { restart: 'never' }));
  const [{ sandbox_url }] = await gateway.waitForWorkers('p', 'finished', 1);
  const { page } = await openDashboard(t, sandbox_url);
  await page.getByRole('link', { name: 'out/' }).click();
  const link = await page.getByRole('link', { name: '<b>.txt' }).getAttribute('href');
  assert.equal(await (await fetch(new URL(link, sandbox_url))).text(), 'result\n');
});
