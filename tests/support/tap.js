import assert from 'node:assert/strict';
import { once } from 'node:events';
import { connect, createServer } from 'node:net';
import { atEnd } from './lifetime.js';

/** A relay between a gateway and its master that records what the gateway sends. */
class Tap {
  /** HOST:PORT of the relay, for the gateway's `master`. */
  address = '';
  /** @type {{text: string}[]} One for each connection. */
  #transcripts = [];
  /** @type {Map<string, {offered: number, answered?: number}>} By offer id. */
  #offers = new Map();
  /** @type {import('node:net').Socket[]} */
  #sockets = [];

  /** @param {string} target HOST:PORT of the master. While it is empty, connections are reset. */
  constructor(target) {
    this.target = target;
  }

  /** @param {import('node:net').Socket} client */
  relay(client) {
    if (!this.target) return client.resetAndDestroy();
    const [host, port] = this.target.split(':');
    const master = connect({ host, port: Number(port), noDelay: true });
    this.#sockets.push(client, master);
    const transcript = { text: '' };
    this.#transcripts.push(transcript);
    client.on('data', (bytes) => {
      transcript.text += bytes;
      for (const [id, offer] of this.#offers) {
        if (bytes.includes(`"${id}"`)) offer.answered ??= Date.now();
      }
    });
    master.on('data', (bytes) => {
      for (const [, id] of String(bytes).matchAll(/"([\w-]+-O\d+)"/g)) {
        if (!this.#offers.has(id)) this.#offers.set(id, { offered: Date.now() });
      }
    });
    client.on('error', () => master.destroy()).pipe(master);
    master.on('error', () => client.destroy()).pipe(client);
  }

  /** Takes the master away, until `target` is set again. */
  cut() {
    this.target = '';
    for (const socket of this.#sockets.splice(0)) socket.destroy();
  }

  get sent() {
    return this.#transcripts.map(({ text }) => text).join('\n');
  }

  /** The milliseconds for which each offer was held, or has been so far. There must have been one. */
  holds() {
    assert.ok(this.#offers.size > 0, 'no offer has passed');
    return [...this.#offers.values()].map(({ offered, answered = Date.now() }) => answered - offered);
  }

  /** @param {string} type Such as REVIVE. */
  count(type) {
    return this.sent.split(`"type":"${type}"`).length - 1;
  }
}

/** @param {import('./lifetime.js').Owner} owner */
export async function startTap(owner, target = '') {
  const tap = new Tap(target);
  const server = createServer({ noDelay: true }, (client) => tap.relay(client));
  await once(server.listen(0, '127.0.0.1'), 'listening');
  atEnd(owner, () => server.close());
  tap.address = `127.0.0.1:${server.address().port}`;
  return tap;
}
