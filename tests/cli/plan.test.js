import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import test from 'node:test';
import { ROOT } from '../support/gateway.js';
import { temporaryFile } from '../support/lifetime.js';
import { asPeopleSaveIt, offergate } from './command.js';

// One agent, offered to role flink, with 2 GPUs and with 2.5 reserved and 4 unreserved CPUs.
const EVENT = readFileSync(join(ROOT, 'tests/data/captures/lifecycle.jsonl'), 'utf8')
  .trim().split('\n').map((line) => JSON.parse(line).event).find((event) => event?.type === 'OFFERS');
const POOL = { id: 'train', cpus: 3, gpus: 1, memory: '1g', command: { argv: ['true'] } };

/** @param {import('node:test').TestContext} t @param {unknown} offers @param {unknown} pools */
const plan = (t, offers, pools) => offergate(['plan', '--offers', temporaryFile(t, 'offers.json', offers), '--pools', temporaryFile(t, 'pools.json', pools)]);

test('plan cuts a launch from a list of offers or a whole event, reserved parts first', (t) => {
  for (const offers of [EVENT, EVENT.offers.offers]) {
    const result = plan(t, offers, [POOL]);
    assert.equal(result.status, 0, result.stderr);
    const { placements, waiting } = JSON.parse(result.stdout);
    assert.deepEqual(waiting, []);
    assert.deepEqual(placements.map((/** @type {any} */ placed) => [placed.pool, placed.hostname]), [['train', 'gpu-1.example']]);
    const cpus = placements[0].resources.filter((/** @type {any} */ piece) => piece.name === 'cpus');
    assert.deepEqual(cpus.map((/** @type {any} */ piece) => [piece.scalar.value, piece.reservations?.[0].role, piece.allocation_info.role]),
      [[2.5, 'flink', 'flink'], [0.5, undefined, 'flink']]);
  }
});

test('plan exits with 3 and says why when something waits', (t) => {
  const result = plan(t, EVENT, [{ ...POOL, id: 'big', gpus: 8 }, { ...POOL, gpus: 0 }]);
  assert.equal(result.status, 3);
  const { placements, waiting } = JSON.parse(result.stdout);
  assert.equal(placements.length, 1);
  assert.deepEqual([waiting[0].pool, waiting[0].count, waiting[0].reasons[0].reason], ['big', 1, 'gpus']);
  assert.match(waiting[0].reasons[0].message, /needs 8 GPUs.*2.*gpu-1\.example/);
});

test('plan exits with 2 on bad input, naming the file and the field', (t) => {
  /** @type {[unknown, unknown, RegExp][]} */
  const cases = [
    [EVENT, [POOL, { ...POOL, id: 'half', gpus: 0.5 }], /pools\.json: \[1\]\.gpus: /],
    [EVENT, [POOL, POOL], /appears twice/],
    [EVENT, '[{', /pools\.json: not valid JSON/],
    [[{ id: 1 }], [POOL], /offers\.json: not a list of Mesos offers/],
  ];
  for (const [offers, pools, expected] of cases) {
    const result = plan(t, offers, pools);
    assert.match(result.stderr, expected);
    assert.deepEqual([result.status, result.stdout], [2, '']);
  }
});

test('plan gives the same placements however the files were saved', (t) => {
  const placements = (/** @type {unknown} */ offers, /** @type {unknown} */ pools) => JSON.parse(plan(t, offers, pools).stdout).placements;
  const pools = asPeopleSaveIt(`${JSON.stringify([POOL], null, 2)}\n`);
  for (const [i, offers] of asPeopleSaveIt(`${JSON.stringify(EVENT, null, 2)}\n`).entries()) {
    assert.deepEqual(placements(offers, pools[i]), placements(EVENT, [POOL]));
  }
});
