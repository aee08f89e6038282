import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { ROOT } from './gateway.js';

// The small inputs in tests/data/cases, each of which stands for a kind of mistake.

/** @param {string} name */
export const casePath = (name) => join(ROOT, 'tests/data/cases', name);
/** @param {string} name */
export const caseText = (name) => readFileSync(casePath(name), 'utf8');
/** @param {string} name */
export const caseJson = (name) => JSON.parse(caseText(name));
