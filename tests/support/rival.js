import assert from 'node:assert/strict';
import { once } from 'node:events';
import { request } from 'node:http';
import { userInfo } from 'node:os';
import { atEnd, until } from './lifetime.js';

/** Another framework on the gateway's master. It keeps every offer until it is told what to do with it. */
class Rival {
  /** @type {any[]} */
  events = [];
  /** How many GPUs it has launched tasks on. */
  grabbed = 0;
  /** @type {object[]} The ids of the tasks that `grabCpus` has launched. */
  tasks = [];
  /** While it is set, `grabCpus` launches nothing. */
  isSated = false;
  #acknowledges = false;
  /** @type {(offer: any) => unknown} */
  #onOffer = () => {};
  #spent = new Set();
  #unread = Buffer.alloc(0);

  /** @param {string} address The master's HOST:PORT. */
  constructor(address) {
    this.url = `http://${address}/api/v1/scheduler`;
    this.headers = { 'content-type': 'application/json', accept: 'application/json' };
  }

  /** @param {import('./lifetime.js').Owner} owner */
  async subscribe(owner, { name = 'rival', roles = ['*'], capabilities = ['MULTI_ROLE', 'GPU_RESOURCES'] } = {}) {
    const framework_info = { name, user: userInfo().username, roles, capabilities: capabilities.map((type) => ({ type })) };
    this.subscription = { type: 'SUBSCRIBE', subscribe: { framework_info } };
    const outgoing = request(this.url, { method: 'POST', headers: this.headers, agent: false });
    // The master may end the stream with a reset, as after a TEARDOWN.
    outgoing.on('error', () => {});
    const [stream] = await once(outgoing.end(JSON.stringify(this.subscription)), 'response');
    atEnd(owner, () => stream.destroy());
    assert.equal(stream.statusCode, 200);
    this.headers['mesos-stream-id'] = stream.headers['mesos-stream-id'];
    stream.on('data', (bytes) => this.#decode(bytes));
    this.id = (await until('SUBSCRIBED', () => this.events[0])).subscribed.framework_id;
    return this;
  }

  /** @param {Buffer} bytes Of RecordIO: a length, a newline, and that many bytes. */
  #decode(bytes) {
    this.#unread = Buffer.concat([this.#unread, bytes]);
    for (let start; (start = this.#unread.indexOf('\n') + 1) > 0;) {
      const end = start + Number(this.#unread.subarray(0, start).toString());
      if (end > this.#unread.length) return;
      this.events.push(JSON.parse(this.#unread.subarray(start, end).toString()));
      this.#unread = this.#unread.subarray(end);
      for (const offer of this.events.at(-1).offers?.offers ?? []) this.#onOffer(offer);
      const { agent_id, task_id, uuid } = this.events.at(-1).update?.status ?? {};
      if (uuid && this.#acknowledges) this.call('ACKNOWLEDGE', { agent_id, task_id, uuid }).catch(() => {});
    }
  }

  /** Gives the call as it was sent. @param {string} type @param {object} [fields] */
  async call(type, fields) {
    const body = JSON.stringify({ framework_id: this.id, type, [type.toLowerCase()]: fields });
    const response = await fetch(this.url, { method: 'POST', headers: this.headers, body });
    assert.equal(response.status, 202, await response.text());
    return JSON.parse(body);
  }

  /** Waits until it holds an offer of that agent. @param {string} hostname */
  offerOf(hostname) {
    const held = () =>
      this.events.flatMap((event) => event.offers?.offers ?? []).filter((offer) => !this.#spent.has(offer));
    return until(`an offer of ${hostname} to the rival`, () => held().find((offer) => offer.hostname === hostname));
  }

  /** The agent stays away until a REVIVE. */
  decline(offer) {
    this.#spent.add(offer);
    return this.call('DECLINE', { offer_ids: [offer.id], filters: { refuse_seconds: 3600 } });
  }

  /** From now on it launches a task on every GPU that it is offered, and gives all else back at once. */
  grabGpus() {
    this.#onOffer = (offer) => {
      const gpus = offer.resources.find(({ name }) => name === 'gpus')?.scalar.value ?? 0;
      this.grabbed += gpus;
      const decline = { offer_ids: [offer.id], filters: { refuse_seconds: 0 } };
      // The master refuses a call that crosses the TEARDOWN.
      (gpus > 0 ? this.#accept(offer, { gpus }) : this.call('DECLINE', decline)).catch(() => {});
    };
    for (const offer of this.events.flatMap((event) => event.offers?.offers ?? [])) this.#onOffer(offer);
  }

  /** From now on it launches a task on all the CPUs of every offer, and gives all else back at once. */
  grabCpus() {
    this.#acknowledges = true;
    this.#onOffer = (offer) => {
      const amount = (wanted) => offer.resources.find(({ name }) => name === wanted)?.scalar.value ?? 0;
      const grabs = !this.isSated && amount('cpus') > 0 && amount('mem') >= 32;
      if (grabs) this.tasks.push(offer.id);
      const decline = { offer_ids: [offer.id], filters: { refuse_seconds: 0 } };
      (grabs ? this.#accept(offer, { cpus: amount('cpus') }) : this.call('DECLINE', decline)).catch(() => {});
    };
    for (const offer of this.events.flatMap((event) => event.offers?.offers ?? [])) this.#onOffer(offer);
  }

  #accept(offer, more = {}) {
    this.#spent.add(offer);
    const { allocation_info, agent_id, id } = offer;
    const resources = Object.entries({ cpus: 0.1, mem: 32, ...more }).map(([name, value]) => ({
      name,
      type: 'SCALAR',
      scalar: { value },
      allocation_info,
    }));
    const task = { name: 'rival', task_id: id, agent_id, resources, command: { value: 'sleep 3600' } };
    return this.call('ACCEPT', { offer_ids: [id], operations: [{ type: 'LAUNCH', launch: { task_infos: [task] } }] });
  }

  /** Launches a small task, and waits until the agent has it. */
  async launch(offer) {
    await this.#accept(offer);
    const { update } = await until("the rival's task", () =>
      this.events.find((event) => event.update?.status.task_id.value === offer.id.value),
    );
    assert.match(update.status.state, /^TASK_(STARTING|RUNNING)$/, update.status.message);
  }
}

/** @param {import('./lifetime.js').Owner} owner @param {string} address */
export const startRival = (owner, address, options) => new Rival(address).subscribe(owner, options);
