import assert from 'node:assert/strict';
import { CheckedGateway } from './checked_gateway.js';
import { startRelay } from './database_relay.js';
import { atEnd, until } from './lifetime.js';

/** @typedef {import('./lifetime.js').Owner} Owner */
/** @typedef {import('./checked_gateway.js').CheckedOptions} Options */

/** One of the gateways on a database. `relay` is its own link to that. */
class Member extends CheckedGateway {
  isFrozen = false;

  /** @param {Owner} owner @param {Options} options @param {any} database @param {any} relay */
  constructor(owner, options, database, relay) {
    super(owner, { ...options, args: ['--database', relay ? database.urlAt(relay.address) : database.url, ...(options.args ?? [])] });
    this.relay = relay;
  }

  get isAwake() {
    return Boolean(this.url) && !this.child.ended && !this.isFrozen;
  }

  freeze() {
    this.isFrozen = this.child.process.kill('SIGSTOP');
    // A stopped process would not act on SIGTERM.
    atEnd(this.owner, () => this.thaw());
  }

  thaw() {
    this.child.process.kill('SIGCONT');
    this.isFrozen = false;
  }

  async leads() {
    return /^offergate_leader 1$/m.test(await this.call('GET', '/metrics'));
  }
}

/** A client that turns to the gateways in turn, and repeats a request that gets no reply or 503. */
class AnyGateway extends CheckedGateway {
  #turn = 0;

  /** @param {Owner} owner @param {Member[]} members */
  constructor(owner, members) {
    super(owner, {});
    this.members = members;
  }

  /** `mayRepeat` in the reply says that an earlier attempt may have had its effect. */
  request(...request) {
    let mayRepeat = false;
    const attempt = async () => {
      const awake = this.members.filter((member) => member.isAwake);
      const reply = await awake[this.#turn++ % awake.length].request(...request).catch((error) => {
        mayRepeat ||= (error.cause ?? error).code !== 'ECONNREFUSED';
        throw error;
      });
      mayRepeat ||= reply.headers.has('offergate-in-doubt');
      assert.notEqual(reply.status, 503, JSON.stringify(reply.body));
      return { ...reply, mayRepeat };
    };
    return until(`an answer to ${request[0]} ${request[1]}`, attempt, 120);
  }
}

/** Gateways on one database. */
class Group {
  /** @type {Member[]} */
  members = [];

  /** @param {Owner} owner @param {any} database @param {Options & {direct?: boolean}} options */
  constructor(owner, database, options) {
    this.owner = owner;
    this.database = database;
    this.options = options;
    this.client = new AnyGateway(owner, this.members);
  }

  /** For a client that takes a list. */
  get urls() {
    return this.members.map(({ url }) => url).join(',');
  }

  /** Starts one more. @param {Options} [options] Each replaces the group's, but `args` adds. */
  async add(options = {}) {
    const all = { ...this.options, ...options, args: [...(this.options.args ?? []), ...(options.args ?? [])] };
    const relay = all.direct ? undefined : await this.database.server.relay(this.owner);
    const member = await new Member(this.owner, all, this.database, relay).start();
    this.members.push(member);
    return member;
  }

  /** Starts one more with a `masterRelay`, which is its own link to the master. */
  async addWithMasterRelay() {
    const [host, port] = this.options.master.split(':');
    const masterRelay = await startRelay(this.owner, { host, port: Number(port) });
    return Object.assign(await this.add({ master: masterRelay.address }), { masterRelay });
  }

  /** Waits until a gateway leads and is ready, and returns it. @param {Member} [former] One that does not count. */
  leader(former) {
    const find = async () => {
      for (const member of this.members.filter((each) => each.isAwake && each !== former)) {
        if ((await member.leads()) && (await member.request('GET', '/readyz')).status === 200) return member;
      }
    };
    return until('a gateway to lead', find, 120);
  }

  /** The leader first, and then the others. */
  async byRank() {
    const leader = await this.leader();
    return [leader, ...this.members.filter((member) => member !== leader)];
  }
}

/**
 * Starts `count` gateways one after the other, so the first leads.
 * @param {Owner} owner
 * @param {any} database From `createDatabase`.
 * @param {Options & {master: string, count?: number, direct?: boolean}} options With `direct`, they have no relays.
 */
export async function startGroup(owner, database, { count = 2, ...options }) {
  const group = new Group(owner, database, options);
  while (group.members.length < count) await group.add();
  return group;
}
