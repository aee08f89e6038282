import assert from 'node:assert/strict';
import { once } from 'node:events';
import http from 'node:http';
import https from 'node:https';
import { text } from 'node:stream/consumers';
import { Gateway } from './gateway.js';
import { atEnd, until } from './lifetime.js';
import { checkExchange } from './openapi.js';

/** @typedef {import('./lifetime.js').Owner} Owner */
/** @typedef {import('./gateway.js').GatewayOptions & {ca?: string}} CheckedOptions `ca` is a certificate to trust. */

/** A gateway whose every reply is checked against api/openapi.yaml. */
export class CheckedGateway extends Gateway {
  /** @type {unknown[]} */
  #breaches = [];

  /** @param {Owner} owner @param {CheckedOptions} options */
  constructor(owner, options) {
    super(owner, options);
    this.ca = options.ca;
    // A throw would count as "not yet" inside `until`, so a breach fails the test at its end.
    atEnd(owner, () => assert.ifError(this.#breaches[0]));
  }

  /**
   * Unlike fetch, it can set Host and Origin, give a GET a body, and choose the client's address.
   * @param {string} method
   * @param {string} path
   * @param {unknown} [body] Text or bytes as they are, and anything else as JSON.
   * @param {Record<string, string | undefined>} [headers] An undefined one is left out.
   * @param {https.RequestOptions} [connection]
   * @returns {Promise<import('./openapi.js').Reply>}
   */
  async request(method, path, body, headers = {}, connection = {}) {
    const isRaw = typeof body === 'string' || Buffer.isBuffer(body);
    const payload = isRaw ? body : JSON.stringify(body);
    const all = {
      authorization: this.options.token && `Bearer ${this.options.token}`,
      'content-length': payload === undefined ? undefined : Buffer.byteLength(payload),
      ...headers,
    };
    const options = { method, path, ca: this.ca, agent: false, signal: AbortSignal.timeout(60_000), ...connection };
    options.headers = Object.fromEntries(Object.entries(all).filter(([, value]) => value !== undefined));
    const outgoing = (this.url.startsWith('https') ? https : http).request(this.url, options).end(payload);
    // A reset after the headers surfaces while the body is read.
    outgoing.on('error', () => {});
    const [incoming] = await once(outgoing, 'response');
    const reply = { status: incoming.statusCode, headers: new Headers(incoming.headers), body: await text(incoming) };
    try {
      if (method !== 'HEAD' && reply.headers.get('content-type') === 'application/json')
        reply.body = JSON.parse(reply.body);
      checkExchange(method, path, isRaw ? undefined : body, reply);
    } catch (breach) {
      this.#breaches.push(breach);
    }
    return reply;
  }

  /** @param {string} path */
  get(path) {
    return this.call('GET', path);
  }

  /** Waits until `check` holds for the body of a GET, and returns that body. @param {string} path */
  waitFor(path, /** @type {(body: any) => unknown} */ check, seconds = 60) {
    const attempt = async () => {
      const body = await this.get(path);
      assert.ok(check(body), JSON.stringify(body).slice(0, 4000));
      return body;
    };
    return until(`${check} at ${path}`, attempt, seconds);
  }

  /** Creates a pool and returns its workers once all run. @param {any} pool */
  async run(pool, seconds = 60) {
    const { id, count } = await this.call('POST', '/v1/pools', pool);
    return this.waitForWorkers(id, 'running', count, seconds);
  }

  /** Waits until exactly `count` of the pool's workers are ready, and returns them. @param {string} pool */
  async waitForReady(pool, count, seconds = 60) {
    const ready = ({ workers }) => workers.filter((worker) => worker.ready);
    return ready(await this.waitFor(`/v1/workers?pool=${pool}`, (page) => ready(page).length === count, seconds));
  }

  /** @returns {Promise<any[]>} The whole log, or the events of one type. */
  async events(type = '') {
    const { events } = await this.get('/v1/events?after=0&limit=10000');
    return events.filter((event) => event.type.startsWith(type));
  }

  /** @param {string} series A metric's name without its prefix, with any labels. */
  async metric(series) {
    const line = (await this.get('/metrics')).split('\n').find((known) => known.startsWith(`offergate_${series} `));
    return line && Number(line.split(' ').pop());
  }
}

/** @param {Owner} owner @param {CheckedOptions} [options] */
export const startChecked = (owner, options = {}) => new CheckedGateway(owner, options).start();

/**
 * Asserts an error's status, and that one of its messages matches.
 * @param {import('./openapi.js').Reply} reply @param {number} status @param {RegExp} pattern
 */
export function assertRefused(reply, status, pattern) {
  assert.equal(reply.status, status, JSON.stringify(reply.body).slice(0, 2000));
  assert.match(reply.body.errors.join('\n'), new RegExp(pattern, `${pattern.flags}m`));
}
