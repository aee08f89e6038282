import assert from 'node:assert/strict';
import { spawnSync } from 'node:child_process';
import { chmodSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { Child } from './child.js';
import { temporaryFile, temporaryFolder } from './lifetime.js';

/** @typedef {import('./lifetime.js').Owner} Owner */

const BYTES = 4 << 20;

/** The mount exists only in a namespace of its own, and goes with the last process there. @param {string} folder */
const mountThen = (folder, command) => ['unshare', '--map-root-user', '--mount', 'sh', '-c', `mount -t tmpfs -o size=${BYTES} small "$0" && ${command}`, folder];

const [unshare, ...trial] = mountThen(tmpdir(), 'true');

/** Pass it as a test's `skip`. */
export const WITHOUT_SMALL_DISK = spawnSync(unshare, trial).status !== 0 && 'this machine permits no tmpfs in a user namespace';

/** A file system that can be filled. */
class SmallDisk {
  /** @param {Owner} owner */
  constructor(owner) {
    this.owner = owner;
    this.folder = temporaryFolder(owner);
    this.holder = new Child(owner, mountThen(this.folder, 'echo mounted && exec sleep 3600'));
    this.ballast = join(`/proc/${this.holder.process.pid}/root`, this.folder, 'ballast');
  }

  /** The path of a script that runs `program` where it sees this disk at `folder`. @param {string} program */
  wrap(program) {
    const enter = `nsenter --target ${this.holder.process.pid} --user --mount --preserve-credentials`;
    const script = temporaryFile(this.owner, 'on-small-disk', `#!/bin/sh\nexec ${enter} '${program}' "$@"\n`);
    chmodSync(script, 0o755);
    return script;
  }

  fill() {
    assert.throws(() => writeFileSync(this.ballast, Buffer.alloc(BYTES + 1), { flag: 'a' }), { code: 'ENOSPC' });
  }

  makeRoom() {
    rmSync(this.ballast);
  }
}

/** @param {Owner} owner */
export async function mountSmallDisk(owner) {
  const disk = new SmallDisk(owner);
  await disk.holder.logged(/^mounted$/m);
  return disk;
}
