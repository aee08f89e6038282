import assert from 'node:assert/strict';
import { readdirSync, readFileSync, readlinkSync } from 'node:fs';
import { temporaryFile, until } from './lifetime.js';
import { idsOf, scripts } from './pools.js';

/** The live processes whose working folder is beneath `folder`, as those of a sandbox are. @param {string} folder */
export function processesUnder(folder) {
  return readdirSync('/proc')
    .filter((name) => /^\d+$/.test(name))
    .flatMap((name) => {
      try {
        if (!readlinkSync(`/proc/${name}/cwd`).startsWith(`${folder}/`)) return [];
        return [{ pid: Number(name), argv: readFileSync(`/proc/${name}/cmdline`, 'utf8').split('\0') }];
      } catch {
        return []; // It has ended, or is another user's.
      }
    });
}

/** @param {number} pid */
function isAlive(pid) {
  try {
    // A zombie has no working folder.
    return Boolean(readlinkSync(`/proc/${pid}/cwd`));
  } catch {
    return false;
  }
}

/** What really ran, as the workers themselves report it. The gateway's own account may differ. */
export class Starts {
  /** @param {import('./lifetime.js').Owner} owner */
  constructor(owner) {
    this.file = temporaryFile(owner, 'starts', '');
  }

  /** A pool whose workers report their start and then run `rest`. @param {string} id */
  pool(id, fields = {}, rest = 'exec sleep 900') {
    return scripts(id, `echo "$OFFERGATE_POOL $OFFERGATE_WORKER_ID $$" >>"$1"; ${rest}`, fields, [this.file]);
  }

  /** One for each start, oldest first. */
  all() {
    const lines = readFileSync(this.file, 'utf8').split('\n').filter(Boolean);
    return lines.map((line) => line.split(' ')).map(([pool, id, pid]) => ({ pool, id, pid: Number(pid) }));
  }

  alive() {
    return this.all().filter(({ pid }) => isAlive(pid));
  }

  /** Waits until the live processes are exactly those of `workers`. @param {{id: string}[]} workers */
  waitForExactly(workers, seconds = 60) {
    const check = () => {
      assert.deepEqual(idsOf(this.alive()), idsOf(workers));
      return true;
    };
    return until(`${workers.length} live processes`, check, seconds);
  }
}
