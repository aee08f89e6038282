// Changing a pool and its workers, and what its page says of failures.
import assert from 'node:assert/strict';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { temporaryFolder, until } from '../support/lifetime.js';
import { emptyFlinkPool, scripts, sleepers } from '../support/pools.js';
import { startWithTeams, TOKENS } from '../support/teams.js';
import {
  AGENTS,
  answer,
  field,
  fill,
  notice,
  openDashboard,
  panel,
  press,
  preview,
  row,
  shows,
  signIn,
  visit,
} from './dashboard.js';

const SETTINGS = {
  workers: { stable_after: '1s', rollout_settle: '100ms' },
  teams: { fraud: { guaranteed_gpus: 2, max_gpus: 5, max_cpus: 200, max_memory: '1t' }, ads: { guaranteed_gpus: 1, weight: 2 } },
};
const AWAIT_FILE = 'until [ -e "$1" ]; do sleep 0.1; done';

test('pools and their workers', async (t) => {
  const { gateway } = await startWithTeams(t, SETTINGS, { agents: AGENTS });
  const { page } = await openDashboard(t, gateway.url);
  await signIn(page, TOKENS.ops);
  const main = page.getByRole('main');
  const folder = temporaryFolder(t);
  const touch = (name) => writeFileSync(join(folder, name), '');
  const specOf = async (id) => ({ ...(await gateway.get(`/v1/pools/${id}`)), status: undefined });

  await t.test('edits a pool, and keeps what the form does not show or was not touched', async () => {
    const hidden = {
      labels: { a: 'b' },
      ports: [{ name: 'metrics.reporter.p.port' }],
      kill_grace: '7s',
      restart: 'never',
    };
    const env = { PLAIN: 'a=b # c', 'TWO LINES': 'one\ntwo', PADDED: ' x ', EMPTY: '' };
    const conf = { 'a.list': '[x, y]', 'a.quote': '"q"', 'a.hash': 'x #y', 'a.empty': '', 'a.star': '*' };
    await gateway.call(
      'POST',
      '/v1/pools',
      emptyFlinkPool('rich', { ...hidden, env }, { conf, file_conf: { k: 'v' } }),
    );
    const before = await specOf('rich');
    await visit(page, 'pools/rich');
    await main.getByRole('link', { name: 'Edit pool rich' }).click();
    await shows(preview(page), 'exists already with this spec');
    await page.getByText('More options').click();
    for (const label of ['Environment', 'Flink configuration'])
      await field(page, label).fill(`${await field(page, label).inputValue()}\nadded=1`);
    await fill(page, { Memory: '2g' });
    await shows(preview(page), /What would change.*memory "1728m" "2g"/);
    await press(main, 'Save');
    await shows(notice(page), 'Saved rich.');
    const flink = { ...before.flink, conf: { ...conf, added: '1' } };
    assert.deepEqual(await specOf('rich'), { ...before, memory: '2g', env: { ...env, added: '1' }, flink });
  });

  await t.test("does not save over someone else's change unseen", async () => {
    await visit(page, 'pools/rich/edit');
    await fill(page, { Memory: '3g' });
    await gateway.call('PUT', '/v1/pools/rich', { ...(await specOf('rich')), cpus: 3 });
    await shows(main, 'rich has changed since you began');
    assert.equal(await field(page, 'CPUs').inputValue(), '3');
    await press(main, 'Save');
    await shows(page.getByRole('alert'), 'this was not stored');
    assert.equal((await specOf('rich')).memory, '2g');
    await press(main, 'Keep my edits');
    await press(main, 'Save');
    await panel(page, 'Progress').waitFor();
    const { memory, cpus } = await specOf('rich');
    assert.deepEqual([memory, cpus], ['3g', 3]);
  });

  await t.test("previews a rollout, and shows its progress by the workers' readiness", async () => {
    const health_check = { argv: ['sh', '-c', `test -e "${folder}/$GATE"`], interval: '100ms' };
    touch('first');
    await gateway.call(
      'POST',
      '/v1/pools',
      sleepers('web', { count: 2, rollout_batch: 1, env: { GATE: 'first' }, health_check }),
    );
    await visit(page, 'pools/web');
    await shows(panel(page, 'Progress'), '2 of 2 ready');
    await visit(page, 'pools/web/edit');
    await page.getByText('More options').click();
    await fill(page, { Environment: 'GATE=second' });
    await shows(preview(page), /env\.GATE.*2 workers are replaced/);
    await press(main, 'Save');
    await shows(panel(page, 'Rollout'), /0 of 2 ready with the new spec\s*1 still on an earlier one/);
    await shows(panel(page, 'Progress'), /1 of 2 ready\s*1 running but not ready/);
    await shows(panel(page, 'Workers'), 'Not ready 1');
    touch('second');
    await shows(panel(page, 'Rollout'), /2 of 2 ready with the new spec\s*None is on an earlier one/);
  });

  await t.test('restarts a worker by keyboard, and keeps the focus in its row', async () => {
    const [{ id }] = await gateway.workers('web', 'running');
    await main.getByRole('button', { name: `Restart worker ${id}` }).press('Enter');
    await page.getByRole('dialog').getByRole('button', { name: 'Restart worker', disabled: false }).press('Enter');
    await shows(notice(page), `Restarting ${id} as web-`);
    await shows(row(page, id), 'stopped');
    assert.ok(await row(page, id).evaluate((element) => element.contains(document.activeElement)));
    await gateway.waitForReady('web', 2);
    assert.equal((await gateway.get(`/v1/workers/${id}`)).reason, 'restarted');
  });

  await t.test('shows a rollout that has halted, and resumes it', async () => {
    await gateway.run(sleepers('fragile', { count: 2, rollout_batch: 1 }));
    const needsFile = scripts('fragile', 'test -e "$1" && exec sleep 600', { rollout_batch: 1 }, [
      join(folder, 'cure'),
    ]);
    await gateway.call('PUT', '/v1/pools/fragile', {
      ...needsFile,
      health_check: { argv: ['test', '-e', join(folder, 'cure')], interval: '100ms' },
    });
    await visit(page, 'pools/fragile');
    await shows(panel(page, 'Rollout'), /1 still on an earlier one\s*Halted/);
    touch('cure');
    await gateway.waitForReady('fragile', 2);
    await press(main, 'Resume rollout');
    await answer(page, 'Resume rollout');
    await shows(notice(page), 'the halt of the rollout');
    await shows(panel(page, 'Rollout'), '2 of 2 ready with the new spec');
  });

  await t.test('opens Scale with the present count, and does not scale over a later one', async () => {
    const scaleTo = (count) => gateway.call('PATCH', '/v1/pools/web', { count });
    await visit(page, 'pools/web');
    await shows(panel(page, 'Progress'), 'of 2 ready');
    // The page's refreshes are held up, so that it still shows 2.
    const held = [];
    await page.route('**/v1/status', (route) => held.push(route));
    await until('a refresh', () => held.length > 0);
    await scaleTo(3);
    await press(main, 'Scale pool web');
    assert.equal(await page.getByLabel('Count').inputValue(), '3');
    await page.unroute('**/v1/status');
    await scaleTo(4);
    await page.getByLabel('Count').fill('1');
    await answer(page, 'Scale');
    await shows(notice(page), 'this was not stored');
    assert.equal((await specOf('web')).count, 4);
    await press(main, 'Scale pool web');
    await page.getByRole('dialog').waitFor();
    await page.keyboard.type('0');
    await page.getByRole('dialog').getByRole('button', { name: 'Scale', disabled: false }).waitFor();
    await page.keyboard.press('Enter');
    await shows(notice(page), 'web wants 0 workers');
  });

  await t.test('says so when the worker to stop has ended meanwhile', async () => {
    const [{ id }] = await gateway.run(
      scripts('once', `${AWAIT_FILE}; exit 3`, { restart: 'never' }, [join(folder, 'end')]),
    );
    await visit(page, 'pools/once');
    await press(main, `Stop worker ${id}`);
    touch('end');
    await gateway.waitForWorkers('once', 'failed', 1);
    await answer(page, 'Stop worker');
    await shows(notice(page), /had already ended as failed, so nothing was changed.*status 3/s);
  });

  await t.test('does not promise a retry for a pool that never restarts', async () => {
    await gateway.call(
      'POST',
      '/v1/pools',
      scripts('doomed', 'exit 4', { restart: 'never', health_check: { argv: ['false'] } }),
    );
    await visit(page, 'pools/doomed');
    await press(main, 'Clear back-off');
    await shows(notice(page), 'No worker waits to launch. 1 ended and will not be replaced.');
  });

  await t.test('says why a pool timed out, and lets it wait again', async () => {
    await gateway.call('POST', '/v1/pools', sleepers('huge', { gpus: 8, pending_timeout: '1s' }));
    await visit(page, 'pools/huge');
    await shows(panel(page, 'Progress'), /1 worker timed out.*needs 8 GPUs/);
    await press(main, 'Clear back-off');
    await shows(notice(page), /Cleared .*the time-outs of huge\. 1 worker may launch now/);
  });

  await t.test('shows the last failure of workers that crash only after they have proved themselves', async () => {
    const crashOnce = `${AWAIT_FILE}; rm "$1"; sleep 3; printf '\\033[31mout of luck\\033[0m\\n' >&2; exit 5`;
    await gateway.run(scripts('late', crashOnce, {}, [join(folder, 'crash')]));
    touch('crash');
    await gateway.waitFor('/v1/pools/late', ({ status }) => status.last_failure && status.failures === 0);
    await visit(page, 'pools/late');
    await shows(panel(page, 'Progress'), /Last failure.*status 5/);
    await shows(panel(page, 'Last output of the last failed worker').locator('pre'), /^out of luck\s*$/);
  });

  await t.test("shows each team's guarantee, use and borrowing", async () => {
    await gateway.call(
      'POST',
      '/v1/pools',
      sleepers('greedy', { owner: 'fraud', count: 7, gpus: 1, preemptible: true }),
    );
    await visit(page, 'teams');
    await shows(row(page, 'fraud'), '5 in use, 2 guaranteed');
    const cells = (team) => row(page, team).getByRole('cell').allTextContents();
    assert.deepEqual(await cells('fraud'), ['fraud', '5 in use, 2 guaranteed', '3', '2', '5', '0.5 of 200', '160\u00a0MiB of 1\u00a0TiB', '1']);
    assert.deepEqual(await cells('ads'), ['ads', '0 in use, 1 guaranteed', '0', '0', 'None', '0', '0\u00a0MiB', '2']);
  });

  await t.test('leads from the teams to the workers that were pre-empted, and names their owner', async () => {
    await gateway.call('DELETE', '/v1/pools/greedy');
    const placement = { constraints: 'gpu_model:A10' };
    await gateway.run(sleepers('borrower', { owner: 'fraud', count: 4, gpus: 1, preemptible: true, placement }));
    await gateway.call('POST', '/v1/pools', sleepers('claimant', { owner: 'ads', gpus: 1, placement }));
    const victim = panel(page, 'Pre-empted workers').getByRole('link', { name: /^borrower-/ });
    const id = await victim.textContent();
    await shows(row(page, id), /pre-empted for pool claimant of ads.*of fraud/);
    await victim.click();
    await shows(panel(page, 'Details'), /Owner\s*fraud/);
    await visit(page, 'workers');
    await page.getByLabel('Search workers').fill('preempted');
    assert.deepEqual(await page.locator('td.lead a').allTextContents(), [id]);
  });

  await t.test('shows what a pending worker waits for', async () => {
    const [{ id }] = await gateway.waitForWorkers('borrower', 'pending', 1);
    await visit(page, `workers/${id}`);
    await shows(panel(page, 'Details'), /Waits for.*1 GPU/);
  });

  await t.test('shows that a pool is a gang, and its ranks', async () => {
    await gateway.run(sleepers('ring', { count: 2, placement: { gang: true, restart_together: true } }));
    await visit(page, 'pools/ring');
    await shows(page.locator('.page-head'), 'gang, restarts together');
    await shows(panel(page, 'Progress'), /It is a gang.*all stop/);
    await shows(panel(page, 'Workers'), 'rank 1');
  });

  await t.test('tells a job that finished from one that only ended', async () => {
    for (const [id, script] of Object.entries({ 'job-good': 'exit 0', 'job-bad': 'exit 1' }))
      await gateway.call('POST', '/v1/pools', scripts(id, script, { restart: 'never' }));
    await visit(page, 'pools');
    await shows(row(page, 'job-good'), '1 of 1 finished');
    await shows(row(page, 'job-bad'), '1 of 1 ended');
  });
});
