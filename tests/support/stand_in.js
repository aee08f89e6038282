import { createHmac } from 'node:crypto';
import { readFileSync } from 'node:fs';

/**
 * The Authorization header of an application's JobManager, for a test that plays one.
 * @param {import('./gateway.js').Gateway} gateway @param {string} workerId
 */
export function asJobManager(gateway, workerId) {
  const digest = createHmac('sha256', readFileSync(`${gateway.dataDir}/files.key`)).update(`jobmanager ${workerId}`).digest('hex');
  return { authorization: `Bearer ${workerId}:${digest}` };
}
