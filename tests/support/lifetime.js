import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as pause } from 'node:timers/promises';

/** @typedef {{after: (step: () => unknown) => void}} Owner A test's context, or anything else that ends. */

/** @type {WeakMap<Owner, (() => unknown)[]>} */
const cleanUps = new WeakMap();

/**
 * Runs `step` when `owner` ends. The newest step runs first, so a server stops before its folder goes.
 * @param {Owner} owner
 * @param {() => unknown} step
 */
export function atEnd(owner, step) {
  if (!cleanUps.has(owner)) {
    /** @type {(() => unknown)[]} */
    const steps = [];
    cleanUps.set(owner, steps);
    owner.after(async () => {
      const failures = [];
      for (const next of steps.reverse()) {
        try {
          await next();
        } catch (failure) {
          failures.push(failure);
        }
      }
      if (failures.length > 0) throw failures[0];
    });
  }
  cleanUps.get(owner)?.push(step);
}

/** @param {Owner} owner */
export function temporaryFolder(owner) {
  const folder = mkdtempSync(join(tmpdir(), 'offergate-test-'));
  atEnd(owner, () => rmSync(folder, { recursive: true, force: true, maxRetries: 5 }));
  return folder;
}

/**
 * @param {Owner} owner
 * @param {string} name
 * @param {unknown} content Text or bytes as they are, and anything else as JSON.
 */
export function temporaryFile(owner, name, content) {
  const file = join(temporaryFolder(owner), name);
  writeFileSync(file, typeof content === 'string' || Buffer.isBuffer(content) ? content : JSON.stringify(content));
  return file;
}

/**
 * Polls until `check` gives something truthy, and returns that. A throw counts as "not yet".
 * @template T
 * @param {string} what
 * @param {() => T | Promise<T>} check
 * @returns {Promise<NonNullable<T>>}
 */
export async function until(what, check, seconds = 60) {
  const deadline = Date.now() + seconds * 1000;
  for (let delay = 10; ; delay = Math.min(delay * 1.5, 250)) {
    let cause;
    try {
      const result = await check();
      if (result) return result;
    } catch (error) {
      cause = error;
    }
    if (Date.now() > deadline) throw new Error(`waited ${seconds} s for ${what}`, { cause });
    await pause(delay);
  }
}
