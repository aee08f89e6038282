import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { temporaryFolder } from './lifetime.js';

/** A health check that passes for a worker only once the test has let it. */
export class Gates {
  /** @param {import('./lifetime.js').Owner} owner */
  constructor(owner) {
    this.folder = temporaryFolder(owner);
    this.check = { argv: ['sh', '-c', 'test -e "$0/$OFFERGATE_WORKER_ID"', this.folder], interval: '200ms', grace: '10m' };
  }

  /** @param {{id: string}[]} workers */
  open(workers) {
    for (const { id } of workers) writeFileSync(join(this.folder, id), '');
  }
}
