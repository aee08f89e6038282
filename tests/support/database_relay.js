import { EventEmitter, once } from 'node:events';
import { connect, createServer } from 'node:net';
import { atEnd } from './lifetime.js';

/** @typedef {string | {host: string, port: number}} Target The path of a Unix socket, or an address. */

/** The link between one gateway and PostgreSQL, or its master. */
class Relay extends EventEmitter {
  /** HOST:PORT, for a database URL. */
  address = '';
  /** @type {'whole' | 'reset' | 'silent'} */
  #state = 'whole';
  /** @type {Map<import('node:net').Socket, import('node:net').Socket>} The server's end, by the gateway's. */
  #connections = new Map();
  /** @type {(() => unknown)[]} What a silent link has kept back, oldest first. */
  #held = [];
  /** @type {{marker: string, share: number} | undefined} */
  #trap;

  /** @param {Target} socket The server's. */
  constructor(socket) {
    super();
    this.socket = socket;
  }

  /** @param {import('node:net').Socket} client */
  accept(client) {
    if (this.#state === 'reset') return client.resetAndDestroy();
    const server = connect(this.socket);
    this.#connections.set(client, server);
    client.on('data', (bytes) => this.#send(server, bytes));
    server.on('data', (bytes) => this.#pass(() => client.write(bytes)));
    client.on('error', () => {}).on('close', () => this.#pass(() => server.end()));
    server.on('error', () => {}).on('close', () => this.#pass(() => client.end()));
  }

  /** Resets every connection, and each new one. What was kept back is lost. */
  reset() {
    this.#state = 'reset';
    this.#held = [];
    for (const [client, server] of this.#connections) {
      // A socket that is closing cannot be reset.
      if (client.writable) client.resetAndDestroy();
      else client.destroy();
      server.destroy();
    }
    this.#connections.clear();
  }

  /** Passes nothing and closes nothing, so that neither end learns of the cut. */
  silence() {
    this.#state = 'silent';
  }

  /**
   * Falls silent within the first message that stores `text`, and resolves then.
   * @param {string} text @param {number} share How much of that message the server gets; with 1, only the reply is missing.
   */
  silenceAt(text, share) {
    this.#trap = { marker: Buffer.from(text).toString('hex'), share };
    return once(this, 'sprung', { signal: AbortSignal.timeout(60_000) });
  }

  /** What a silent link kept back arrives late, as it does when TCP sends it again. */
  restore() {
    this.#state = 'whole';
    for (const step of this.#held.splice(0)) step();
  }

  /** @param {() => unknown} step */
  #pass(step) {
    if (this.#state === 'silent') this.#held.push(step);
    else step();
  }

  /** @param {import('node:net').Socket} server @param {Buffer} bytes */
  #send(server, bytes) {
    if (this.#state !== 'whole' || !this.#trap || !bytes.includes(this.#trap.marker)) return this.#pass(() => server.write(bytes));
    const length = Math.floor(bytes.length * this.#trap.share);
    server.write(bytes.subarray(0, length));
    this.silence();
    this.#pass(() => server.write(bytes.subarray(length)));
    this.#trap = undefined;
    this.emit('sprung');
  }
}

/** @param {import('./lifetime.js').Owner} owner @param {Target} socket */
export async function startRelay(owner, socket) {
  const relay = new Relay(socket);
  const server = createServer({ noDelay: true }, (client) => relay.accept(client));
  await once(server.listen(0, '127.0.0.1'), 'listening');
  atEnd(owner, () => {
    server.close();
    relay.reset();
  });
  relay.address = `127.0.0.1:${server.address().port}`;
  return relay;
}
