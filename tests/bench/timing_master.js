import { EventEmitter, once } from 'node:events';
import { createServer } from 'node:http';
import { json } from 'node:stream/consumers';
import { atEnd } from '../support/lifetime.js';

const ACKNOWLEDGE_DELAY_MS = 200;

/** A master that offers on demand and notes when the ACCEPT arrives. */
export class TimingMaster {
  address = '';
  suppressed = true;
  #calls = new EventEmitter();
  #offers = 0;
  /** @type {import('node:http').ServerResponse | undefined} */
  #stream;

  /** @param {import('../support/lifetime.js').Owner} owner */
  static async start(owner) {
    const master = new TimingMaster();
    const server = createServer(async (request, response) => master.#answer(await json(request), response));
    await once(server.listen(0, '127.0.0.1'), 'listening');
    atEnd(owner, () => server.close().closeAllConnections());
    master.address = `127.0.0.1:${/** @type {import('node:net').AddressInfo} */ (server.address()).port}`;
    return master;
  }

  /** Offers a new agent that fits one worker. @returns {Promise<number>} When its ACCEPT arrived. */
  async offer() {
    const id = { value: `agent-${this.#offers++}` };
    const allocation_info = { role: '*' };
    const scalars = Object.entries({ cpus: 2, mem: 8192, gpus: 1 }).map(([name, value]) => ({ name, type: 'SCALAR', scalar: { value } }));
    const ports = { name: 'ports', type: 'RANGES', ranges: { range: [{ begin: 31000, end: 31009 }] } };
    const resources = [...scalars, ports].map((resource) => ({ ...resource, allocation_info }));
    this.#send({ type: 'OFFERS', offers: { offers: [{ id, agent_id: id, hostname: id.value, allocation_info, resources }] } });
    return (await once(this.#calls, 'ACCEPT'))[0];
  }

  async offerOnRevive() {
    await once(this.#calls, 'REVIVE');
    return this.offer();
  }

  /** @param {object} event */
  #send(event) {
    const record = JSON.stringify(event);
    this.#stream?.write(`${Buffer.byteLength(record)}\n${record}`);
  }

  /** @param {any} call @param {import('node:http').ServerResponse} response */
  #answer(call, response) {
    if (call.type === 'SUBSCRIBE') {
      this.#stream = response.writeHead(200, { 'Mesos-Stream-Id': 'stream' });
      this.#send({ type: 'SUBSCRIBED', subscribed: { framework_id: { value: 'timed' }, heartbeat_interval_seconds: 600 } });
      return;
    }
    if (call.type === 'ACKNOWLEDGE') {
      setTimeout(() => response.writeHead(202).end(), ACKNOWLEDGE_DELAY_MS).unref();
      return;
    }
    response.writeHead(call.type === 'GET_AGENTS' ? 403 : 202).end();
    if (call.type === 'SUPPRESS' || call.type === 'REVIVE') this.suppressed = call.type === 'SUPPRESS';
    for (const { task_id, agent_id } of call.accept?.operations[0].launch.task_infos ?? []) {
      this.#send({ type: 'UPDATE', update: { status: { task_id, agent_id, state: 'TASK_RUNNING', uuid: 'AAAAAAAAAAAAAAAAAAAAAA==' } } });
    }
    this.#calls.emit(call.type, performance.now());
  }
}
