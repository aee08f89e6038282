import { execFileSync } from 'node:child_process';
import { cpSync, mkdirSync, readlinkSync, rmSync, writeFileSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { agentsWith, gatewayFlags, INCREMENTAL_ROCKSDB, LedgerApplication, ledgerJar } from '../applications/ledger_application.js';
import { jobManagersUnder } from '../applications/counting.js';
import { ForeignFiles } from '../support/foreign_files.js';
import { Gateway } from '../support/gateway.js';
import { temporaryFolder } from '../support/lifetime.js';
import { startBuiltIn, startMesos } from '../support/mesos.js';
import { HEARTBEAT_SECONDS } from './blows.js';

/** Each gives the fields of a spec, for a folder that it may use. */
export const BACK_ENDS = {
  hashmap: () => ({}),
  rocksdb: () => ({ conf: INCREMENTAL_ROCKSDB }),
  changelog: (folder) => ({
    conf: {
      'state.changelog.enabled': 'true',
      'state.changelog.storage': 'filesystem',
      'state.changelog.dstl.dfs.base-path': `file://${folder}/changelog`,
      'state.changelog.periodic-materialize.interval': '3 s',
    },
  }),
  forst: () => ({ conf: { 'state.backend.type': 'forst' }, flags: ['async'] }),
};

const HEARTBEATS = { 'heartbeat.interval': '1 s', 'heartbeat.timeout': `${HEARTBEAT_SECONDS} s` };

/** A cluster, a gateway and one application, with what the campaign knows of them. */
export class Stage {
  foreign = new ForeignFiles();
  /** What ran when the last step ended. @type {{label: string, parallelism: number}} */
  present = { label: 'v0', parallelism: 2 };
  /** The same for each version of this application that has run well, by its number. */
  versions = new Map();
  #labels = 0;
  #gateways = [];

  /**
   * @param {import('../support/lifetime.js').Owner} owner
   * @param {{backEnd: string, flink: import('../support/flink.js').Flink, master: string}} leg
   */
  async start(owner, { backEnd, flink, master }) {
    const [jar, folder] = [await ledgerJar(), temporaryFolder(owner)];
    this.backEnd = backEnd;
    this.cluster = await (master === 'mesos' ? startMesos : startBuiltIn)(owner, agentsWith(0, 1));
    const args = [...gatewayFlags(flink.home), '--workers-backoff-initial', '100ms', '--workers-backoff-max', '1s'];
    this.gateway = new Gateway(owner, { master: this.cluster.address, args });
    await this.startGateway();
    const { conf, flags = [] } = BACK_ENDS[backEnd](folder);
    const fields = { flags, conf: { ...HEARTBEATS, ...conf }, savepoints: { keep: 1 } };
    this.application = new LedgerApplication(this.gateway, { id: 'ledger', jar, folder, fields, sandboxes: this.cluster.folder });
    this.ledger = this.application.ledger;
    this.foreign.plant(folder, 'state/README', 'state-of-another/run-1/checkpoints/model.pt');
    return this;
  }

  async startGateway() {
    await this.gateway.start().finally(() => this.#gateways.push(this.gateway.child));
  }

  newLabel(prefix = 'v') {
    return `${prefix}${++this.#labels}`;
  }

  /** @param {'jobmanager' | 'taskmanager'} role */
  pidsOf(role) {
    const isTaskManager = ({ argv }) => argv[0].endsWith('java') && argv.some((word) => word.endsWith('.TaskManagerRunner'));
    return (role === 'jobmanager' ? jobManagersUnder(this.cluster.folder) : this.cluster.processes().filter(isTaskManager)).map(({ pid }) => pid);
  }

  /** The oracle. It reads the job's output and the disk, and asks the gateway nothing. */
  audit() {
    this.ledger.audit();
    this.foreign.audit();
  }

  /** A killed JVM leaves some 40 MB of unpacked libraries. */
  tidy() {
    const ended = this.#find('stdout').map(dirname);
    const live = this.cluster.processes().flatMap(({ pid }) => {
      try {
        return [readlinkSync(`/proc/${pid}/cwd`)];
      } catch {
        return []; // It has ended.
      }
    });
    for (const sandbox of ended.filter((one) => !live.includes(one))) rmSync(join(sandbox, 'tmp'), { recursive: true, force: true });
  }

  /** Copies all that tells what happened. @param {string} target */
  async keepEvidence(target) {
    mkdirSync(join(target, 'workers'));
    writeFileSync(join(target, 'gateway.log'), this.#gateways.map(({ log }) => log).join('\n'));
    for (const file of [...this.#find('stdout'), ...this.#find('stderr')]) {
      const worker = file.match(/\/executors\/([^/]+)/)?.[1] ?? basename(dirname(file));
      cpSync(file, join(target, 'workers', `${worker}.${basename(file)}`));
    }
    const events = await this.application.events().catch((error) => [{ message: error.message }]);
    writeFileSync(join(target, 'events.jsonl'), events.map((event) => `${JSON.stringify(event)}\n`).join(''));
    // The job would otherwise rename files under the copy.
    for (const pid of [...this.pidsOf('jobmanager'), ...this.pidsOf('taskmanager')]) process.kill(pid, 'SIGKILL');
    await this.gateway.stop('SIGKILL');
    cpSync(this.application.folder, join(target, 'job'), { recursive: true, verbatimSymlinks: true });
  }

  #find(name) {
    const args = [this.cluster.folder, '-ignore_readdir_race', '-name', 'tmp', '-prune', '-o', '-type', 'f', '-name', name, '-print'];
    return execFileSync('find', args, { encoding: 'utf8' }).split('\n').filter(Boolean);
  }
}
