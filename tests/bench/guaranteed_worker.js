// Starts a team's guaranteed worker again and again from a thread of its own, so that the benchmark's work delays none.
import { once } from 'node:events';
import { request } from 'node:http';
import { text } from 'node:stream/consumers';
import { setTimeout as pause } from 'node:timers/promises';
import { isMainThread, parentPort, Worker, workerData } from 'node:worker_threads';
import { headersOf, pool } from './harness.js';

/** @typedef {{url: string, token: string, borrowedHost?: string}} Orders With a host, the worker must pre-empt `BORROWER` there. */
/** @typedef {{began: number, ms: number}} Start */

export const BORROWER = 'borrower';
// Otherwise the gap that the gateway keeps between revives would be timed.
const LEAST_PAUSE_MS = 1100;
// A random part keeps the requests out of step with the master's rounds of offers.
const MOST_FURTHER_PAUSE_MS = 1000;
const POLL_MS = 10;
const GIVEN_UP_AFTER_MS = 60_000;

export class GuaranteedWorker {
  /** @type {Start[]} */
  #starts = [];
  /** @type {unknown} */
  #failure;
  #thread;
  #exited;

  /** @param {Orders} orders */
  constructor(orders) {
    this.#thread = new Worker(new URL(import.meta.url), { workerData: orders });
    this.#thread.on('message', (start) => this.#starts.push(start)).on('error', (error) => (this.#failure = error));
    this.#exited = new Promise((resolve) => this.#thread.on('exit', resolve));
  }

  /** Each from the POST until it runs. It throws once a start has failed. */
  get starts() {
    if (this.#failure) throw this.#failure;
    return this.#starts;
  }

  /** Waits for `count` starts that begin from now on, and gives their times. @param {number} count */
  async next(count) {
    const now = Date.now();
    const later = () => this.starts.filter(({ began }) => began >= now);
    while (later().length < count) await pause(100);
    return later().map(({ ms }) => ms);
  }

  /** Lets the start that is under way end. */
  async stop() {
    this.#thread.postMessage('stop');
    await this.#exited;
  }
}

/** @param {Orders} orders @param {import('node:worker_threads').MessagePort} parent */
async function startUntilStopped({ url, token, borrowedHost }, parent) {
  /** @param {string} method @param {string} path @param {object} [body] @returns {Promise<any>} */
  async function call(method, path, body) {
    // A new connection each time, since the pauses are about as long as the gateway keeps an idle one.
    const options = { method, headers: headersOf({ url, options: { token } }), agent: false };
    const [response] = await once(request(url + path, options).end(JSON.stringify(body)), 'response');
    const reply = await text(response);
    if (response.statusCode >= 300) throw new Error(`${method} ${path} of the other team gave ${response.statusCode}: ${reply}`);
    return JSON.parse(reply);
  }
  /** @param {string} id */
  async function untilRunning(id) {
    const deadline = Date.now() + GIVEN_UP_AFTER_MS;
    while ((await call('GET', `/v1/workers?state=running&pool=${id}`)).workers.length === 0) {
      if (Date.now() > deadline) throw new Error(`${id} still waits: ${JSON.stringify((await call('GET', `/v1/pools/${id}`)).status.reasons)}`);
      await pause(POLL_MS);
    }
  }

  let stopped = false;
  parent.once('message', () => (stopped = true)).unref();
  const spec = { ...pool('guaranteed', 1), ...(borrowedHost && { placement: { constraints: [['@hostname', 'IS', borrowedHost]] } }) };
  for (;;) {
    if (borrowedHost) await untilRunning(BORROWER);
    await pause(LEAST_PAUSE_MS + Math.random() * MOST_FURTHER_PAUSE_MS);
    if (stopped) return;
    const began = Date.now();
    await call('POST', '/v1/pools', spec);
    await untilRunning(spec.id);
    parent.postMessage({ began, ms: Date.now() - began });
    await call('DELETE', `/v1/pools/${spec.id}`);
  }
}

if (!isMainThread && parentPort) await startUntilStopped(workerData, parentPort);
