import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import test from 'node:test';
import { chromium } from 'playwright-core';
import { startChecked } from '../support/checked_gateway.js';
import { atEnd } from '../support/lifetime.js';
import { startMesos, WITHOUT_MESOS } from '../support/mesos.js';
import { AGENTS, scripts } from '../support/pools.js';

/** Mesos's pages are not held to the dashboard's rules on errors and requests. */
async function openBrowser(t) {
  const executablePath = process.env.CHROMIUM ?? execFileSync('sh', ['-c', 'command -v chromium'], { encoding: 'utf8' }).trim();
  const browser = await chromium.launch({ executablePath, chromiumSandbox: process.getuid?.() !== 0 });
  atEnd(t, () => browser.close());
  return browser;
}

test("Mesos: sandbox_url leads to the worker's own files in Mesos's UI, also after its end", { skip: WITHOUT_MESOS }, async (t) => {
  // The UI reaches an agent by its host name.
  const mesos = await startMesos(t, [{ ...AGENTS[0], hostname: '127.0.0.1' }]);
  if (!(await fetch(`http://${mesos.address}/`)).ok) return t.skip("set MESOS_WEBUI_DIR to src/webui of Mesos's source");
  const gateway = await startChecked(t, { master: mesos.address });
  const writeId = 'echo "$OFFERGATE_WORKER_ID" >result.txt; echo written';
  const running = await gateway.run(scripts('runs', `${writeId}; exec sleep 600`, { count: 2 }));
  await gateway.call('POST', '/v1/pools', scripts('ends', writeId, { restart: 'never' }));
  const ended = await gateway.waitForWorkers('ends', 'finished', 1);

  const browser = await openBrowser(t);
  for (const { id, sandbox_url } of [...running, ...ended]) {
    await gateway.waitFor(`/v1/workers/${id}/logs`, ({ stdout }) => stdout.includes('written'));
    const page = await browser.newPage();
    page.setDefaultTimeout(60_000);
    await page.goto(sandbox_url);
    const download = page.getByRole('row').filter({ hasText: 'result.txt' }).getByRole('link', { name: 'Download' });
    assert.equal(await (await fetch(new URL(await download.getAttribute('href'), sandbox_url))).text(), `${id}\n`);
    await page.close();
  }
});
