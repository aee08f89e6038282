import assert from 'node:assert/strict';
import { lstatSync, mkdirSync, readdirSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';

/** A write, a replacement and a deletion each change it. @param {string} path */
function fingerprint(path) {
  const stats = lstatSync(path, { bigint: true, throwIfNoEntry: false });
  return stats && `${stats.ino} ${stats.size} ${stats.mtimeNs}`;
}

/** Files that are not the gateway's to change or delete. */
export class ForeignFiles {
  /** @type {Map<string, string | undefined>} */
  #known = new Map();

  /** @param {string} folder @param {string[]} names */
  plant(folder, ...names) {
    for (const path of names.map((name) => join(folder, name))) {
      mkdirSync(dirname(path), { recursive: true });
      writeFileSync(path, 'this belongs to somebody else\n');
      this.watch(path);
    }
  }

  /** A file, a link, or all that is in a folder now. @param {string} path */
  watch(path) {
    if (!lstatSync(path).isDirectory()) this.#known.set(path, fingerprint(path));
    else for (const name of readdirSync(path)) this.watch(join(path, name));
  }

  audit() {
    const touched = [...this.#known].filter(([path, before]) => fingerprint(path) !== before);
    const fates = touched.map(([path]) => `${path} was ${fingerprint(path) ? 'changed' : 'deleted'}`);
    if (fates.length > 0) assert.fail(`foreign files were touched: ${fates.slice(0, 5).join('; ')}`);
  }
}
