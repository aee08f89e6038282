import { allInView, allRunning, inParallel, pollUntil, pool, scaled, send, startCluster, succeeded, timed } from './harness.js';

/** @typedef {import('../support/gateway.js').Gateway} Gateway */

/** A gateway with 10,000 agents and 50,000 running workers, which leave 30,000 GPUs free. */
export class BusyGateway {
  /** One for each polling driver. */
  driverPools = Array.from({ length: scaled(1000) }, (_, i) => pool(`driver-${i}`, 10));
  #standingPools = [...this.driverPools, ...Array.from({ length: scaled(400) }, (_, i) => pool(`standing-${i}`, 100))];
  #standingWorkers = this.#standingPools.reduce((sum, { count }) => sum + count, 0);
  /** @type {string[]} */
  #addedPools = [];

  /** @param {Gateway} gateway */
  constructor(gateway) {
    this.gateway = gateway;
  }

  /** @param {import('../support/lifetime.js').Owner} owner @param {{args?: string[], token?: string}} [options] */
  static async start(owner, options) {
    const agents = scaled(10_000, 20);
    const busy = new BusyGateway(await startCluster(owner, agents, undefined, options));
    await allInView(busy.gateway, agents);
    await inParallel(busy.#standingPools, (spec) => timed(busy.gateway, '/v1/pools', spec));
    await allRunning(busy.gateway, busy.#standingWorkers);
    return busy;
  }

  /** Asks for a pool that lasts until `removeAddedPools`. @param {{id: string} & Record<string, unknown>} spec */
  async tryToAdd(spec) {
    const answer = await send(this.gateway, 'POST', '/v1/pools', spec, { signal: AbortSignal.timeout(60_000) });
    if (typeof answer.status === 'string') throw new Error(`the POST of ${spec.id} got no answer: ${answer.status}`);
    if (succeeded(answer)) this.#addedPools.push(spec.id);
    return answer;
  }

  /** The same for a pool that must be accepted. @param {{id: string} & Record<string, unknown>} spec */
  async add(spec) {
    const answer = await this.tryToAdd(spec);
    if (!succeeded(answer)) throw new Error(`the POST of ${spec.id} gave ${answer.status}`);
    return answer;
  }

  /** Waits until `count` workers run besides the standing ones. @param {number} count */
  addedWorkersRunning(count) {
    return allRunning(this.gateway, this.#standingWorkers + count);
  }

  /** @param {number} others How many pools of one worker may be there besides. */
  async removeAddedPools(others = 0) {
    await inParallel(this.#addedPools.splice(0), (id) => this.gateway.call('DELETE', `/v1/pools/${id}`));
    const isNear = (/** @type {number} */ count, /** @type {number} */ wanted) => count >= wanted && count <= wanted + others;
    const isRestored = (/** @type {any} */ { pools, workers }) =>
      isNear(pools, this.#standingPools.length) && isNear(workers.running, this.#standingWorkers) && isNear(workers.stopping, 0);
    await pollUntil(this.gateway, '/v1/status', 'only the standing pools to remain', isRestored);
  }

  /** Names `count` hosts that run a worker. @param {number} count */
  async occupiedHosts(count) {
    /** @type {Set<string>} */
    const hosts = new Set();
    for (let after = ''; hosts.size < count; ) {
      if (after === undefined) throw new Error(`only ${hosts.size} hosts run a worker, not ${count}`);
      const page = await this.gateway.call('GET', `/v1/workers?${new URLSearchParams({ state: 'running', after })}`);
      for (const { hostname } of page.workers) hosts.add(hostname);
      after = page.next;
    }
    return [...hosts].slice(0, count);
  }
}
