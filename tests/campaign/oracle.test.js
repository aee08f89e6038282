// The campaign is only as good as what its oracle can see.
import assert from 'node:assert/strict';
import { appendFileSync, mkdirSync, rmSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import test from 'node:test';
import { ForeignFiles } from '../support/foreign_files.js';
import { Ledger } from '../support/ledger.js';
import { temporaryFolder } from '../support/lifetime.js';

/** @param {Record<string, (number | [number, number])[]>} files Each has numbers, or pairs of a number and its tally. */
function ledgerOf(t, files) {
  const folder = temporaryFolder(t);
  for (const [name, records] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, name)), { recursive: true });
    writeFileSync(join(folder, name), records.map((record) => `${record[0] ?? record} ${record[1] ?? record} one 1\n`).join(''));
  }
  return new Ledger(folder);
}

test('a record that is committed twice is seen', (t) => {
  assert.throws(() => ledgerOf(t, { 'committed/a': [0, 1], 'committed/b': [1, 2] }).audit(), /record 1 is in a and b/);
});

test('a tally that has lost its state is seen', (t) => {
  assert.throws(() => ledgerOf(t, { 'committed/a': [0, [1, 0]] }).audit(), /record 1 has the tally 0/);
});

test('records of an aborted transaction are missed, also the first ones', (t) => {
  assert.throws(() => ledgerOf(t, { 'committed/a': [2], 'aborted/p/b': [0, 1] }).audit(), /2 records from 0 to 1 are lost; the first was in aborted\/p\/b/);
});

test('a record may wait in an open transaction only while the job runs', (t) => {
  const ledger = ledgerOf(t, { 'committed/a': [0, 2], 'open/p/b': [1] });
  ledger.audit();
  assert.throws(() => ledger.auditAtRest(), /left in open transactions/);
});

test('a foreign file that is changed or deleted is seen', (t) => {
  const [folder, foreign] = [temporaryFolder(t), new ForeignFiles()];
  foreign.plant(folder, 'a/one', 'two');
  foreign.audit();
  appendFileSync(join(folder, 'a/one'), 'more');
  rmSync(join(folder, 'two'));
  assert.throws(() => foreign.audit(), /one was changed; .*two was deleted/);
});
