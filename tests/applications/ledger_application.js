import assert from 'node:assert/strict';
import { readlinkSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { startChecked } from '../support/checked_gateway.js';
import { CHEAP_JVM, compileJar, FLINK_2_2, JVM_SECONDS, TEST_CONF } from '../support/flink.js';
import { Ledger } from '../support/ledger.js';
import { temporaryFolder, until } from '../support/lifetime.js';
import { realPorts } from '../support/ports.js';
import { processesUnder } from '../support/processes.js';
import { flinkFlags } from '../support/quick_java.js';

/** @param {(0 | 1 | 2 | 3)[]} indexes Each has its own ports, which are enough for one application. */
export const agentsWith = (...indexes) => indexes.map((index) => ({ hostname: `agent-${index}`, resources: `cpus:4;mem:8192;disk:1000;${realPorts(index)}` }));

export const ledgerJar = () => compileJar('LedgerJob', FLINK_2_2.home);

/** A gateway's flags for that Flink, and for another driver than the one beside its binary. @param {string} home */
export const gatewayFlags = (home) => [...flinkFlags(home), ...(process.env.OFFERGATE_JAR ? ['--artifacts-driver', process.env.OFFERGATE_JAR] : [])];

/** A state's path as a file name, whichever way Flink spells it. @param {string} uri */
export const localPath = (uri) => (uri.startsWith('file:') ? fileURLToPath(uri) : uri);

export const INCREMENTAL_ROCKSDB = { 'state.backend.type': 'rocksdb', 'execution.checkpointing.incremental': 'true' };

/** The first comes at a random time between the two. */
export const NO_PERIODIC_CHECKPOINTS = { 'execution.checkpointing.interval': '1 d', 'execution.checkpointing.min-pause': '1 d' };

const CONF = {
  ...TEST_CONF,
  'env.java.opts.jobmanager': CHEAP_JVM.join(' '),
  'execution.checkpointing.interval': '500 ms',
  'execution.checkpointing.min-pause': '250 ms',
  // State then lies in files of its own, as that of a real job does.
  'execution.checkpointing.data-inline-threshold': '0',
  'restart-strategy.type': 'fixed-delay',
  'restart-strategy.fixed-delay.attempts': '1000000',
  'restart-strategy.fixed-delay.delay': '200 ms',
};

/** As `until`, but a throw ends the wait. @template T @param {string} what @param {() => T | Promise<T>} check */
export async function watch(what, check, seconds = JVM_SECONDS) {
  const attempt = async () => {
    try {
      const value = await check();
      return value && { value };
    } catch (error) {
      return { error };
    }
  };
  const { value, error } = await until(what, attempt, seconds);
  if (error) throw error;
  return value;
}

/** An application that runs java/LedgerJob.java. */
export class LedgerApplication {
  /**
   * @param {import('../support/gateway.js').Gateway} gateway
   * @param {{id: string, jar: string, folder: string, sandboxes?: string, fields?: object}} options
   *   `fields` are those of every spec, and `sandboxes` is a folder above the workers'.
   */
  constructor(gateway, { id, jar, folder, sandboxes = gateway.dataDir, fields = {} }) {
    Object.assign(this, { gateway, id, jar, folder, sandboxes, fields });
    this.path = `/v1/applications/${id}`;
    this.stateDir = join(folder, 'state');
    this.ledger = new Ledger(folder);
  }

  /** `label` and `flags` are the job's. A key of `conf` that is undefined is left out. */
  spec(changes = {}) {
    const { label = 'one', flags = [], conf, ...fields } = { ...this.fields, ...changes };
    return {
      id: this.id,
      jar: this.jar,
      args: [this.folder, label, ...flags],
      parallelism: 1,
      state_dir: `file://${this.stateDir}`,
      stable_after: '1s',
      upgrade_timeout: '1h',
      jobmanager: { cpus: 0.5, memory: '1g' },
      taskmanager: { cpus: 0.5, memory: '1g', slots: 3 },
      ...fields,
      conf: { ...CONF, ...this.fields.conf, ...conf },
    };
  }

  create(changes) {
    return this.gateway.call('POST', '/v1/applications', JSON.stringify(this.spec(changes)));
  }

  apply(changes) {
    return this.gateway.call('PUT', this.path, JSON.stringify(this.spec(changes)));
  }

  patch(fields) {
    return this.gateway.call('PATCH', this.path, fields);
  }

  /** @param {'restart' | 'rollback' | 'savepoints'} action */
  post(action, body = {}) {
    return this.gateway.call('POST', `${this.path}/${action}`, action === 'savepoints' ? undefined : body);
  }

  async status() {
    return (await this.gateway.call('GET', this.path)).status;
  }

  async events() {
    return (await this.gateway.call('GET', `/v1/events?after=0&limit=10000&application=${this.id}`)).events;
  }

  /**
   * Waits until `check` holds for the status, which it returns. It gives up at once when the application has
   * ended in another way, or the output is wrong.
   * @param {string} what @param {(status: any) => unknown} check
   */
  async until(what, check) {
    let status;
    const isThere = async () => {
      status = await this.status();
      this.ledger.audit();
      if (await check(status)) return true;
      assert.ok(!['failed', 'finished'].includes(status.phase), `it is ${status.phase}`);
    };
    await watch(what, isThere).catch((error) => {
      throw new Error(`${error.message}\nwhile ${this.id} was to show ${what}; its status is ${JSON.stringify(status)}`, { cause: error });
    });
    return status;
  }

  /** @param {string} phase @param {(status: any) => unknown} [check] */
  reaches(phase, check = () => true) {
    return this.until(`the phase ${phase} with ${check}`, (status) => status.phase === phase && check(status));
  }

  /**
   * Waits until one attempt of the job has committed twice while `check` held. One commit could be the last of a
   * job that is stopping.
   * @param {(status: any) => unknown} [check]
   */
  commits(check = () => true, what = `new output with ${check}`) {
    let since;
    return this.until(what, async (status) => {
      const now = { attempts: this.ledger.attempts(), commits: this.ledger.commits() };
      if (!(await check(status)) || status.phase !== 'running') since = undefined;
      else if (since?.attempts !== now.attempts) since = now;
      return since && now.commits >= since.commits + 2;
    });
  }

  /** No checkpoint completes from the program's next start on. Gives a function that waits for one to be held. */
  holdNextStart() {
    const next = this.ledger.starts() + 1;
    this.ledger.cue('hold', next);
    return () => this.until('a held checkpoint', ({ phase }) => phase === 'running' && this.ledger.notes('held').some(({ start }) => start >= next));
  }

  /** Takes a savepoint that no checkpoint follows until "hold" is cleared, and gives its path. */
  async takeLastSavepoint() {
    const held = this.ledger.notes('held').length;
    this.ledger.cue('hold-after-savepoint');
    const path = await this.takeSavepoint();
    await this.until('a held checkpoint', () => this.ledger.notes('held').length > held);
    this.ledger.clear('hold-after-savepoint');
    return path;
  }

  async takeSavepoint() {
    const { number } = (await this.post('savepoints')).status.savepoint_in_progress;
    const status = await this.until('a savepoint', ({ savepoint_in_progress }) => !savepoint_in_progress);
    assert.equal(status.savepoint_error, '');
    return status.savepoints.find((one) => one.number === number).path;
  }

  /** Makes a task throw, and waits until Flink has started the tasks again. */
  async trip() {
    const attempts = this.ledger.attempts();
    this.ledger.cue('trip');
    await this.until('a restart', () => !this.ledger.isCued('trip') && this.ledger.attempts() > attempts);
  }

  /** A request to the job in Flink's own API. @param {string} action @param {object} body */
  async tellFlink(action, body) {
    const { rest_url, job_id } = await this.reaches('running');
    const response = await fetch(`${rest_url}/jobs/${job_id}/${action}`, { method: 'POST', body: JSON.stringify(body) });
    assert.equal(response.status, 202, await response.text());
  }

  /** @param {'jobmanager' | 'taskmanager'} role */
  async kill(role) {
    const pool = role === 'jobmanager' ? this.id : `${this.id}-taskmanager`;
    const [{ id }] = await this.gateway.waitForWorkers(pool, 'running', 1);
    const isIt = ({ pid, argv }) => argv[0].endsWith('java') && readlinkSync(`/proc/${pid}/cwd`).includes(id);
    process.kill(processesUnder(this.sandboxes).find(isIt).pid, 'SIGKILL');
    return id;
  }

  /** Kills the JobManager, and gives the status once its successor commits. */
  async crash() {
    const { run } = await this.status();
    await this.kill('jobmanager');
    return this.commits((status) => status.run > run);
  }

  /** Suspends it, checks all its output, and gives the savepoint's path. */
  async suspendAndAudit() {
    await this.patch({ suspended: true });
    const status = await this.until('a suspension', ({ phase, message }) => phase === 'suspended' || /suspension was called off/.test(message));
    assert.equal(status.phase, 'suspended', status.message);
    this.ledger.auditAtRest();
    return status.savepoints.at(-1).path;
  }

  /** Deletes it, waits until it is gone, and gives the reply's body. */
  async delete(query = '') {
    const reply = await this.gateway.call('DELETE', this.path + query);
    const isGone = async () => (await this.gateway.request('GET', this.path)).status === 404 && (await this.gateway.workers(this.id, 'active')).length === 0;
    await until(`${this.id} to be gone`, isGone, JVM_SECONDS);
    return reply;
  }
}

/** A gateway with the built-in master inside, and `application`, which gives the means to run the job on it. */
export async function startLedgers(t, { home = FLINK_2_2.home, args = [], ...options } = {}) {
  const [jar, root] = [await ledgerJar(), temporaryFolder(t)];
  const agents = options.master ? undefined : agentsWith(0, 1);
  const gateway = await startChecked(t, { agents, ...options, args: [...gatewayFlags(home), ...args] });
  /** @param {string} id @param {object} [fields] Those of every spec. */
  const application = (id, fields = {}, more = {}) => new LedgerApplication(gateway, { id, jar, folder: join(root, id), fields, ...more });
  return { gateway, application, root };
}
