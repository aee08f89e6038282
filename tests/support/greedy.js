// An application on one real agent, of which a greedy framework takes every CPU that it is offered.
import assert from 'node:assert/strict';
import { execFile } from 'node:child_process';
import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { startGateway } from './gateway.js';
import { temporaryFile, temporaryFolder, until } from './lifetime.js';
import { startMesos } from './mesos.js';
import { processesUnder } from './processes.js';
import { startRival } from './rival.js';
import { asJobManager, dataDirWithKnownKey } from './stand_in.js';

/** @typedef {import('./lifetime.js').Owner} Owner */

const PATH = '/v1/applications/job';
const SIZES = { jobmanager: { cpus: 0.5, memory: '1600m' }, taskmanager: { cpus: 1, memory: '1728m' } };
/** What the application uses. */
export const JOB_SIZE = { cpus: 1.5, mem: 3328 };

const SLEEPING_JAVA = `#!/bin/sh
case $* in *-XshowSettings*) echo 'sun.jnu.encoding = UTF-8' && exit ;; esac
touch log/unwatched
exec sleep 3600
`;

/** A Flink and a Java with which a worker starts as ever, and then only sleeps. @param {Owner} owner */
function sleepingFlink(owner) {
  const home = temporaryFolder(owner);
  for (const folder of ['lib', 'bin']) mkdirSync(join(home, folder));
  writeFileSync(join(home, 'lib/flink-dist.jar'), '');
  writeFileSync(join(home, 'bin/java'), SLEEPING_JAVA, { mode: 0o755 });
  return ['--flink-home', home, '--flink-java-home', home, '--artifacts-driver', temporaryFile(owner, 'driver.jar', '')];
}

/** Runs the command that a reason gives against other frameworks. @param {{reason: string, message: string}[]} reasons */
export function runCure(reasons) {
  const [command] = reasons.find(({ reason }) => reason === 'other_framework').message.match(/curl .*/);
  return promisify(execFile)('sh', ['-c', `${command} --fail-with-body --noproxy '*'`]);
}

class Contest {
  #version = 0;
  #run = 0;
  #permitted = '';
  #jobManager = '';

  /**
   * @param {Owner} owner
   * @param {object} options
   * @param {number} options.cpus Of the agent. With 4 the gateway is the smaller user, and with 2 the larger.
   * @param {string} [options.released] The binary of a release whose JobManagers name no protocol.
   * @param {Record<string, string>} [options.masterFlags]
   */
  async start(owner, { cpus, released, masterFlags }) {
    const agent = { hostname: 'localhost', resources: `cpus:${cpus};mem:8192;disk:1000;ports:[31000-31099]` };
    this.cluster = await startMesos(owner, [agent], { masterFlags });
    this.isReleased = Boolean(released);
    // Each kill stands for a failure by itself, though they come within seconds.
    const forgiving = ['--workers-backoff-max', '1s', '--workers-avoid-after-failures', '100'];
    const args = ['--role', 'flink', ...forgiving, ...sleepingFlink(owner)];
    this.gateway = await startGateway(owner, { master: this.cluster.address, args, binary: released, dataDir: dataDirWithKnownKey(owner) });
    await this.gateway.call('POST', '/v1/applications', this.#spec());
    await until('the job to run', () => this.#playJobManager(), 120);
    this.rival = await startRival(owner, this.cluster.address, { roles: ['greedy'] });
    this.rival.grabCpus();
    await until('the rival to fill the agent', () => this.rival.events.some(({ update }) => update));
    return this;
  }

  /** For a few seconds after a launch the gateway still asks for offers, which would hide a late REVIVE. */
  waitUntilIdle() {
    const isSuppressed = async () => {
      const metrics = await (await fetch(`http://${this.cluster.address}/metrics/snapshot`)).json();
      return Object.entries(metrics).some(([name, value]) => name.endsWith('/roles/flink/suppressed') && value === 1);
    };
    return until('the role to be suppressed', isSuppressed);
  }

  upgrade() {
    ++this.#version;
    return this.gateway.call('PUT', PATH, this.#spec());
  }

  async killJobManager() {
    const isIt = ({ argv }) => argv[0] === 'sleep';
    const sandboxes = join(this.cluster.sandboxOf(this.#jobManager), '..');
    const { pid } = await until("the JobManager's process", () => processesUnder(sandboxes).find(isIt));
    process.kill(pid, 'SIGKILL');
  }

  /** Waits until the job runs again or the rival has some of its room, and says whether it was the first. */
  async keepsRoom() {
    const hasLost = () => this.rival.tasks.length > 1;
    await until('the job to run or to lose its room', async () => hasLost() || (await this.#playJobManager()), 120);
    return !hasLost();
  }

  /** The rival gives back what it took from the job, and waits until that runs. */
  async giveBack() {
    this.rival.isSated = true;
    for (const task_id of this.rival.tasks.splice(1)) {
      // A KILL must not overtake the launch.
      await until("the rival's task", () => this.rival.events.some(({ update }) => update?.status.task_id.value === task_id.value));
      await this.rival.call('KILL', { task_id });
    }
    await until('the job to run', () => this.#playJobManager(), 120);
    this.rival.isSated = false;
  }

  /** Why its workers wait. */
  async reasons() {
    const pools = await Promise.all(['job', 'job-taskmanager'].map((id) => this.gateway.call('GET', `/v1/pools/${id}`)));
    return pools.flatMap(({ status }) => status.reasons);
  }

  #spec() {
    return { id: 'job', jar: '/job.jar', args: [String(this.#version)], upgrade: 'stateless', stable_after: '1s', ...SIZES };
  }

  /** Once a new JobManager and its TaskManager run, it reports for the first that the job is stable. */
  async #playJobManager() {
    const { gateway } = this;
    const [jobManager] = await gateway.workers('job', 'running');
    if (!jobManager || jobManager.id === this.#jobManager) return false;
    const post = async (path, body) => {
      const reply = await gateway.request('POST', `/driver/v1/${path}`, body, asJobManager(jobManager.id));
      assert.ok(reply.status < 300, JSON.stringify(reply.body));
      return reply.body;
    };
    const report = (facts) => post('report', this.isReleased ? facts : { protocol: 2, ...facts });
    if (jobManager.id !== this.#permitted) {
      if ((await report({ status: 'asking' })).action === 'wait') return false;
      assert.equal((await report({ status: 'found', run: ++this.#run })).action, 'run');
      this.#permitted = jobManager.id;
      // From the second run on, the gateway adds it.
      if (this.#run === 1) await post('pools/job-taskmanager/workers', {});
    }
    if ((await gateway.workers('job-taskmanager', 'running')).length === 0) return false;
    await report({ status: 'running', run: this.#run, running_millis: 60_000, ...(!this.isReleased && { begun: true, jobs: 1 }) });
    this.#jobManager = jobManager.id;
    return true;
  }
}

/** @param {Owner} owner @param {Parameters<Contest['start']>[1]} options */
export const startContest = (owner, options) => new Contest().start(owner, options);
