import assert from 'node:assert/strict';
import { setTimeout as pause } from 'node:timers/promises';
import { until } from '../support/lifetime.js';

const SMALL = { cpus: 0.02 };
const LANES = 3;
const MOST_PER_LANE = 3;
// The other writes start no worker, since Mesos takes about a second of CPU for each.
const SHARE_THAT_LAUNCHES = 0.35;

/** Clients that write without end, each to pools of its own, and what the replies have promised them. */
export class Writer {
  /** @type {Map<string, number>} The count of each pool that must exist. */
  counts = new Map();
  acknowledged = 0;
  repeated = 0;
  /** The pools and workers that were told to shrink or go since the last pause. */
  #shrunk = new Set();
  #names = 0;
  #isPaused = true;
  #lanes = Array.from({ length: LANES }, (_, number) => ({ grown: `grown-${number}`, pools: [], workers: [] }));
  #writing = Promise.resolve();
  #failure;

  /** @param {any} client @param {import('../support/processes.js').Starts} starts @param {() => number} random */
  constructor(client, starts, random) {
    this.client = client;
    this.starts = starts;
    this.random = random;
  }

  /** Nothing ever touches `steady`. */
  async prepare() {
    await this.#create('steady', 3);
    for (const { grown } of this.#lanes) await this.#create(grown, 0);
  }

  resume() {
    this.#isPaused = false;
    const run = async (lane) => {
      while (!this.#isPaused) {
        await this.#writeOnce(lane);
        await pause(this.random() * 200);
      }
    };
    this.#writing = Promise.all(this.#lanes.map((lane) => run(lane).catch((failure) => (this.#failure ??= failure))));
  }

  /** Waits for the requests under way. @returns {Promise<Set<string>>} What may have lost workers. */
  async pause() {
    this.#isPaused = true;
    await this.#writing;
    assert.ifError(this.#failure);
    const shrunk = this.#shrunk;
    this.#shrunk = new Set();
    return shrunk;
  }

  /** Waits for so many more. @param {number} count */
  async acknowledges(count) {
    const goal = this.acknowledged + count;
    await until(`${count} more acknowledged writes`, () => this.#failure || this.acknowledged >= goal, 180);
    assert.ifError(this.#failure);
  }

  #writeOnce(lane) {
    const pick = (items) => items[Math.floor(this.random() * items.length)];
    const takeOne = (items) => items.splice(items.indexOf(pick(items)), 1)[0];
    const newName = (items, prefix) => items[items.push(`${prefix}${++this.#names}`) - 1];
    const mayLaunch = this.random() < SHARE_THAT_LAUNCHES;
    const choices = [
      lane.pools.length < MOST_PER_LANE && (() => this.#create(newName(lane.pools, 'p'), mayLaunch ? 1 : 0)),
      lane.pools.length > 0 && (() => this.#scale(pick(lane.pools), mayLaunch ? pick([1, 2]) : 0)),
      lane.pools.length > 1 && (() => this.#delete(takeOne(lane.pools))),
      mayLaunch && lane.workers.length < MOST_PER_LANE && (() => this.#addWorker(lane.grown, newName(lane.workers, 'w'))),
      lane.workers.length > 1 && (() => this.#stopWorker(lane.grown, takeOne(lane.workers))),
    ];
    return pick(choices.filter(Boolean))();
  }

  /** `ifRepeated` are the statuses that only an earlier attempt of the same request can explain. */
  async #send(method, path, body, status, ifRepeated = []) {
    const reply = await this.client.request(method, path, body);
    const isExpected = reply.status === status || (reply.mayRepeat && ifRepeated.includes(reply.status));
    assert.ok(isExpected, `${method} ${path} gave ${reply.status}: ${JSON.stringify(reply.body)}`);
    ++this.acknowledged;
    if (reply.mayRepeat) ++this.repeated;
    return reply.body;
  }

  async #create(id, count) {
    await this.#send('POST', '/v1/pools', this.starts.pool(id, { ...SMALL, count }), 201, [200]);
    this.counts.set(id, count);
  }

  async #scale(id, count) {
    if (count < this.counts.get(id)) this.#shrunk.add(id);
    await this.#send('PATCH', `/v1/pools/${id}`, { count }, 200);
    this.counts.set(id, count);
  }

  async #delete(id) {
    this.#shrunk.add(id);
    await this.#send('DELETE', `/v1/pools/${id}`, undefined, 200, [404]);
    this.counts.delete(id);
  }

  async #addWorker(pool, id) {
    // A 409 is for a worker whose first launch was never sent, and which has been replaced.
    await this.#send('POST', `/v1/pools/${pool}/workers`, { id }, 201, [200, 409]);
    this.counts.set(pool, this.counts.get(pool) + 1);
  }

  async #stopWorker(pool, id) {
    this.#shrunk.add(id);
    const { state } = await this.#send('DELETE', `/v1/workers/${id}`, undefined, 200);
    // A lost one has a replacement under another name, which stays.
    if (state !== 'lost') this.counts.set(pool, this.counts.get(pool) - 1);
  }
}
