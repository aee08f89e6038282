// Chooses benchmarks, and gives each a cluster, a client and a lifetime.
import { Agent, request } from 'node:http';
import { setTimeout as pause } from 'node:timers/promises';
import { startGateway, startLocalMaster } from '../support/gateway.js';
import { dataDirWithKnownKey } from '../support/stand_in.js';

/** @typedef {import('../support/lifetime.js').Owner} Owner */
/** @typedef {import('../support/gateway.js').Gateway} Gateway */
/** @typedef {{status: number | string, ms: number}} Answer Without a reply, `status` is the error's code. */

const SCALE = Number(process.env.BENCH_SCALE ?? 1);
if (!(SCALE > 0 && SCALE <= 1)) throw new Error('BENCH_SCALE must be above 0 and at most 1');

/** A full-size amount, shrunk by BENCH_SCALE. @param {number} amount */
export const scaled = (amount, least = 1) => Math.max(least, Math.round(amount * SCALE));

/** The benchmarks that the command line names, or else all. @template T @param {Record<string, T>} all @returns {[string, T][]} */
export function chosen(all) {
  const names = process.argv.length > 2 ? process.argv.slice(2) : Object.keys(all);
  const unknown = names.find((name) => !Object.hasOwn(all, name));
  if (unknown !== undefined) throw new Error(`${unknown} is not one of ${Object.keys(all).join(', ')}`);
  if (SCALE < 1) console.log(`At ${SCALE} of the full size; the targets are meant for the full size.`);
  return names.map((name) => [name, all[name]]);
}

/** Runs `work`, and then ends whatever it started. @template T @param {(owner: Owner) => Promise<T>} work */
export async function withOwner(work) {
  /** @type {(() => unknown)[]} */
  const endings = [];
  try {
    return await work({ after: (step) => endings.push(step) });
  } finally {
    for (const step of endings) await step();
  }
}

/** A separate master that starts no processes. @param {Owner} owner @param {number} agentCount */
export function startMaster(owner, agentCount) {
  const agents = Array.from({ length: agentCount }, (_, i) => ({
    hostname: `node-${i}.example.org`,
    resources: 'cpus:64;mem:262144;disk:1000000;gpus:8;ports:[31000-32000]',
    attributes: `gpu_model:M${i % 4};rack:r${i % 100}`,
  }));
  return startLocalMaster(owner, { agents, args: ['--no-processes'] });
}

/**
 * A gateway on such a master. The master is OFFERGATE_BIN whatever `binary` is.
 * @param {Owner} owner @param {number} agentCount @param {string} [binary]
 * @param {{args?: string[], token?: string}} [options]
 */
export async function startCluster(owner, agentCount, binary, { args = [], token } = {}) {
  const master = await startMaster(owner, agentCount);
  const dataDir = dataDirWithKnownKey(owner);
  return startGateway(owner, { master: master.address, args: ['--log-level', 'info', ...args], binary, dataDir, token });
}

/** @param {string} id @param {number} count */
export const pool = (id, count) => ({ id, count, cpus: 2, gpus: 1, memory: '8g', ports: [{ name: 'http' }], command: { argv: ['true'] } });

/** @typedef {{url: string, options?: {token?: string}}} Caller */

/** The same gateway, called with another token. @param {Gateway} gateway @param {string} token @returns {Gateway} */
export const calledWith = (gateway, token) => Object.assign(Object.create(gateway), { options: { ...gateway.options, token } });

/** @param {Caller} caller @returns {Record<string, string>} */
export const headersOf = ({ options }) => (options?.token ? { authorization: `Bearer ${options.token}` } : {});

const sharedConnections = new Agent({ keepAlive: true, timeout: 1500 });

/**
 * Times a request. It parses no reply, since the client shares the gateway's cores.
 * @param {Caller} gateway @param {string} method @param {string} path @param {object} [body]
 * @param {import('node:http').RequestOptions} [options]
 * @returns {Promise<Answer>}
 */
export function send(gateway, method, path, body, options) {
  const text = JSON.stringify(body);
  const began = performance.now();
  return new Promise((resolve) => {
    const finish = (/** @type {Answer['status']} */ status) => resolve({ status, ms: performance.now() - began });
    const fail = (/** @type {NodeJS.ErrnoException} */ error) => finish(error.code ?? error.message);
    request(gateway.url + path, { agent: sharedConnections, method, headers: headersOf(gateway), ...options }, (response) => {
      response.resume().on('end', () => finish(Number(response.statusCode))).on('error', fail);
    }).on('error', fail).end(text);
  });
}

/** @param {Answer} answer */
export const succeeded = ({ status }) => Number(status) < 300;

/** The milliseconds of a GET, or with a body of a POST, that must succeed. @param {Gateway} gateway @param {string} path @param {object} [body] */
export async function timed(gateway, path, body) {
  const answer = await send(gateway, body ? 'POST' : 'GET', path, body);
  if (!succeeded(answer)) throw new Error(`${path} gave ${answer.status}`);
  return answer.ms;
}

/** Works through `items` with 128 in flight. @template T @param {T[]} items @param {(item: T) => Promise<unknown>} work */
export async function inParallel(items, work) {
  const remaining = items.values();
  const drain = async () => {
    for (const item of remaining) await work(item);
  };
  await Promise.all(Array.from({ length: 128 }, drain));
}

/**
 * Polls at a steady pace, so that the wait can be timed, and returns the last reply. A failed request ends it.
 * @param {Gateway} gateway @param {string} path @param {string} what @param {(reply: any) => boolean} isDone
 */
export async function pollUntil(gateway, path, what, isDone, intervalMs = 20) {
  const deadline = Date.now() + 600_000;
  for (;;) {
    const reply = await gateway.call('GET', path);
    if (isDone(reply)) return reply;
    if (Date.now() > deadline) throw new Error(`waited ten minutes for ${what}`);
    await pause(intervalMs);
  }
}

/** @param {Gateway} gateway @param {number} count */
export const allRunning = (gateway, count) =>
  pollUntil(gateway, '/v1/status', `${count} workers to run`, ({ workers }) => workers.running >= count, count > 10_000 ? 250 : 20);

/** @param {Gateway} gateway @param {number} count */
export const allInView = (gateway, count) =>
  pollUntil(gateway, '/v1/offers?limit=1', 'the offer view', ({ totals }) => totals.agents === count, 250);

/** From the first POST until all workers run. @param {Gateway} gateway @param {number} pools @param {number} workersInEach */
export async function launchesPerSecond(gateway, pools, workersInEach) {
  const specs = Array.from({ length: pools }, (_, i) => pool(`pool-${i}`, workersInEach));
  const began = performance.now();
  await inParallel(specs, (spec) => timed(gateway, '/v1/pools', spec));
  await allRunning(gateway, pools * workersInEach);
  return (pools * workersInEach) / ((performance.now() - began) / 1000);
}
