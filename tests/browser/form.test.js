// The request form, through nginx at /.
import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { test } from 'node:test';
import { startNginx } from '../support/nginx.js';
import { openDashboard, openTab, panel, press, shows, signIn, startGuardedGateway, TOKENS } from './dashboard.js';

test('the request form', async (t) => {
  const gateway = await startGuardedGateway(t);
  const { url, certificate } = await startNginx(t, gateway.url, { atRoot: true });
  const { page } = await openDashboard(t, `${url}#/request`);
  await signIn(page, TOKENS.write);
  const field = (label) => page.getByLabel(label, { exact: true });
  const noteAt = async (label) => page.locator(`[id="${await field(label).getAttribute('aria-describedby')}"]`);

  await t.test("shows Flink's memory split and the container while typing", async () => {
    await field('Memory').clear();
    await field('Memory').pressSequentially('1728m', { delay: 100 });
    await field('Slots').fill('2');
    await shows(panel(page, 'Each TaskManager'), /Task heap 384\sMiB\s*Managed 512\sMiB\s*Network 128\sMiB/);
    await shows(panel(page, 'Each TaskManager'), /2 CPUs · 1,728\sMiB · 3 ports/);
  });

  await t.test('says why workers would not land', async () => {
    await field('GPUs').fill('8');
    await shows(
      panel(page, 'Where they would land'),
      /1 would wait.*needs 8 GPUs; the most on one agent is 4 \(gpu-2\)/,
    );
    await field('GPUs').clear();
  });

  await t.test('puts each error at its field', async () => {
    const cases = [
      ['Memory', '100m', 'too little memory for Flink'],
      ['CPUs', 'many', 'write a number'],
      ['Slots', '1.5', 'use a whole number'],
      ['Constraints', '[["rack", "LIKES", "r1"]]', 'unknown operator'],
    ];
    for (const [label, text, error] of cases) {
      const before = await field(label).inputValue();
      await field(label).fill(text);
      await shows(await noteAt(label), error);
      assert.deepEqual(await page.locator('.field:has([aria-invalid=true]) label').allTextContents(), [label]);
      await field(label).fill(before);
    }
    await page.locator('[aria-invalid=true]').waitFor({ state: 'detached' });
    await press(page, 'Request');
    await shows(await noteAt('JobManager'), 'needs its JobManager');
    await field('JobManager').and(page.locator(':focus')).waitFor();
  });

  await t.test('keeps the draft during a look at another page', async () => {
    await openTab(page, 'Offers');
    await shows(panel(page, 'All agents'), 'gpu-1');
    await openTab(page, 'Request');
    assert.equal(await field('Memory').inputValue(), '1728m');
  });

  await t.test('copies a curl command that makes the same pool, without the token in it', async () => {
    const awkward = `it's "$HOME" \`id\` \\n é`;
    await field('Pool name').fill('copied');
    await field('TaskManagers').fill('0');
    await field('JobManager').fill('jm.example:6123');
    await page.getByText('More options').click();
    await field('Environment').fill(`GREETING=${awkward}`);
    await field('Strategy').selectOption('spread');
    await field('Start all together, or none').check();
    await press(page, 'Copy');
    await shows(page.getByRole('status'), 'Copied');
    const command = await page.evaluate(() => navigator.clipboard.readText());
    assert.ok(!command.includes(TOKENS.write));
    const env = { PATH: process.env.PATH, OFFERGATE_TOKEN: TOKENS.write, CURL_CA_BUNDLE: certificate };
    execFileSync('sh', ['-c', command], { env, stdio: 'pipe' });
    const pool = await gateway.call('GET', '/v1/pools/copied');
    assert.deepEqual(pool.env, { GREETING: awkward });
    assert.deepEqual(pool.placement, { strategy: 'spread', gang: true, constraints: [] });
    assert.deepEqual([pool.count, pool.memory, pool.flink.slots], [0, '1728m', 2]);
  });

  await t.test('names the field when the pool exists with another spec', async () => {
    await field('Memory').fill('2g');
    await page.keyboard.press('Enter');
    await shows(await noteAt('Pool name'), 'exists with another spec');
  });
});
