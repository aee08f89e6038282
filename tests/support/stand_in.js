import { createHmac } from 'node:crypto';
import { writeFileSync } from 'node:fs';
import { temporaryFolder } from './lifetime.js';

const KEY = 'the key of an earlier release';

/** A data folder for a gateway that `asJobManager` can call. @param {import('./lifetime.js').Owner} owner */
export function dataDirWithKnownKey(owner) {
  const folder = temporaryFolder(owner);
  writeFileSync(`${folder}/files.key`, KEY);
  return folder;
}

/** The Authorization header of an application's JobManager, for a test that plays one. @param {string} workerId */
export function asJobManager(workerId) {
  const digest = createHmac('sha256', KEY).update(`jobmanager ${workerId}`).digest('hex');
  return { authorization: `Bearer ${workerId}:${digest}` };
}
