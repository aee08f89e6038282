import assert from 'node:assert/strict';
import { appendFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { startChecked } from '../support/checked_gateway.js';
import { startLocalMaster } from '../support/gateway.js';
import { temporaryFile } from '../support/lifetime.js';
import { scripts } from '../support/pools.js';
import { AGENTS, isInView, openDashboard, panel, press, shows } from './dashboard.js';

const LINES = 4000;
const line = (number) => `línea ${number} ✓`;
const coloured = (text) => `\x1b[1;31m${text}\x1b[0m\n`;

test("a worker's output", async (t) => {
  const master = await startLocalMaster(t, { agents: AGENTS });
  const gateway = await startChecked(t, { master: master.address });
  const history = Array.from({ length: LINES }, (_, number) => line(number));
  const feed = temporaryFile(t, 'feed', history.map(coloured).join(''));
  const [{ id }] = await gateway.run(scripts('talker', 'exec tail -s 0.1 -c +1 -f "$1"', {}, [feed]));
  await gateway.waitFor(`/v1/workers/${id}/logs`, ({ stdout }) => stdout.includes(line(LINES - 1)));
  const { page } = await openDashboard(t, `${gateway.url}/#/workers/${id}`);
  const output = panel(page, 'Output');
  const text = output.locator('pre');
  const earlier = output.getByRole('button', { name: 'Earlier output' });

  await t.test('is followed without colour codes, even one that a read splits, and keeps a selection', async () => {
    await shows(text, line(LINES - 1));
    await text.evaluate(({ lastChild: { firstChild: node } }) =>
      getSelection().setBaseAndExtent(node, node.length - 13, node, node.length - 1),
    );
    appendFileSync(feed, 'before \x1b[3');
    await shows(text, 'before');
    appendFileSync(feed, '2mafter\x1b]0;title\x07\n');
    await shows(text, /\nbefore after\n$/);
    assert.equal(await page.evaluate(() => String(getSelection())), line(LINES - 1));
    assert.equal(await output.locator('.log').evaluate((log) => log.scrollTop), 0);
  });

  await t.test('pages back to the first line, with each line once and the view held still', async () => {
    assert.ok(!(await text.textContent()).includes(line(0)));
    await earlier.scrollIntoViewIfNeeded();
    await shows(output, 'Paused');
    const first = await text.locator('span').first().elementHandle();
    const { y } = await first.boundingBox();
    await earlier.click();
    await earlier.waitFor({ state: 'detached' });
    assert.ok(Math.abs((await first.boundingBox()).y - y) < 2);
    assert.deepEqual((await text.textContent()).split('\n'), [...history, 'before after', '']);
  });

  await t.test('follows again from the end', async () => {
    appendFileSync(feed, 'the last word\n');
    await press(output, 'To the end');
    await shows(text, 'the last word');
    await shows(output, 'Following');
    await output.scrollIntoViewIfNeeded();
    assert.ok(await isInView(text.locator('span').last()));
  });

  await t.test('shows the last state of a line that is written over, also from one read to the next', async () => {
    appendFileSync(feed, 'dos\r\n 10%|#\r 20%|##');
    await shows(text, /\ndos\n 20%\|##$/);
    appendFileSync(feed, '\r 50%|#####\r');
    await shows(text, /\ndos\n 50%\|#####$/);
    appendFileSync(feed, '100%|##########\r\ndone\n');
    await shows(text, /\ndos\n100%\|##########\ndone\n$/);
  });

  await t.test('says what it skipped after a pause, until that is read', async () => {
    await page.evaluate(() => getSelection().removeAllRanges());
    await output.locator('.log').evaluate((log) => log.scrollTo(0, -500));
    await shows(output, 'Paused');
    const missed = Array.from({ length: 15_000 }, (_, number) => `missed ${number}`.padEnd(99, '.'));
    appendFileSync(feed, `${missed.join('\n')}\n`);
    await gateway.waitFor(`/v1/workers/${id}/logs`, ({ stdout }) => stdout.includes('missed 14999'));
    await output.locator('.log').evaluate((log) => log.scrollTo(0, 0));
    await shows(output, /1\.4\sMiB were skipped/);
    while ((await output.textContent()).includes('were skipped')) {
      const pieces = await text.locator('span').count();
      await earlier.click();
      await text.locator('span').nth(pieces).waitFor();
    }
    assert.ok((await text.textContent()).endsWith(`\ndone\n${missed.join('\n')}\n`));
    await press(output, 'To the end');
  });

  await t.test('keeps up with a flood, and holds only its end', async () => {
    await page.evaluate(() => getSelection().removeAllRanges());
    appendFileSync(feed, `${'x'.repeat(99)}\n`.repeat(40_000) + 'after the flood\n');
    await shows(text, 'after the flood');
    assert.ok((await text.textContent()).length <= 1 << 20);
    assert.equal(await earlier.count(), 1);
  });

  await t.test('tells an empty stream from one that the agent has pruned', async () => {
    await press(output, 'Standard error');
    await shows(output, 'Nothing has been written');
    await gateway.call('DELETE', `/v1/workers/${id}`);
    await gateway.waitForWorkers('talker', 'stopped', 1);
    rmSync(join(master.dataDir, 'sandboxes', (await gateway.get('/v1/status')).framework_id, id), { recursive: true });
    await page.reload();
    await shows(output, 'The logs are gone');
    assert.doesNotMatch(await output.textContent(), /Nothing has been written/);
  });
});
