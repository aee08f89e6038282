// The request form, through nginx at /.
import assert from 'node:assert/strict';
import { execFile } from 'node:child_process';
import { writeFileSync } from 'node:fs';
import { test } from 'node:test';
import { promisify } from 'node:util';
import { until } from '../support/lifetime.js';
import { startNginx } from '../support/nginx.js';
import {
  doubleClick,
  excuse,
  field,
  fill,
  isInView,
  noteAt,
  notice,
  openDashboard,
  openTab,
  panel,
  press,
  preview,
  shows,
  signIn,
  startGuardedGateway,
  TOKENS,
  visit,
} from './dashboard.js';
import { startRelay } from './relay.js';

const JOBMANAGER = 'jm.example:6123';

test('the request form', async (t) => {
  const gateway = await startGuardedGateway(t, { args: ['--limits-workers', '100'] });
  const relay = await startRelay(t, gateway.url);
  const { url, certificate } = await startNginx(t, relay.url, { atRoot: true });
  const { page, errors } = await openDashboard(t, `${url}#/request`);
  await signIn(page, TOKENS.write);
  const sendButton = page.getByRole('button', { name: 'Request', exact: true });
  const pools = async () => (await gateway.call('GET', '/v1/pools')).pools;
  const markedFields = () => page.locator('.field:has([aria-invalid=true]) label').allTextContents();

  /** Begins a new draft of a pool that starts no JVM. */
  async function begin(texts = {}) {
    await visit(page, 'request');
    await field(page, 'Slots').fill('1');
    await press(page, 'Discard edits');
    await page.getByText('More options').click();
    await fill(page, { TaskManagers: '0', JobManager: JOBMANAGER, ...texts });
  }

  await t.test("shows Flink's memory split and the container while typing", async () => {
    await field(page, 'Memory').clear();
    await field(page, 'Memory').pressSequentially('1728m', { delay: 100 });
    await field(page, 'Slots').fill('2');
    await shows(panel(page, 'Each TaskManager'), /Task heap 384\sMiB\s*Managed 512\sMiB\s*Network 128\sMiB/);
    await shows(panel(page, 'Each TaskManager'), /2 CPUs · 1,728\sMiB · 3 ports/);
  });

  await t.test('says why workers would not land', async () => {
    await field(page, 'GPUs').fill('8');
    await shows(preview(page), /1 would wait.*needs 8 GPUs; the most on one agent is 4 in all \(gpu-2\)/);
    await field(page, 'GPUs').clear();
  });

  await t.test('puts each error at its field', async () => {
    const cases = [
      ['Memory', '100m', 'too little memory for Flink'],
      ['CPUs', 'many', 'write a number'],
      ['Slots', '1.5', 'write a whole number'],
      ['Constraints', 'gpu_model=T4', 'write it like "gpu_model:T4"'],
      ['Constraints', '[["rack", "LIKES", "r1"]]', 'unknown operator'],
    ];
    for (const [label, text, error] of cases) {
      const before = await field(page, label).inputValue();
      await field(page, label).fill(text);
      await preview(page).waitFor();
      await shows(noteAt(page, label), error);
      assert.deepEqual(await markedFields(), [label]);
      await field(page, label).fill(before);
    }
    await page.locator('[aria-invalid=true]').waitFor({ state: 'detached' });
    await press(page, 'Request');
    await shows(noteAt(page, 'JobManager'), 'needs its JobManager');
    await field(page, 'JobManager').and(page.locator(':focus')).waitFor();
  });

  await t.test('previews a refusal, and not in green', async () => {
    const isGreen = async () => (await page.locator('.preview .good').count()) > 0;
    await shows(preview(page), /It would be refused.*needs its JobManager/);
    assert.ok(!(await isGreen()));
    await fill(page, { JobManager: JOBMANAGER, TaskManagers: '101', GPUs: '1' });
    await shows(preview(page), /It would be refused.*limits\.workers/);
    assert.ok(!(await isGreen()));
    await fill(page, { TaskManagers: '2' });
    await shows(preview(page), '2 would start');
    assert.ok(await isGreen());
  });

  await t.test('keeps the draft during a look at another page', async () => {
    await openTab(page, 'Offers');
    await shows(panel(page, 'All agents'), 'gpu-1');
    await openTab(page, 'Request');
    assert.equal(await field(page, 'Memory').inputValue(), '1728m');
  });

  await t.test('copies a curl command that makes the same pool, without the token in it', async () => {
    const awkward = `it's "$HOME" \`id\` \\n é`;
    await field(page, 'Pool name').fill('copied');
    await field(page, 'TaskManagers').fill('0');
    await field(page, 'JobManager').fill('jm.example:6123');
    await page.getByText('More options').click();
    await field(page, 'Environment').fill(`GREETING=${awkward}`);
    await field(page, 'Strategy').selectOption('spread');
    await field(page, 'Start all together, or none').check();
    await press(page, 'Copy');
    await shows(page.getByRole('status'), 'Copied');
    const command = await page.evaluate(() => navigator.clipboard.readText());
    assert.ok(!command.includes(TOKENS.write));
    const env = { PATH: process.env.PATH, OFFERGATE_TOKEN: TOKENS.write, CURL_CA_BUNDLE: certificate };
    await promisify(execFile)('sh', ['-c', command], { env });
    const pool = await gateway.call('GET', '/v1/pools/copied');
    assert.deepEqual(pool.env, { GREETING: awkward });
    assert.deepEqual(pool.placement, { strategy: 'spread', gang: true, constraints: [] });
    assert.deepEqual([pool.count, pool.memory, pool.flink.slots], [0, '1728m', 2]);
  });

  await t.test('names the field when the pool exists with another spec', async () => {
    await field(page, 'Memory').fill('2g');
    await page.keyboard.press('Enter');
    await shows(noteAt(page, 'Pool name'), 'exists with another spec');
  });

  await t.test('says that a name with the same spec exists already', async () => {
    await field(page, 'Memory').fill('1728m');
    await shows(preview(page), 'copied exists already with this spec');
    await sendButton.click();
    await shows(notice(page), 'copied exists already with this spec, so nothing was changed');
    await gateway.call('DELETE', '/v1/pools/copied');
  });

  await t.test('makes one pool of a double-click with no name', async () => {
    await begin();
    await sendButton.dblclick();
    await shows(notice(page), 'Requested pool-');
    await begin();
    await doubleClick(sendButton, () => panel(page, 'Progress').waitFor());
    assert.equal((await pools()).length, 2);
  });

  await t.test('makes one pool when the reply is lost and the draft is sent again, even after a reload', async () => {
    await begin();
    relay.fault = ({ method, url }) => method === 'POST' && url === '/v1/pools' && { status: 502, passedOn: true };
    await sendButton.click();
    await shows(page.getByRole('alert'), 'may or may not have been made');
    relay.fault = () => undefined;
    excuse(errors, 502);
    await page.reload();
    await sendButton.click();
    await panel(page, 'Progress').waitFor();
    assert.equal((await pools()).length, 3);
  });

  await t.test('reads nested YAML as Flink does', async () => {
    const yaml = `
      # From config.yaml
      taskmanager:
        memory:
          managed.fraction: 0.2  # a fifth
      env:
        java:
          opts.all: "-Da=1 #2"
      pipeline:
        jars:
        - file:///a.jar
        - 'file:///it''s.jar'
        classpaths: [file:///c, "file:///d,e"]
      plain.key=as "typed" # all`;
    await begin({ 'Pool name': 'nested', 'Flink configuration': yaml });
    await sendButton.click();
    await shows(notice(page), 'Requested nested');
    assert.deepEqual((await gateway.call('GET', '/v1/pools/nested')).flink.conf, {
      'taskmanager.memory.managed.fraction': '0.2',
      'env.java.opts.all': '-Da=1 #2',
      'pipeline.jars': "file:///a.jar;file:///it's.jar",
      'pipeline.classpaths': 'file:///c;file:///d,e',
      'plain.key': 'as "typed" # all',
    });
  });

  await t.test('refuses at the field the YAML that it does not read', async () => {
    await begin();
    for (const [label, text, error] of [
      ['Flink configuration', 'a: |\n  text', 'line 1 is more YAML than this field reads'],
      ['Flink configuration', 'a: 1\nb: {c: 2}', 'line 2 is more YAML than this field reads'],
      ['Flink configuration', 'a: 1\n  b: 2', 'line 2 does not fit under a'],
      ['Flink configuration', 'a:\n  b: 1\na.b: 2', 'line 3 repeats a.b'],
      ['Flink configuration', 'a:\n- b: 1', 'line 2 is a map in a list'],
      ['Flink configuration', 'a:\nb: 1', 'line 1 gives a no value'],
      ['Environment', 'A:\n  B: 1', 'write each line as NAME=value'],
    ]) {
      await field(page, label).fill(text);
      await shows(noteAt(page, label), error);
    }
  });

  await t.test('opens a collapsed section that holds an error', async () => {
    await begin();
    const more = page.getByText('More options');
    const refusal = noteAt(page, 'Disk').locator('.error');
    // Both in one task, so that the section is closed before the gateway finds the fault.
    await field(page, 'Disk').evaluate((disk) => {
      disk.value = '10';
      disk.dispatchEvent(new Event('input', { bubbles: true }));
      document.querySelector('summary').click();
    });
    await refusal.waitFor();
    await more.click();
    await sendButton.click();
    await field(page, 'Disk').and(page.locator(':focus')).waitFor();
    assert.ok(await refusal.isVisible());
    await field(page, 'Disk').clear();
    await refusal.waitFor({ state: 'detached' });
    await more.click();
    assert.ok(await field(page, 'Disk').isHidden());
  });

  await t.test('accepts every value that it suggests', async () => {
    const accepts = async (label, text) => {
      await field(page, label).fill(text);
      await preview(page).waitFor();
      assert.deepEqual(await markedFields(), [], `${label}: ${text}`);
    };
    await begin();
    for (const control of await page.locator('form [placeholder]').all())
      await control.fill(await control.getAttribute('placeholder'));
    await accepts('Memory', '1728m');
    for (const [label, wrong] of Object.entries({
      Memory: '4',
      Disk: '4',
      Slots: 'x',
      CPUs: 'x',
      Constraints: 'gpu_model=T4',
    })) {
      await field(page, label).fill(wrong);
      const error = await preview(page)
        .waitFor()
        .then(() => noteAt(page, label).locator('.error').textContent());
      for (const suggestion of error.match(/like (.*)/)[1].split(' or '))
        await accepts(label, suggestion.replace(/^"|"$/g, ''));
    }
  });

  await t.test('shows the preview before the button in one column', async () => {
    await begin({ TaskManagers: '1' });
    const verdict = panel(page, 'What would happen');
    const before = (await pools()).length;
    for (const width of [1100, 390]) {
      await page.setViewportSize({ width, height: 740 });
      await shows(preview(page), '1 would start');
      await field(page, 'Pool name').press('Enter');
      await sendButton.and(page.locator(':focus')).waitFor();
      assert.ok((await verdict.boundingBox()).y < (await sendButton.boundingBox()).y);
      assert.ok((await isInView(verdict)) && (await isInView(sendButton)));
    }
    assert.equal((await pools()).length, before);
    await page.setViewportSize({ width: 1280, height: 800 });
  });

  const SECRETS = { Environment: 'KEY=hush-1', 'Flink configuration': 'a.b: plain\ns3:\n  access:\n    key: hush-2' };
  const stored = () => page.evaluate(() => JSON.stringify([sessionStorage, localStorage, location.href]));

  await t.test('keeps a draft across a reload, but not its secrets', async () => {
    await begin({ 'Pool name': 'kept', ...SECRETS });
    assert.match(await stored(), /plain/);
    assert.doesNotMatch(await stored(), /hush/);
    await page.reload();
    assert.equal(await field(page, 'Pool name').inputValue(), 'kept');
    assert.match(await field(page, 'Flink configuration').inputValue(), /^a\.b: plain\ns3\.access\.key: \(not kept\)$/);
    await sendButton.click();
    await shows(noteAt(page, 'Environment'), 'type it again');
    assert.equal((await gateway.request('GET', '/v1/pools/kept')).status, 404);
  });

  await t.test("forgets a draft's secrets when the token is revoked, and all of it on signing out", async () => {
    await fill(page, SECRETS);
    writeFileSync(gateway.args[gateway.args.indexOf('--token-file') + 1], `lab team ${TOKENS.team}\n`);
    gateway.child.process.kill('SIGHUP');
    await signIn(page, TOKENS.team);
    assert.equal(await field(page, 'Pool name').inputValue(), 'kept');
    assert.equal(await field(page, 'Environment').inputValue(), 'KEY=(not kept)');
    assert.doesNotMatch(await page.content(), /hush/);
    await press(page, 'Sign out');
    await until('the draft to go', async () => !(await stored()).includes('kept'));
  });
});
