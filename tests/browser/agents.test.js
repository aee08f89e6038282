// What the pages say of agents and their totals, and the operator's actions on them.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { startChecked } from '../support/checked_gateway.js';
import { startLocalMaster } from '../support/gateway.js';
import { sleepers } from '../support/pools.js';
import { answer, doubleClick, notice, openDashboard, panel, press, row, shows, visit } from './dashboard.js';
import { startRelay } from './relay.js';

const LONG_NAMES = [1, 2].map((index) => `ip-10-20-30.compute.internal.eu-west-${index}.datacenter.example.org`);
const agents = [
  { hostname: 'gpu-1', resources: 'cpus:8;mem:16384;gpus:2', attributes: 'gpu_model:T4;rack:r1' },
  { hostname: 'gpu-2', resources: 'cpus:8;mem:16384;gpus:4', attributes: 'gpu_model:T4;rack:r1' },
  { hostname: 'large', resources: 'cpus:8;mem:1048576' },
  ...LONG_NAMES.map((hostname) => ({ hostname, resources: 'cpus:1;mem:512' })),
];
const on = (hostname) => ({ placement: { constraints: [['@hostname', 'IS', hostname]] } });

test('agents', async (t) => {
  const options = { agents, args: ['--no-processes'] };
  const master = await startLocalMaster(t, options);
  const relay = await startRelay(t, master.url);
  relay.fault = () => ({ status: 503 });
  const gateway = await startChecked(t, { master: relay.address, ready: false });
  const { page } = await openDashboard(t, `${gateway.url}/#/agents/gpu-1`);
  const main = page.getByRole('main');
  const heading = page.getByRole('heading', { level: 1 });

  await t.test('opens an agent by its host name, and waits for the first view', async () => {
    await shows(main, 'Nothing is known of gpu-1 yet');
    relay.fault = () => undefined;
    await shows(heading, 'gpu-1');
    await shows(panel(page, 'Free'), /GPUs\s*2 of 2/);
    await visit(page, 'agents/nowhere');
    await shows(main, 'There is no agent nowhere');
  });

  await t.test('uncordons once on a double-click, however slow, and asks before a cordon', async () => {
    await gateway.call('PUT', '/v1/agents/gpu-2/cordon');
    await visit(page, 'agents/gpu-2');
    const cordon = main.getByRole('button', { name: 'Cordon', exact: true, disabled: false });
    await doubleClick(main.getByRole('button', { name: 'Uncordon' }), () => cordon.waitFor());
    await cordon.click();
    await shows(page.getByRole('dialog'), 'no new worker goes there');
    await answer(page, 'Cordon agent');
    await main.getByRole('button', { name: 'Uncordon', disabled: false }).waitFor();
    assert.deepEqual(
      (await gateway.events('agent.')).map(({ type }) => type),
      ['agent.cordoned', 'agent.uncordoned', 'agent.cordoned'],
    );
  });

  await t.test("does not count a cordoned agent's GPUs as free", async () => {
    await visit(page, 'offers');
    await shows(panel(page, 'Free GPUs'), /2 of 6\s*4 idle on closed agents/);
    await shows(panel(page, 'GPUs by model'), /2 of 6 free\s*4 closed/);
    await shows(panel(page, 'All agents'), 'Free GPUs 1');
  });

  await t.test('keeps the focus nearby when the button that was pressed goes', async () => {
    const attention = panel(page, 'Needs attention');
    await attention.getByRole('button', { name: 'Uncordon' }).press('Enter');
    await shows(attention, 'every agent is open');
    assert.ok(await attention.evaluate((element) => element.contains(document.activeElement)));
  });

  await t.test('shows long host names whole on the map', async () => {
    for (const hostname of LONG_NAMES) {
      const name = page.locator('.square b', { hasText: hostname });
      assert.ok(await name.evaluate((b) => b.scrollWidth <= b.clientWidth && b.scrollHeight <= b.clientHeight + 1));
    }
  });

  await t.test('gives a small part of a large whole in its own unit', async () => {
    await gateway.run(sleepers('small', { memory: '40g', ...on('large') }));
    await shows(row(page, 'large'), /984\sGiB of 1\sTiB/);
    await gateway.run(sleepers('rest', { memory: '944g', ...on('large') }));
    await shows(row(page, 'large'), /40\sGiB of 1\sTiB/);
  });

  await t.test('drains an agent, and tells what cannot move and when it is empty', async () => {
    await gateway.run(sleepers('mobile', { gpus: 2, placement: { constraints: 'rack:r1', strategy: 'pack' } }));
    const [{ hostname }] = await gateway.workers('mobile');
    const [fixed] = await gateway.run(sleepers('fixed', { restart: 'never', ...on(hostname) }));
    await visit(page, `agents/${hostname}`);
    await press(main, 'Drain');
    await answer(page, 'Drain agent');
    await shows(panel(page, 'Drain'), new RegExp(`1 worker left, of which 1 cannot move\\s*${fixed.id} blocked`));
    assert.notEqual((await gateway.workers('mobile', 'running'))[0].hostname, hostname);
    await press(main, `Stop worker ${fixed.id}`);
    await answer(page, 'Stop worker');
    await shows(panel(page, 'Drain'), 'Empty');
    await visit(page, 'offers');
    await press(panel(page, 'Needs attention'), 'End drain');
    await shows(notice(page), `The drain of ${hostname} has ended.`);
    assert.deepEqual((await gateway.get('/v1/offers')).cordons, []);
    for (const id of ['mobile', 'small', 'rest']) await gateway.call('DELETE', `/v1/pools/${id}`);
  });

  await t.test('counts an agent once when it returns under a new id', async () => {
    const link = row(page, 'gpu-1').getByRole('link');
    const before = await link.getAttribute('href');
    await master.child.stop();
    await startLocalMaster(t, { ...options, port: Number(new URL(master.url).port) });
    await link.and(page.locator(`:not([href="${before}"])`)).waitFor();
    assert.equal(await row(page, 'gpu-1').count(), 1);
    await shows(panel(page, 'Free GPUs'), '6 of 6');
  });

  await t.test('files a full GPU agent under its model where the master hides capacity', async () => {
    await page.close();
    await gateway.stop();
    relay.fault = ({ body }) => body.includes('GET_AGENTS') && { status: 403 };
    const blind = await startChecked(t, { master: relay.address });
    const { page: other } = await openDashboard(t, blind.url);
    await shows(row(other, 'gpu-1'), '2 offered');
    await blind.run(sleepers('full', { gpus: 2, ...on('gpu-1') }));
    await shows(other.locator('.map-group', { hasText: 'T4' }), /gpu-1\s*0 GPUs free/);
    await shows(other.getByRole('main'), 'does not tell its capacity');
  });
});
