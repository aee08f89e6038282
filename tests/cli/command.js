import { spawnSync } from 'node:child_process';
import { BINARY } from '../support/gateway.js';

/**
 * Runs offergate to its end.
 * @param {string[]} args
 * @param {Record<string, string>} [env]
 */
export function offergate(args, env = {}) {
  return spawnSync(BINARY, args, { encoding: 'utf8', env: { ...process.env, ...env }, timeout: 60_000 });
}

/**
 * One text in the ways that editors save it.
 * @param {string} text
 */
export const asPeopleSaveIt = (text) => [`\uFEFF${text}`, text.replaceAll('\n', '\r\n'), text.replaceAll('\n', '\r'), text.trimEnd(), `\n${text}\n\n`];

/** @param {string} text */
export const asUtf16 = (text) => Buffer.from(`\uFEFF${text}`, 'utf16le');
