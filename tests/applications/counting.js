import assert from 'node:assert/strict';
import { existsSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { startChecked } from '../support/checked_gateway.js';
import { CHEAP_JVM, compileJar, FLINK_2_2, JVM_SECONDS, TEST_CONF } from '../support/flink.js';
import { temporaryFolder, until } from '../support/lifetime.js';
import { AGENTS_WITH_REAL_PORTS } from '../support/pools.js';
import { processesUnder } from '../support/processes.js';
import { flinkFlags } from '../support/quick_java.js';

export const agents = AGENTS_WITH_REAL_PORTS;
export const FOR_EVER = 1_000_000_000;

export const CONF = {
  ...TEST_CONF,
  'env.java.opts.jobmanager': CHEAP_JVM.join(' '),
  'execution.checkpointing.interval': '1 s',
  // State then lies in files of its own, as that of a real job does.
  'execution.checkpointing.data-inline-threshold': '0',
  'restart-strategy.type': 'none',
};

/** @param {string} home */
export function countingJar(home) {
  const files = readdirSync(join(home, 'lib')).filter((name) => name.startsWith('flink-connector-files'));
  return compileJar('CountingJob', home, files.map((name) => join(home, 'lib', name)));
}

/** What java/CountingJob.java has committed beneath `folder`, by number. @param {string} folder */
export function committed(folder) {
  const out = join(folder, 'out');
  const names = existsSync(out) ? readdirSync(out).filter((name) => !name.startsWith('.')) : [];
  const lines = names.flatMap((name) => readFileSync(join(out, name), 'utf8').split('\n').filter(Boolean));
  return lines
    .map((line) => line.split(' '))
    .map(([number, tally, label, millis]) => ({ number: Number(number), tally: Number(tally), label, millis: Number(millis) }))
    .sort((a, b) => a.number - b.number);
}

/** An application that runs the counting job. */
export class Counting {
  path = '/v1/applications/count';

  /** @param {import('../support/checked_gateway.js').CheckedGateway} gateway @param {string} jar @param {string} folder */
  constructor(gateway, jar, folder) {
    Object.assign(this, { gateway, jar, folder, stateDir: join(folder, 'state') });
  }

  spec(label = 'one', fields = {}, last = FOR_EVER) {
    return {
      id: 'count',
      jar: `file://${this.jar}`,
      args: [this.folder, last, label],
      parallelism: 1,
      state_dir: `file://${this.stateDir}`,
      jobmanager: { cpus: 0.5, memory: '1g' },
      taskmanager: { cpus: 0.5, memory: '1g', slots: 2 },
      ...fields,
      conf: { ...CONF, ...fields.conf },
    };
  }

  create(...how) {
    return this.gateway.call('POST', '/v1/applications', this.spec(...how));
  }

  put(...how) {
    return this.gateway.call('PUT', this.path, this.spec(...how));
  }

  patch(fields) {
    return this.gateway.call('PATCH', this.path, fields);
  }

  restart(body = {}) {
    return this.gateway.call('POST', `${this.path}/restart`, body);
  }

  /** Waits for the phase, and for `check` to hold for the status, which it returns. */
  async reaches(phase, check = () => true) {
    const isThere = (status) => status.phase === phase && check(status);
    const { status } = await this.gateway.waitFor(this.path, (one) => isThere(one.status) || one.status.phase === 'failed', JVM_SECONDS);
    assert.ok(isThere(status), JSON.stringify(status));
    return status;
  }

  /** Waits until the job runs and has committed more under that label, and returns the status. */
  async counts(label, check) {
    const status = await this.reaches('running', check);
    await this.commits(label, ` after ${JSON.stringify(status)}`);
    return status;
  }

  /** Waits until the job has committed more under that label, whatever its phase. */
  async commits(label, context = '') {
    const now = Date.now();
    await until(`output of ${label}${context}`, () => committed(this.folder).some((line) => line.label === label && line.millis > now), JVM_SECONDS);
  }

  async takeSavepoint() {
    const { number } = (await this.gateway.call('POST', `${this.path}/savepoints`)).status.savepoint_in_progress;
    const status = await this.reaches('running', (now) => !now.savepoint_in_progress);
    assert.equal(status.savepoint_error, '');
    return status.savepoints.find((one) => one.number === number).path;
  }

  /** @param {string} label @param {boolean} fails */
  setFailing(label, fails) {
    if (fails) writeFileSync(join(this.folder, `fail-${label}`), '');
    else rmSync(join(this.folder, `fail-${label}`));
  }

  /** Suspends it, so that no commit is under way, and then checks all its output. */
  async assertEachNumberOnce() {
    await this.patch({ suspended: true });
    await this.reaches('suspended');
    assertEachNumberOnce(this.folder);
  }
}

/** @param {string} folder */
export function assertEachNumberOnce(folder) {
  const lines = committed(folder);
  assert.ok(lines.length > 0);
  assert.deepEqual(lines.filter(({ number, tally }, index) => number !== index || tally !== index).slice(0, 5), []);
}

/** @param {string} sandboxes A folder above them. */
export const jobManagersUnder = (sandboxes) => processesUnder(sandboxes).filter(({ argv }) => argv.includes('org.offergate.flink.SupervisedEntrypoint') && argv[0].endsWith('java'));

/** @param {string} sandboxes */
export function killJobManager(sandboxes) {
  const [jobManager, ...others] = jobManagersUnder(sandboxes);
  assert.deepEqual(others, []);
  process.kill(jobManager.pid, 'SIGKILL');
}

/** A gateway, and the means to run the job on it. Without `master` it has the built-in one inside. */
export async function startCounting(t, { home = FLINK_2_2.home, master, args = [], folder = temporaryFolder(t), ...options } = {}) {
  const gateway = await startChecked(t, { master, ...(!master && { agents }), ...options, args: [...flinkFlags(home), ...args] });
  return new Counting(gateway, await countingJar(home), folder);
}
