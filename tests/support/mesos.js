import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { once } from 'node:events';
import { chmodSync, existsSync, readFileSync, realpathSync, rmSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:net';
import { basename, join, resolve } from 'node:path';
import { test } from 'node:test';
import { Child } from './child.js';
import { startLocalMaster } from './gateway.js';
import { atEnd, temporaryFile, temporaryFolder, until } from './lifetime.js';
import { AGENTS } from './pools.js';
import { processesUnder } from './processes.js';

/** @typedef {import('./lifetime.js').Owner} Owner */
/** @typedef {import('./gateway.js').Agent} Agent */

const BIN_DIR = process.env.MESOS_BIN_DIR && resolve(process.env.MESOS_BIN_DIR);

/** Pass it as a test's `skip`. */
export const WITHOUT_MESOS = !BIN_DIR && 'set MESOS_BIN_DIR to the folder of mesos-master and mesos-agent';

const OPERATOR = { principal: 'operator', secret: 'hush' };

/** For a daemon that must know its port beforehand, or get the same one again. */
export async function freePort() {
  const server = createServer().listen(0, '127.0.0.1');
  await once(server, 'listening');
  const { port } = server.address();
  await once(server.close(), 'close');
  return port;
}

/** @param {Record<string, number>} amounts */
const scalarsOf = (amounts) => Object.fromEntries(Object.entries(amounts).map(([name, value]) => [name, { value }]));

/** The body of UPDATE_QUOTA. @param {string} role @param {Record<string, number>} limits */
export const quotaUpdate = (role, limits, force = false) => ({ force, quota_configs: [{ role, limits: scalarsOf(limits) }] });

/** The same for a guarantee, which only Mesos takes. @param {string} role @param {Record<string, number>} amounts */
export const guaranteeUpdate = (role, amounts) => ({ quota_configs: [{ role, guarantees: scalarsOf(amounts) }] });

/** A master with its agents, of either kind. */
class Cluster {
  /** The leader's HOST:PORT. */
  address = '';
  /** Every sandbox is beneath it. */
  folder = '';
  isMesos = false;
  operatorHeaders = { 'content-type': 'application/json', accept: 'application/json' };

  /** A call to the operator API. @param {string} type @param {object} [fields] @returns {Promise<any>} */
  async operate(type, fields) {
    const response = await fetch(`http://${this.address}/api/v1`, {
      method: 'POST',
      headers: this.operatorHeaders,
      body: JSON.stringify({ type, [type.toLowerCase()]: fields }),
      signal: AbortSignal.timeout(30_000),
    });
    const text = await response.text();
    assert.ok(response.ok, `${type} gave ${response.status}: ${text}`);
    return text && JSON.parse(text)[type.toLowerCase()];
  }

  /**
   * Replaces a top-level role's limits, even with less than it has. `{}` removes them.
   * @param {string} role @param {Record<string, number>} limits Like `{cpus: 10}`; `mem` counts in MiB.
   */
  setQuota(role, limits) {
    return this.operate('UPDATE_QUOTA', quotaUpdate(role, limits, true));
  }

  /** @param {'DEACTIVATE_AGENT' | 'DRAIN_AGENT' | 'REACTIVATE_AGENT' | 'MARK_AGENT_GONE'} type @param {string} hostname */
  async operateOnAgent(type, hostname) {
    const { agents } = await this.operate('GET_AGENTS');
    const { agent_info } = agents.find((agent) => agent.agent_info.hostname === hostname);
    return this.operate(type, { agent_id: agent_info.id });
  }

  /** Tasks, and under Mesos their executors. */
  processes() {
    return processesUnder(this.folder);
  }

  /** The folder of a worker's sandbox. @param {string} id */
  sandboxOf(id) {
    const pattern = this.isMesos ? `*/executors/${id}/runs/latest` : `*/sandboxes/*/${id}`;
    return realpathSync(execFileSync('find', [this.folder, '-path', pattern, '-not', '-path', '*/meta/*', '-print', '-quit'], { encoding: 'utf8' }).trim());
  }

  waitUntilEmpty(seconds = 120) {
    const check = () => {
      assert.deepEqual(this.processes(), []);
      return true;
    };
    return until('every process of the cluster to end', check, seconds);
  }
}

/** A mesos-master or mesos-agent, which keeps its port and folder from one start to the next. `enter` goes before its command. */
class Daemon {
  /** @param {Owner} owner @param {string} program @param {number} port @param {Record<string, unknown>} flags */
  constructor(owner, program, port, { enter = [], ...flags }) {
    this.owner = owner;
    this.command = [...enter, join(BIN_DIR, program)];
    this.flags = { ip: '127.0.0.1', port, ...flags };
  }

  get address() {
    return `${this.flags.ip}:${this.flags.port}`;
  }

  async start() {
    const args = Object.entries(this.flags).map(([name, value]) => `--${name}=${value}`);
    this.child = new Child(this.owner, [...this.command, ...args]);
    await this.child.logged(/(Master .*|Mesos agent) started on /, 180);
    return this;
  }
}

/**
 * @typedef {object} MesosOptions
 * @property {Record<string, string | number>} [masterFlags]
 * @property {Record<string, unknown>} [agentFlags]
 * @property {string[]} [hiddenRoles] The master's ACLs let nobody view these.
 * @property {boolean} [operatorOnly] The master's operator API wants a password that only `operate` has.
 * @property {string} [zooKeeper] A zk:// address. With it there are three masters.
 */

class Mesos extends Cluster {
  isMesos = true;
  /** @type {Daemon[]} */
  masters = [];
  /** @type {Record<string, Daemon>} By host name. */
  agents = {};

  /** @param {Owner} owner @param {Agent[]} agents @param {MesosOptions} options */
  async start(owner, agents, { masterFlags, agentFlags, hiddenRoles, operatorOnly, zooKeeper }) {
    this.folder = temporaryFolder(owner);
    // A task may run as another user.
    chmodSync(this.folder, 0o755);
    // An agent that isolates file systems mounts its own folder, and leaves it so.
    atEnd(owner, () => {
      const mounts = readFileSync('/proc/self/mounts', 'utf8').split('\n').map((line) => line.split(' ')[1]);
      for (const path of mounts.filter((mount) => mount?.startsWith(`${this.folder}/`)).reverse()) execFileSync('umount', ['--lazy', path]);
    });
    // Executors are built to outlive their agent.
    atEnd(owner, () => until('the executors to end', () => this.#killProcesses() === 0));
    for (let i = 0; i < (zooKeeper ? 3 : 1); ++i) {
      const flags = { hostname: '127.0.0.1', work_dir: join(this.folder, `master-${i}`), allocation_interval: '200ms' };
      if (hiddenRoles) flags.acls = JSON.stringify({ view_roles: [{ principals: { type: 'NONE' }, roles: { values: hiddenRoles } }] });
      Object.assign(flags, operatorOnly && this.#admitOperatorOnly(owner));
      Object.assign(flags, zooKeeper && { zk: zooKeeper, quorum: 2 }, masterFlags);
      this.masters.push(await new Daemon(owner, 'mesos-master', await freePort(), flags).start());
    }
    await this.findLeader();
    for (const agent of agents) {
      const flags = { master: zooKeeper ?? this.address, ...agent, ...this.#agentFlags(agent.hostname), ...agentFlags };
      this.agents[agent.hostname] = await new Daemon(owner, 'mesos-agent', await freePort(), flags).start();
    }
    await this.waitForAgents(agents.length);
    return this;
  }

  /** Waits until a live master leads, sets `address` to it, and returns it. */
  async findLeader() {
    const leads = (/** @type {Daemon} */ { child }) =>
      !child.ended && /Recovered \d+ agents from the registry/.test(child.log);
    const leader = await until('a master to lead', () => this.masters.find(leads), 180);
    this.address = leader.address;
    return leader;
  }

  /** @param {number} count */
  waitForAgents(count) {
    const check = async () => {
      const { agents = [] } = await this.operate('GET_AGENTS');
      const logs = Object.values(this.agents).map(({ child }) => child.log.slice(-1500));
      assert.equal(agents.filter((agent) => agent.active).length, count, logs.join('\n'));
      return true;
    };
    return until(`${count} active agents`, check, 180);
  }

  /** @param {string} hostname */
  async cutPower(hostname) {
    await this.agents[hostname].child.stop('SIGKILL');
    await until(`the processes of ${hostname} to end`, () => this.#killProcesses(join(this.folder, hostname)) === 0);
  }

  /**
   * Cuts an agent's power and boots it again. Mesos gives it a new id if its resources or attributes differ.
   * @param {string} hostname @param {Record<string, unknown>} [changedFlags]
   * @returns {Promise<string>} The id that it has afterwards.
   */
  async rebootAgent(hostname, changedFlags) {
    const agent = this.agents[hostname];
    await this.cutPower(hostname);
    rmSync(agent.flags.runtime_dir, { recursive: true, force: true });
    writeFileSync(join(agent.flags.work_dir, 'meta/boot_id'), 'an earlier boot');
    Object.assign(agent.flags, changedFlags);
    await agent.start();
    await agent.child.logged(/(Registered|Re-registered) with master/, 180);
    return basename(realpathSync(join(agent.flags.work_dir, 'meta/slaves/latest')));
  }

  /** Gives the master's flags for that. @param {Owner} owner */
  #admitOperatorOnly(owner) {
    this.operatorHeaders.authorization = `Basic ${btoa(`${OPERATOR.principal}:${OPERATOR.secret}`)}`;
    const credentials = temporaryFile(owner, 'credentials', { credentials: [OPERATOR] });
    return { credentials, authenticate_http_readonly: true, authenticate_http_readwrite: true };
  }

  /** POSIX isolation needs no cgroups, and takes declared GPUs. @param {string} hostname */
  #agentFlags(hostname) {
    return {
      launcher: 'posix',
      isolation: 'posix/cpu,posix/mem',
      containerizers: 'mesos',
      systemd_enable_support: false,
      switch_user: false,
      registration_backoff_factor: '100ms',
      executor_registration_timeout: '5mins',
      work_dir: join(this.folder, hostname, 'work'),
      runtime_dir: join(this.folder, hostname, 'runtime'),
      fetcher_cache_dir: join(this.folder, hostname, 'cache'),
      // A build tree has the executor beside the daemons; an installed agent knows where its own is.
      ...(existsSync(join(BIN_DIR, 'mesos-executor')) && { launcher_dir: BIN_DIR }),
    };
  }

  #killProcesses(folder = this.folder) {
    const left = processesUnder(folder);
    for (const { pid } of left) process.kill(pid, 'SIGKILL');
    return left.length;
  }
}

/** @param {Owner} owner @param {Agent[]} agents @param {MesosOptions} options */
export const startMesos = (owner, agents = AGENTS, options = {}) => new Mesos().start(owner, agents, options);

/** @param {Owner} owner @param {Agent[]} agents */
export async function startBuiltIn(owner, agents) {
  const { address, dataDir, child } = await startLocalMaster(owner, { agents });
  return Object.assign(new Cluster(), { address, folder: dataDir, child });
}

/**
 * Declares one test for the built-in master in a process of its own, and one for Mesos.
 * @param {string} name
 * @param {{agents?: Agent[], skip?: string | false, mesos?: MesosOptions}} options
 * @param {(t: import('node:test').TestContext, cluster: Cluster) => Promise<void>} body
 */
export function onEachMaster(name, { agents = AGENTS, skip = false, mesos }, body) {
  test(`built-in master: ${name}`, { skip }, async (t) => body(t, await startBuiltIn(t, agents)));
  test(`Mesos: ${name}`, { skip: skip || WITHOUT_MESOS }, async (t) => body(t, await startMesos(t, agents, mesos)));
}
