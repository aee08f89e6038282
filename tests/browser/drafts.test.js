// What becomes of the edits in a form when the page is reloaded, or the pool changes beneath them.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { startChecked } from '../support/checked_gateway.js';
import { emptyFlinkPool, sleepers } from '../support/pools.js';
import { AGENTS, field, fill, openDashboard, panel, press, preview, shows, visit } from './dashboard.js';

test('drafts', async (t) => {
  const gateway = await startChecked(t, { agents: AGENTS });
  const { page } = await openDashboard(t, gateway.url);
  const valueOf = (label) => field(page, label).inputValue();
  const storage = () => page.evaluate(() => JSON.stringify(sessionStorage));
  const change = async (id, fields) =>
    gateway.call('PUT', `/v1/pools/${id}`, { ...(await gateway.get(`/v1/pools/${id}`)), ...fields });

  async function edit(spec) {
    await gateway.call('POST', '/v1/pools', spec);
    await visit(page, `pools/${spec.id}/edit`);
    await shows(page.getByRole('heading', { level: 1 }), `Edit ${spec.id}`);
    await page.getByText('More options').click();
  }

  async function save(id) {
    await press(page, 'Save');
    await panel(page, 'Progress').waitFor();
    return gateway.get(`/v1/pools/${id}`);
  }

  await t.test('a field that cannot be read gives only the refusal', async () => {
    await visit(page, 'request');
    await fill(page, { JobManager: 'jm.example:6123' });
    for (const [label, text] of [['Constraints', '[["rack", "IS"'], ['Constraints', 'rack=r1'], ['GPUs', '0.5']]) {
      await fill(page, { Constraints: '', GPUs: '' });
      await shows(preview(page), '1 would start');
      await field(page, label).fill(text);
      await shows(preview(page), `It would be refused${label}:`);
      assert.doesNotMatch(await preview(page).textContent(), /would (start|fit|wait)/, text);
    }
  });

  await t.test("keeping my edits keeps a colleague's too", async () => {
    const flink = (conf) => emptyFlinkPool('shared', {}, { conf }).flink;
    await edit(emptyFlinkPool('shared', { env: { A: '1', B: '2', C: '3' } }, { conf: { 'a.a': '1' } }));
    await fill(page, { Environment: 'A=mine\nC=3\nMINE=4', 'Flink configuration': 'a:\n  a: 1\n  mine: 2' });
    await change('shared', { env: { A: 'theirs', B: '2', THEIRS: '5' }, flink: flink({ 'a.a': '1', 'a.theirs': '3' }) });
    await press(page, 'Keep my edits');
    assert.equal(await valueOf('Environment'), 'A=mine\nTHEIRS=5\nMINE=4');
    const saved = await save('shared');
    assert.deepEqual(saved.env, { A: 'mine', MINE: '4', THEIRS: '5' });
    assert.deepEqual(saved.flink.conf, { 'a.a': '1', 'a.mine': '2', 'a.theirs': '3' });
  });

  await t.test('so does a reload in between', async () => {
    await edit(emptyFlinkPool('later', {}, { conf: { 'a.a': '1' } }));
    await fill(page, { 'Flink configuration': 'a.a: 1\na.mine: 2' });
    await change('later', emptyFlinkPool('later', {}, { conf: { 'a.a': '1', 'a.theirs': '3' } }));
    await page.reload();
    await press(page, 'Keep my edits');
    assert.deepEqual((await save('later')).flink.conf, { 'a.a': '1', 'a.mine': '2', 'a.theirs': '3' });
  });

  await t.test('a reload drops only the secrets that are new', async () => {
    const argv = ['serve', '--password', 'hush-1'];
    await edit(sleepers('model', { count: 0, command: { argv }, env: { OLD: 'hush-2', GONE: 'hush-3' } }));
    const plain = [...argv, '--max-tokens', '512', '--tokenizer', 'bpe', '--api-key'];
    await fill(page, {
      Command: [...plain, '-hush-4', '--token=hush-5', 'https://me:hush-6@example.org', '--fast'].join('\n'),
      Environment: 'OLD=hush-2\nNEW=hush-7',
    });
    assert.doesNotMatch(await storage(), /hush/);
    await page.reload();
    assert.deepEqual((await valueOf('Command')).split('\n'), [...plain, ...Array(3).fill('(not kept)'), '--fast']);
    assert.equal(await valueOf('Environment'), 'OLD=hush-2\nNEW=(not kept)');
    await fill(page, { Environment: 'OLD=hush-2\nNEW=hush-7\nhush-8' });
    assert.doesNotMatch(await storage(), /hush/);
    await page.reload();
    assert.equal(await valueOf('Environment'), 'OLD=hush-2\nNEW=(not kept)\n(not kept)');
  });

  await t.test('a new pool of the same name gets no old draft', async () => {
    await field(page, 'Memory').fill('77m');
    await visit(page, 'pools');
    await gateway.call('DELETE', '/v1/pools/model');
    await edit(sleepers('model', { count: 0, memory: '64m' }));
    assert.deepEqual([await valueOf('Memory'), await valueOf('Environment')], ['64m', '']);
    assert.doesNotMatch(await storage(), /77m/);
  });
});
