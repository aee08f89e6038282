// One operator's visit, through nginx with TLS under a sub-path. Each step builds on the one before.
import assert from 'node:assert/strict';
import { once } from 'node:events';
import { createServer } from 'node:net';
import { test } from 'node:test';
import { FLINK_2_2 } from '../support/flink.js';
import { atEnd } from '../support/lifetime.js';
import { startNginx } from '../support/nginx.js';
import {
  AGENTS,
  answer,
  excuse,
  openDashboard,
  openTab,
  panel,
  press,
  row,
  shows,
  signIn,
  sleepers,
  startGuardedGateway,
  TOKENS,
} from './dashboard.js';

const MARKUP = '<img src=x onerror=alert(1)><b id=injected>';

/** An address for TaskManagers to call. They run while they wait for an answer. */
async function silentJobManager(t) {
  const server = createServer((socket) => socket.destroy()).listen(0, '127.0.0.1');
  await once(server, 'listening');
  atEnd(t, () => server.close());
  return `127.0.0.1:${server.address().port}`;
}

test('the dashboard behind nginx', { skip: FLINK_2_2.skip }, async (t) => {
  const jobManager = await silentJobManager(t);
  const gateway = await startGuardedGateway(t, {
    agents: [...AGENTS, { hostname: MARKUP, resources: 'cpus:1;mem:512' }],
  });
  const { url } = await startNginx(t, gateway.url);
  const { page, errors } = await openDashboard(t, url.slice(0, -1));
  const main = page.getByRole('main');
  const hasNoMarkup = async () => assert.equal(await page.locator('main img, #injected').count(), 0);

  await t.test('asks for a token, and says when it is wrong', async () => {
    assert.equal(page.url(), url);
    await signIn(page, 'wrong');
    await shows(page.getByRole('alert'), 'does not know this token');
    await signIn(page, TOKENS.write);
    await shows(page.getByRole('banner'), 'operator');
  });

  await t.test('shows an offer change', async () => {
    await shows(row(page, 'gpu-2'), '4 of 4');
    await gateway.call('POST', '/v1/pools', sleepers('hog', { gpus: 3 }));
    await shows(row(page, 'gpu-2'), '1 of 4');
    await shows(panel(page, 'Free GPUs'), '3 of 6');
    await shows(panel(page, 'GPUs by model'), /A10\s*1 of 4 free\s*1 stranded/);
    await shows(row(page, 'gpu-1'), /Declined · \d+\s\w+ old\s*no work was waiting/);
  });

  await t.test('shows markup in a host name as text', async () => {
    await page.getByRole('table').getByRole('link', { name: MARKUP }).click();
    await shows(page.getByRole('heading', { level: 1 }), MARKUP);
    await hasNoMarkup();
  });

  await t.test('requests a TaskManager, which runs', async () => {
    await openTab(page, 'Request');
    await page.getByLabel('Pool name').fill('train');
    await page.getByLabel('JobManager').fill(jobManager);
    await page.getByLabel('Memory').fill('1g');
    await page.getByLabel('GPUs', { exact: true }).fill('1');
    await page.getByLabel('Constraints').fill('gpu_model:T4');
    await shows(panel(page, 'What would happen'), /1 would start on 1 agent\s*gpu-1/);
    await press(main, 'Request');
    await shows(panel(page, 'Progress'), /0 of 1 ready\s*1 running but not ready.*has not registered/);
    await shows(row(page, 'running'), /not ready.*gpu-1/);
    await row(page, 'running').getByRole('link').first().click();
    await shows(panel(page, 'Output'), 'Starting TaskManager');
    await page.goBack();
  });

  await t.test('scales, and says why the rest waits', async () => {
    await press(main, 'Scale pool train');
    await page.getByLabel('Count').fill('3');
    await answer(page, 'Scale');
    await shows(panel(page, 'Progress'), /2 running but not ready, 1 waiting.*needs 1 GPU/);
    await shows(panel(page, 'Recent events'), /pool scaled by operator.*from 1 to 3/);
    await openTab(page, 'Offers');
    await shows(panel(page, 'Needs attention'), /train\s*1 waiting.*needs 1 GPU/);
  });

  await t.test('stops only after a confirmation', async () => {
    await openTab(page, 'Pools');
    await press(main, 'Stop pool train');
    await answer(page, 'Cancel');
    await press(main, 'Scale pool train');
    await page.getByLabel('Count').fill('1');
    await answer(page, 'Scale');
    await shows(row(page, 'train'), /of 1 ready\s*1 running/);
    await press(main, 'Stop pool train');
    await answer(page, 'Stop pool');
    await row(page, 'train').waitFor({ state: 'detached' });
    await gateway.waitForWorkers('train', 'stopped', 3);
  });

  await t.test('shows markup in a failure message as text', async () => {
    await gateway.call('POST', '/v1/pools', sleepers('broken', { restart: 'never', command: { argv: [MARKUP] } }));
    await openTab(page, 'Workers');
    await shows(row(page, 'failed'), MARKUP);
    await hasNoMarkup();
  });

  await t.test('says when the gateway is away, and recovers with the typing intact', async () => {
    await openTab(page, 'Pools');
    await page.getByLabel('Search pools').fill('ho');
    assert.deepEqual(errors, []);
    await gateway.stop();
    await shows(page.getByRole('alert'), 'The gateway is not answering');
    await gateway.start();
    await page.getByRole('alert').waitFor({ state: 'detached' });
    await shows(row(page, 'hog'), '1 of 1 ready');
    await page.keyboard.type('g');
    assert.equal(await page.getByLabel('Search pools').inputValue(), 'hog');
    excuse(errors, 502);
  });

  await t.test('signs out, and gives a read token no way to change anything', async () => {
    await press(page, 'Sign out');
    await signIn(page, TOKENS.read);
    await shows(row(page, 'hog'), '1 of 1 ready');
    const changes = main.getByRole('button', { name: /^(Scale|Stop|Restart|Cordon|Request|Clear)/ });
    assert.equal(await changes.count(), 0);
    await row(page, 'hog').getByRole('link').click();
    await row(page, 'running').getByRole('link').first().click();
    await shows(main, 'needs a write token');
    assert.equal(await changes.count(), 0);
    await openTab(page, 'Request');
    await shows(panel(page, 'What would happen'), /It would be refused.*needs its JobManager.*1 would fit/);
    assert.equal(await changes.count(), 0);
  });

  await t.test("gives a team token the actions for its own team's work alone", async () => {
    await gateway.call('POST', '/v1/pools', {
      id: 'ours',
      owner: 'lab',
      count: 0,
      memory: '32m',
      command: { argv: ['true'] },
    });
    await press(page, 'Sign out');
    await signIn(page, TOKENS.team);
    await openTab(page, 'Pools');
    await row(page, 'ours').getByRole('button', { name: 'Stop pool ours' }).waitFor();
    assert.equal(await row(page, 'hog').getByRole('button').count(), 0);
    await openTab(page, 'Offers');
    await shows(main, 'GPUs');
    assert.equal(await main.getByRole('button', { name: /ordon/ }).count(), 0);
  });
});
