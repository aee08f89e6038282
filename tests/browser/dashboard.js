import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { chromium } from 'playwright-core';
import { startGateway } from '../support/gateway.js';
import { atEnd, temporaryFile } from '../support/lifetime.js';

/** @typedef {import('../support/lifetime.js').Owner} Owner */
/** @typedef {import('playwright-core').Page} Page */

export const TOKENS = { write: 'write-0123456789abcdef', team: 'team-0123456789abcdef', read: 'read-0123456789abcdef' };

export const AGENTS = [
  { hostname: 'gpu-1', resources: 'cpus:8;mem:16384;gpus:2;ports:[31000-31099]', attributes: 'gpu_model:T4;rack:r1' },
  { hostname: 'gpu-2', resources: 'cpus:16;mem:65536;gpus:4;ports:[31100-31199]', attributes: 'gpu_model:A10;rack:r2' },
  { hostname: 'cpu-1', resources: 'cpus:12;mem:32768;ports:[31200-31299]', attributes: 'rack:r1' },
];

/** @param {string} id @param {object} [fields] */
export const sleepers = (id, fields) => ({
  id,
  memory: '32m',
  cpus: 0.1,
  command: { argv: ['sleep', '600'] },
  ...fields,
});

/**
 * A gateway that needs one of TOKENS, set up as config/nginx.conf asks.
 * @param {Owner} owner @param {import('../support/gateway.js').GatewayOptions} [options]
 */
export function startGuardedGateway(owner, options = {}) {
  const tokens = temporaryFile(
    owner,
    'tokens',
    `operator write ${TOKENS.write}\nlab team ${TOKENS.team}\nwall read ${TOKENS.read}\n`,
  );
  const args = ['--token-file', tokens, '--proxy-trusted', '127.0.0.1', ...(options.args ?? [])];
  return startGateway(owner, { agents: AGENTS, ...options, args, token: TOKENS.write });
}

/**
 * Opens `url` in the system's Chromium. Anything in `errors` when `owner` ends fails the test.
 * @param {Owner} owner @param {string} url
 */
export async function openDashboard(owner, url) {
  const executablePath =
    process.env.CHROMIUM ?? execFileSync('sh', ['-c', 'command -v chromium'], { encoding: 'utf8' }).trim();
  const browser = await chromium.launch({ executablePath, chromiumSandbox: process.getuid?.() !== 0 });
  atEnd(owner, () => browser.close());
  const permissions = ['clipboard-read', 'clipboard-write'];
  const page = await browser.newPage({ ignoreHTTPSErrors: true, permissions, viewport: { width: 1280, height: 800 } });
  page.setDefaultTimeout(60_000);

  /** @type {string[]} */
  const errors = [];
  const base = new URL(url).href.replace(/\/?(#.*)?$/, '');
  page.on('console', (message) => ['error', 'warning'].includes(message.type()) && errors.push(message.text()));
  page.on('pageerror', (error) => errors.push(String(error.stack)));
  page.on('request', (request) => request.url().startsWith(base) || errors.push(`asked for ${request.url()}`));
  atEnd(owner, () => assert.deepEqual(errors, []));
  await page.goto(url);
  return { page, errors };
}

/**
 * Takes from `errors` the browser's own reports of requests that a proxy failed with `status`.
 * @param {string[]} errors @param {number} status
 */
export function excuse(errors, status) {
  const report = new RegExp(`^Failed to load resource: .* ${status}`);
  errors.push(...errors.splice(0).filter((error) => !report.test(error)));
}

/** Follows a link within the dashboard. @param {Page} page @param {string} address What follows `#/`. */
export const visit = (page, address) => page.goto(new URL(`#/${address}`, page.url()).href);

/** @param {Page} page @param {string} token */
export async function signIn(page, token) {
  await page.getByLabel('Token').fill(token);
  await page.keyboard.press('Enter');
}

/** @param {Page} page @param {string} name */
export const openTab = (page, name) => page.getByRole('navigation').getByRole('link', { name }).click();

/** @param {Page | import('playwright-core').Locator} within @param {string} name */
export const press = (within, name) => within.getByRole('button', { name, exact: true }).click();

/** Answers the open question. @param {Page} page @param {string} name */
export const answer = (page, name) => press(page.getByRole('dialog'), name);

/** @param {Page} page @param {string} name */
export const panel = (page, name) => page.getByRole('region', { name, exact: true });

/** @param {Page} page @param {string} text */
export const row = (page, text) => page.getByRole('row').filter({ hasText: text });

/** @param {Page} page @param {string} label */
export const field = (page, label) => page.getByLabel(label, { exact: true });

/** @param {Page} page @param {Record<string, string>} texts By label. */
export async function fill(page, texts) {
  for (const [label, text] of Object.entries(texts)) await field(page, label).fill(text);
}

/** The hint or the errors below a field. @param {Page} page @param {string} label */
export const noteAt = (page, label) => page.locator('.field', { has: field(page, label) }).locator('.note');

/** The preview, once it is that of the text in the form. @param {Page} page */
export const preview = (page) => page.locator('.preview:not(.stale)');

/** @param {Page} page */
export const notice = (page) => page.getByRole('status');

/** @param {import('playwright-core').Locator} element */
export const isInView = (element) =>
  element.evaluate((node) => {
    const { top, bottom } = node.getBoundingClientRect();
    return top >= 0 && bottom <= innerHeight + 1;
  });

/** @param {Page} page */
export const fitsWidth = (page) => page.evaluate(() => document.documentElement.scrollWidth <= innerWidth);

/** Clicks twice as a slow hand does: the second click meets what `between` has waited for. */
export async function doubleClick(button, between) {
  await button.click();
  const { mouse } = button.page();
  await between();
  await mouse.down({ clickCount: 2 });
  await mouse.up({ clickCount: 2 });
}

/**
 * Waits until the element holds `text`.
 * @param {import('playwright-core').Locator} element @param {string | RegExp} text
 */
export async function shows(element, text) {
  try {
    await element.filter({ hasText: text }).first().waitFor();
  } catch (cause) {
    throw new Error(`${element} does not show ${text}; the page reads:\n${await element.page().innerText('body')}`, {
      cause,
    });
  }
}
