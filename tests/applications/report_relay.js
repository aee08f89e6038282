import { once } from 'node:events';
import { createServer, request } from 'node:http';
import { pipeline } from 'node:stream';
import { text } from 'node:stream/consumers';
import { atEnd } from '../support/lifetime.js';

/** Stands at a gateway's advertise_url, and lets a test act at an exact point of a JobManager's reports. */
class ReportRelay {
  url = '';
  /** The gateway's own URL. */
  target = '';
  #trap;

  /**
   * Runs `act` at the next report that `matches`, and then drops the exchange.
   * @param {'before' | 'after'} when Whether the gateway gets that report first.
   * @param {(report: any, orders: any) => unknown} matches
   * @param {(report: any) => unknown} act
   */
  at(when, matches, act) {
    return new Promise((resolve) => (this.#trap = { when, matches, act, resolve }));
  }

  /** Runs `act` when an agent next asks for a file, and then drops the exchange. @param {() => unknown} act */
  atDownload(act) {
    return this.at('download', () => true, act);
  }

  async relay(incoming, outgoing) {
    const { method, headers, url } = incoming;
    if (url.startsWith('/files/') && (await this.#springs('download'))) return outgoing.destroy();
    if (!url.endsWith('/report')) {
      const onward = request(this.target + url, { method, headers });
      onward.on('response', (reply) => pipeline(reply, outgoing.writeHead(reply.statusCode, reply.headers), () => {}));
      return incoming.pipe(onward.on('error', () => outgoing.destroy()));
    }
    const body = await text(incoming);
    if (await this.#springs('before', JSON.parse(body))) return outgoing.destroy();
    const reply = await fetch(this.target + url, { method, body, headers: { authorization: headers.authorization } });
    const orders = await reply.text();
    if (await this.#springs('after', JSON.parse(body), JSON.parse(orders))) return outgoing.destroy();
    outgoing.writeHead(reply.status).end(orders);
  }

  async #springs(when, report, orders) {
    const trap = this.#trap;
    if (trap?.when !== when || !trap.matches(report, orders)) return false;
    this.#trap = undefined;
    const outcome = (async () => trap.act(report))();
    trap.resolve(outcome);
    await outcome;
    return true;
  }
}

/** @param {import('../support/lifetime.js').Owner} owner */
export async function startReportRelay(owner) {
  const relay = new ReportRelay();
  const server = createServer((incoming, outgoing) => relay.relay(incoming, outgoing).catch(() => outgoing.destroy()));
  await once(server.listen(0, '127.0.0.1'), 'listening');
  atEnd(owner, () => server.close().closeAllConnections());
  relay.url = `http://127.0.0.1:${server.address().port}`;
  return relay;
}
