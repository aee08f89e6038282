import assert from 'node:assert/strict';
import { existsSync, mkdirSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';

/** @typedef {{number: number, tally: number, label: string, parallelism: number, transaction: string}} Entry */

/** Gives `otherwise` for what the job has not written yet, or has just renamed. */
function unlessGone(read, otherwise) {
  try {
    return read();
  } catch (error) {
    if (error.code !== 'ENOENT') throw error;
    return otherwise;
  }
}

const namesIn = (folder) => unlessGone(() => readdirSync(folder), []).sort();
const linesOf = (file) => unlessGone(() => readFileSync(file, 'utf8'), '').split('\n').filter(Boolean);

/** @returns {Entry[]} */
function entriesOf(folder, transaction) {
  const parse = ([number, tally, label, parallelism]) => ({ number: Number(number), tally: Number(tally), label, parallelism: Number(parallelism), transaction });
  return linesOf(join(folder, transaction)).map((line) => parse(line.split(' ')));
}

/** The folder of java/LedgerJob.java: what the job has committed, and the files that steer it. */
export class Ledger {
  /** @type {Map<string, Entry[]>} A committed transaction never changes. */
  #committed = new Map();

  /** @param {string} folder */
  constructor(folder) {
    this.folder = folder;
    mkdirSync(folder, { recursive: true });
  }

  /** By number. @returns {Entry[]} */
  entries() {
    const folder = join(this.folder, 'committed');
    for (const name of namesIn(folder)) {
      if (!this.#committed.has(name)) this.#committed.set(name, entriesOf(folder, name));
    }
    return [...this.#committed.values()].flat().sort((a, b) => a.number - b.number);
  }

  /** How many checkpoints have committed output. */
  commits() {
    return new Set(namesIn(join(this.folder, 'committed')).map((name) => name.replace(/-\d+$/, ''))).size;
  }

  /** How often the program's main has begun. */
  starts() {
    return namesIn(join(this.folder, 'starts')).length;
  }

  /** What the job has noted. @param {'opened' | 'held' | 'snapshot'} kind @returns {{start: number, value: string}[]} */
  notes(kind) {
    const notes = linesOf(join(this.folder, 'notes')).map((line) => line.split(' '));
    return notes.filter((note) => note[1] === kind).map(([start, , value]) => ({ start: Number(start), value }));
  }

  /** How often the job's tasks have started, for any reason. */
  attempts() {
    return new Set(this.notes('opened').map(({ value }) => value)).size;
  }

  /** @param {string} name @param {unknown} [content] */
  cue(name, content = '') {
    writeFileSync(join(this.folder, name), String(content));
  }

  /** @param {string} name */
  isCued(name) {
    return existsSync(join(this.folder, name));
  }

  /** @param {string[]} names */
  clear(...names) {
    for (const name of names) rmSync(join(this.folder, name), { force: true });
  }

  /**
   * Throws unless each record is there once with the right tally. It may run at any moment: a record behind the
   * newest committed one was prepared by the same checkpoint or an earlier one, so it is committed or still open.
   */
  audit() {
    const newest = this.entries().at(-1)?.number ?? -1;
    const open = this.#uncommitted('open');
    const entries = this.entries();

    const repeated = entries.filter(({ number }, index) => number === entries[index - 1]?.number);
    if (repeated.length > 0) {
      const copies = entries.filter(({ number }) => number === repeated[0].number).map(({ transaction }) => transaction);
      assert.fail(`${repeated.length} records were committed again; record ${repeated[0].number} is in ${copies.join(' and ')}`);
    }

    const wrong = entries.find(({ number, tally }) => number !== tally);
    if (wrong) assert.fail(`the keyed state is wrong: record ${wrong.number} has the tally ${wrong.tally}, in ${wrong.transaction}`);

    const present = new Set([...entries, ...open].map(({ number }) => number));
    const lost = Array.from({ length: newest + 1 }, (_, number) => number).filter((number) => !present.has(number));
    if (lost.length > 0) {
      const aborted = this.#uncommitted('aborted').findLast(({ number }) => number === lost[0]);
      assert.fail(`${lost.length} records from ${lost[0]} to ${lost.at(-1)} are lost${aborted ? `; the first was in ${aborted.transaction}` : ''}`);
    }
  }

  /** For a job that has stopped with a savepoint, which leaves no transaction open. */
  auditAtRest() {
    this.audit();
    const entries = this.entries();
    assert.ok(entries.length > 0, 'nothing was committed');
    assert.equal(entries.length, entries.at(-1).number + 1, 'some records were left in open transactions');
  }

  /** @param {'open' | 'aborted'} fate */
  #uncommitted(fate) {
    const producers = namesIn(join(this.folder, fate)).map((name) => join(fate, name));
    return producers.flatMap((producer) => namesIn(join(this.folder, producer)).flatMap((name) => entriesOf(this.folder, join(producer, name))));
  }
}
