// Agents that are closed, gone or hold orphans, and the search among agents.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { startChecked } from '../support/checked_gateway.js';
import { startLocalMaster } from '../support/gateway.js';
import { startBuiltIn } from '../support/mesos.js';
import { sleepers } from '../support/pools.js';
import { answer, notice, openDashboard, panel, press, shows, visit } from './dashboard.js';

const SPARES = ['spare-1', 'spare-2', 'spare-3', 'spare-4', 'spare-5'];
const agents = [
  { hostname: 'gpu-1', resources: 'cpus:8;mem:16384;gpus:2', attributes: 'gpu_model:T4;zone:eu-1;level:2;vlans:[10-20]' },
  { hostname: 'gpu-10', resources: 'cpus:8;mem:16384;gpus:4', attributes: 'gpu_model:A10;zone:eu-10;level:7' },
  { hostname: 'gpu-2', resources: 'cpus:8;mem:16384;gpus:1', attributes: 'gpu_model:A100', region: 'eu', zone: 'eu-1' },
  ...SPARES.map((hostname) => ({ hostname, resources: 'cpus:1;mem:512' })),
];
const on = (hostname) => ({ placement: { constraints: [['@hostname', 'IS', hostname]] } });

test('what needs attention', async (t) => {
  const cluster = await startBuiltIn(t, agents);
  const gateway = await startChecked(t, { master: cluster.address });
  const { page } = await openDashboard(t, gateway.url);
  const attention = panel(page, 'Needs attention');
  const entry = (name) => attention.getByRole('listitem').filter({ has: page.getByRole('link', { name, exact: true }) });

  await t.test('a search means what the same constraints do', async () => {
    await shows(panel(page, 'Agents'), String(agents.length));
    const found = async (query) => {
      await page.getByLabel('Search agents').fill(query);
      return page.locator('table.agents a').allTextContents();
    };
    for (const [constraints, hosts] of [
      ['hostname:gpu-1', ['gpu-1']],
      ['@hostname:gpu-1,gpu-2', ['gpu-1', 'gpu-2']],
      ['gpu_model:T4,A10', ['gpu-1', 'gpu-10']],
      ['gpu_model:T4, A10;level:3', ['gpu-10']],
      ['vlans:15', ['gpu-1']],
      ['vlans:21', []],
      ['level', ['gpu-1', 'gpu-10']],
      ['@zone:eu-1', ['gpu-2']],
    ]) {
      assert.deepEqual(await found(constraints), hosts, constraints);
      const spec = sleepers('probe', { count: 8, placement: { constraints, strategy: 'spread' } });
      const { placements } = await gateway.call('POST', '/v1/plan', spec);
      assert.deepEqual([...new Set(placements.map(({ hostname }) => hostname))].sort(), hosts, constraints);
    }
    assert.deepEqual(await found('zone:eu-1'), ['gpu-1', 'gpu-2']);
    await found('');
  });

  await t.test('an agent that Mesos withdraws is named, and its GPUs count as closed', async () => {
    await cluster.operateOnAgent('DEACTIVATE_AGENT', 'gpu-10');
    await cluster.operateOnAgent('DRAIN_AGENT', 'gpu-2');
    await shows(entry('gpu-10'), 'deactivated');
    await shows(entry('gpu-2'), 'drained');
    await shows(panel(page, 'GPUs by model'), /A10\s*0 of 4 free\s*4 closed/);
    await shows(panel(page, 'Free GPUs'), /2 of 7\s*5 idle on closed agents/);
  });

  await t.test('a drain that is stuck is told from one that waits and one that is done', async () => {
    await gateway.run(sleepers('once', { restart: 'never', ...on('spare-1') }));
    await gateway.run(sleepers('pinned', on('spare-2')));
    for (const hostname of SPARES.slice(0, 3)) await gateway.call('PUT', `/v1/agents/${hostname}/drain`);
    await shows(entry('spare-1'), /drain stuck\s*1 worker left; its pool has "restart": "never"/);
    await shows(entry('spare-2'), /drain waits\s*1 worker left/);
    await shows(entry('spare-3'), /drain done\s*is empty/);
  });

  await t.test('an orphan is on the page of its agent, and behind the link of a drain', async (t) => {
    const [[once], [pinned]] = [await gateway.workers('once'), await gateway.workers('pinned', 'running')];
    const { framework_id: id } = await gateway.get('/v1/status');
    await page.close();
    await gateway.stop();
    const successor = await startChecked(t, { master: cluster.address, args: ['--mesos-framework-id', id] });
    await successor.call('POST', '/v1/pools', sleepers('shelter', { count: 0 }));
    const { page: other } = await openDashboard(t, `${successor.url}/#/agents/spare-2`);
    const orphans = panel(other, 'Orphans');
    await shows(orphans, pinned.id);
    assert.doesNotMatch(await other.getByRole('main').textContent(), new RegExp(`No worker|${once.id}`));
    await other.getByLabel(`Pool for ${pinned.id}`).fill('shelter');
    await press(orphans, 'Adopt');
    await shows(panel(other, 'Workers'), pinned.id);

    await successor.call('PUT', '/v1/agents/spare-1/drain');
    await visit(other, 'agents/spare-1');
    await panel(other, 'Drain').getByRole('link', { name: once.id }).click();
    await shows(other.getByRole('heading', { level: 1 }), once.id);
    await press(orphans, 'Kill');
    await answer(other, 'Kill orphan');
    await shows(other.locator('.page-head'), 'stopped');
    await other.close();
  });
});

test('hosts that go and come', async (t) => {
  const args = ['--no-processes'];
  let master = await startLocalMaster(t, { agents, args });
  const gateway = await startChecked(t, { master: master.address });
  const { agent_id: firstId } = await gateway.get('/v1/agents/gpu-1');
  const { page } = await openDashboard(t, `${gateway.url}/#/agents/${firstId}`);
  const attention = panel(page, 'Needs attention');
  for (const hostname of SPARES) await gateway.call('PUT', `/v1/agents/${hostname}/cordon`);

  await t.test("an agent's page follows its host to a new id", async () => {
    await shows(panel(page, 'Details'), firstId);
    await master.child.stop();
    master = await startLocalMaster(t, { agents: agents.slice(0, -1), args, port: Number(new URL(master.url).port) });
    const { agent_id: id } = await gateway.waitFor('/v1/agents/gpu-1', (agent) => agent.agent_id !== firstId);
    await shows(panel(page, 'Details'), id);
    await page.reload();
    await shows(panel(page, 'Details'), id);
  });

  await t.test('every cordon can be seen and lifted, also that of a host which is off', async () => {
    // A new start forgets the agent at once.
    await page.goto('about:blank');
    await gateway.stop();
    await gateway.start();
    await page.goto(gateway.url);
    await attention.getByText('1 more').click();
    await shows(attention.locator('details'), /spare-5\s*cordoned\s*has no agent now/);
    assert.equal(await attention.getByRole('button', { name: 'Uncordon' }).count(), SPARES.length);
    await attention.getByRole('link', { name: 'spare-5' }).click();
    await shows(page.getByRole('main'), 'No agent is known on this host now');
    await press(page, 'Uncordon');
    await shows(notice(page), 'spare-5 is no longer cordoned');
    assert.deepEqual((await gateway.get('/v1/offers')).cordons, SPARES.slice(0, -1));
  });
});
