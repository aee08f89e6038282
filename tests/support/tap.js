import { once } from 'node:events';
import { connect, createServer } from 'node:net';
import { atEnd } from './lifetime.js';

/** A relay between a gateway and its master that records what the gateway sends. */
class Tap {
  /** HOST:PORT of the relay, for the gateway's `master`. */
  address = '';
  /** @type {{text: string}[]} One for each connection. */
  #transcripts = [];

  /** @param {string} target HOST:PORT of the master. While it is empty, connections are reset. */
  constructor(target) {
    this.target = target;
  }

  /** @param {import('node:net').Socket} client */
  relay(client) {
    if (!this.target) return client.resetAndDestroy();
    const [host, port] = this.target.split(':');
    const master = connect({ host, port: Number(port), noDelay: true });
    const transcript = { text: '' };
    this.#transcripts.push(transcript);
    client.on('data', (bytes) => (transcript.text += bytes));
    client.on('error', () => master.destroy()).pipe(master);
    master.on('error', () => client.destroy()).pipe(client);
  }

  get sent() {
    return this.#transcripts.map(({ text }) => text).join('\n');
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
