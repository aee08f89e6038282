import assert from 'node:assert/strict';
import { resolve } from 'node:path';
import { fileURLToPath } from 'node:url';
import { Child } from './child.js';
import { temporaryFile, temporaryFolder, until } from './lifetime.js';

export const ROOT = fileURLToPath(new URL('../..', import.meta.url));
export const BINARY = resolve(process.env.OFFERGATE_BIN ?? `${ROOT}/build/offergate`);

/** @typedef {import('./lifetime.js').Owner} Owner */
/** @typedef {{hostname: string, resources: string, attributes?: string}} Agent */

/**
 * @typedef {object} GatewayOptions
 * @property {Agent[]} [agents] For the built-in master in the gateway's process.
 * @property {string} [master] A separate master.
 * @property {string[]} [args]
 * @property {Record<string, string>} [env]
 * @property {string} [binary]
 * @property {string} [cwd]
 * @property {string} [dataDir]
 * @property {string} [token] Sent with every request.
 * @property {boolean} [ready] Whether to wait for the subscription; the default is to.
 */

/** @param {Owner} owner @param {Agent[] | undefined} agents */
const agentsFlag = (owner, agents) => (agents ? ['--agents', temporaryFile(owner, 'agents.json', agents)] : []);

// Tests cannot give each team a Unix user of its own.
const ONE_UNIX_USER = { OFFERGATE_ALLOW_SHARED_USERS: 'true' };

/** A running `offergate serve` and a client for it. */
export class Gateway {
  url = '';

  /** @param {Owner} owner @param {GatewayOptions} options */
  constructor(owner, options) {
    this.owner = owner;
    this.options = options;
    this.dataDir = options.dataDir ?? temporaryFolder(owner);
    this.args = ['--data-dir', this.dataDir, '--master', options.master ?? 'local'];
    this.args.push(...agentsFlag(owner, options.agents), ...(options.args ?? []));
  }

  /** Also starts it again after a stop, on the same port and data folder. */
  async start({ ready = this.options.ready ?? true } = {}) {
    const listen = `127.0.0.1:${this.url ? new URL(this.url).port : 0}`;
    const argv = [this.options.binary ?? BINARY, 'serve', '--listen', listen, ...this.args];
    this.child = new Child(this.owner, argv, { ...this.options, env: { ...ONE_UNIX_USER, ...this.options.env } });
    [, this.url] = await this.child.logged(/is listening on (https?:[^\s"]+)/);
    if (ready) await until('the gateway to be ready', async () => (await this.request('GET', '/readyz')).status === 200);
    return this;
  }

  /** @param {NodeJS.Signals} [signal] */
  stop(signal) {
    return this.child?.stop(signal);
  }

  /**
   * @param {string} method
   * @param {string} path
   * @param {unknown} [body] Text as it is, and anything else as JSON.
   * @param {Record<string, string>} [headers]
   * @returns {Promise<{status: number, headers: Headers, body: any}>}
   */
  async request(method, path, body, headers = {}) {
    const { token } = this.options;
    const response = await fetch(this.url + path, {
      method,
      headers: { ...(token && { authorization: `Bearer ${token}` }), ...headers },
      body: typeof body === 'string' ? body : JSON.stringify(body),
      signal: AbortSignal.timeout(60_000),
    });
    const isJson = method !== 'HEAD' && response.headers.get('content-type') === 'application/json';
    return { status: response.status, headers: response.headers, body: await (isJson ? response.json() : response.text()) };
  }

  /**
   * The body of a request that must succeed.
   * @param {string} method @param {string} path @param {unknown} [body]
   */
  async call(method, path, body) {
    const reply = await this.request(method, path, body);
    assert.ok(reply.status < 300, `${method} ${path} gave ${reply.status}: ${JSON.stringify(reply.body)}`);
    return reply.body;
  }

  /** @param {string} pool @param {string} state @returns {Promise<any[]>} */
  async workers(pool, state = '') {
    return (await this.call('GET', `/v1/workers?limit=10000&${new URLSearchParams({ pool, state })}`)).workers;
  }

  /**
   * Waits until exactly `count` of the pool's workers are in `state`, and returns them.
   * @param {string} pool @param {string} state @param {number} count
   */
  waitForWorkers(pool, state, count, seconds = 60) {
    const check = async () => {
      const all = await this.workers(pool);
      const matching = all.filter((worker) => worker.state === state);
      assert.equal(matching.length, count, all.slice(0, 20).map((w) => `${w.id} ${w.state} ${w.message}`).join('\n'));
      return matching;
    };
    return until(`${count} ${state} in pool ${pool}`, check, seconds);
  }
}

/** @param {Owner} owner @param {GatewayOptions} [options] */
export const startGateway = (owner, options = {}) => new Gateway(owner, options).start();

/**
 * Runs `offergate local-master`. Pass `address` to a gateway as its `master`.
 * @param {Owner} owner
 * @param {{agents?: Agent[], args?: string[], port?: number}} [options]
 */
export async function startLocalMaster(owner, { agents, args = [], port = 0 } = {}) {
  const dataDir = temporaryFolder(owner);
  const flags = ['--listen', `127.0.0.1:${port}`, '--data-dir', dataDir, ...agentsFlag(owner, agents), ...args];
  const child = new Child(owner, [BINARY, 'local-master', ...flags]);
  const [, address] = await child.logged(/is listening on http:\/\/(\S+)/);
  return { child, dataDir, address, url: `http://${address}` };
}
