import assert from 'node:assert/strict';
import { execFile } from 'node:child_process';
import { mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';
import { Child } from './child.js';
import { temporaryFolder, until } from './lifetime.js';
import { javaFor } from './quick_java.js';

/** @typedef {import('./lifetime.js').Owner} Owner */
/** @typedef {{version: string, home: string, scripts: string, skip: string | false}} Flink Pass `skip` to a test's options. */

/** @param {string} version @param {string} variable @returns {Flink} */
function installed(version, variable) {
  const home = process.env[variable] ?? '';
  const scripts = process.env[variable.replace('HOME', 'SCRIPTS')] ?? join(home, 'bin');
  return { version, home, scripts, skip: !home && `set ${variable} to a Flink ${version} distribution` };
}

export const FLINK_2_2 = installed('2.2', 'FLINK_HOME');
export const FLINK_1_20 = installed('1.20', 'FLINK_1_20_HOME');

/** Pass it as the `skip` of a test that takes too long for every run. */
export const WITHOUT_FULL_MATRIX = !process.env.FULL_MATRIX && 'set FULL_MATRIX to run the long tests too';

/** A JVM that lives for seconds gains nothing from the optimising compiler or a parallel collector. */
export const CHEAP_JVM = ['-XX:TieredStopAtLevel=1', '-XX:+UseSerialGC', '-Xshare:auto', '-XX:-UsePerfData'];

/** How long a step that starts JVMs may take on a busy machine. */
export const JVM_SECONDS = Number(process.env.JVM_SECONDS ?? 300);

/** Flink keys for both sides of a test cluster: cheap JVMs, and no timeout that a busy machine could hit. */
export const TEST_CONF = {
  'env.java.opts.taskmanager': CHEAP_JVM.join(' '),
  'heartbeat.timeout': '180 s',
  'pekko.ask.timeout': '120 s',
  'pekko.lookup.timeout': '120 s',
};

export const LOG_TO_CONSOLE = `rootLogger.level=INFO
rootLogger.appenderRef.out.ref=out
appender.out.name=out
appender.out.type=Console
appender.out.layout.type=PatternLayout
appender.out.layout.pattern=%d %-5p %c{1} %m%n
`;

const run = promisify(execFile);

/** @type {Map<string, Promise<string>>} */
const jars = new Map();

/**
 * Compiles a program from java/ into a jar, once for each process, and gives the jar's path.
 * @param {string} name
 * @param {string} home The Flink to compile against. The result runs on either version.
 * @param {string[]} [classPath] Further jars.
 */
export function compileJar(name, home, classPath = []) {
  const compile = async () => {
    const folder = mkdtempSync(join(tmpdir(), 'offergate-test-'));
    process.on('exit', () => rmSync(folder, { recursive: true, force: true }));
    const [classes, jar] = [join(folder, 'classes'), join(folder, `${name}.jar`)];
    const source = fileURLToPath(new URL(`java/${name}.java`, import.meta.url));
    const dist = readdirSync(join(home, 'lib')).filter((file) => file.startsWith('flink-dist'));
    const path = [...dist.map((file) => join(home, 'lib', file)), ...classPath].join(':');
    const cheap = CHEAP_JVM.map((option) => `-J${option}`);
    await run('javac', [...cheap, '--release', '11', '-proc:none', '-Xlint:all', '-Werror', '-cp', path, '-d', classes, source]);
    await run('jar', [...cheap, '--create', '--file', jar, '--main-class', name, '-C', classes, '.']);
    return jar;
  };
  if (!jars.has(name)) jars.set(name, compile());
  return /** @type {Promise<string>} */ (jars.get(name));
}

/** The arguments and the results of one run of java/ProbeJob.java. */
export class Probe {
  /** @param {Owner} owner @param {{parallelism: number, hold?: boolean}} options With `hold` it runs until `release`. */
  constructor(owner, { parallelism, hold = false }) {
    this.parallelism = parallelism;
    this.folder = temporaryFolder(owner);
    this.args = [String(parallelism), this.folder];
    if (!hold) this.release();
  }

  release() {
    writeFileSync(join(this.folder, 'release'), '');
  }

  /** One for each start of a subtask, so a restart adds some. `gpus` holds the indexes that Flink gave it. */
  reports() {
    const names = readdirSync(this.folder).filter((name) => name.endsWith('.report'));
    return names.sort().map((name) => {
      const [subtask, attempt] = name.split(/[-.]/).map(Number);
      const [worker, gpus, visibleDevices] = readFileSync(join(this.folder, name), 'utf8').split('\n');
      return { subtask, attempt, worker, gpus: gpus.split(',').filter(Boolean), visibleDevices };
    });
  }

  /** Waits until every subtask has started that attempt, and returns their reports. */
  started(attempt = 0) {
    const check = () => {
      const reports = this.reports().filter((report) => report.attempt === attempt);
      return reports.length === this.parallelism ? reports : undefined;
    };
    return until(`${this.parallelism} subtasks to start`, check, JVM_SECONDS);
  }
}

/** A client for a JobManager's REST API. */
class FlinkClient {
  /** Its log, where that is at hand. */
  child = { log: '' };

  /** @param {Owner} owner @param {string} url @param {string} home */
  constructor(owner, url, home, token = '') {
    this.headers = token ? { authorization: `Bearer ${token}` } : undefined;
    this.owner = owner;
    this.url = url;
    this.home = home;
  }

  /**
   * The body of a request that must succeed.
   * @param {string} method @param {string} path @param {string | FormData} [body] @returns {Promise<any>}
   */
  async call(method, path, body) {
    const response = await fetch(this.url + path, { method, body, headers: this.headers, signal: AbortSignal.timeout(JVM_SECONDS * 1000) });
    const text = await response.text();
    assert.ok(response.ok, `${method} ${path} gave ${response.status}: ${text.slice(0, 4000)}`);
    return JSON.parse(text);
  }

  /** @returns {Promise<any[]>} */
  async taskManagers() {
    return (await this.call('GET', '/v1/taskmanagers')).taskmanagers;
  }

  /** Waits until exactly `count` are registered, and returns them. @param {number} count */
  waitForTaskManagers(count) {
    const check = async () => {
      const registered = await this.taskManagers();
      assert.equal(registered.length, count, this.child.log.slice(-3000));
      return registered;
    };
    return until(`${count} TaskManagers`, check, JVM_SECONDS);
  }

  /** Submits the probe job and gives its id. @param {Probe} probe @returns {Promise<string>} */
  async submit(probe) {
    return this.submitJar(await compileJar('ProbeJob', this.home), probe.args);
  }

  /** @param {string} file @param {string[]} args @returns {Promise<string>} */
  async submitJar(file, args) {
    const form = new FormData();
    form.set('jarfile', new Blob([readFileSync(file)]), 'job.jar');
    const jar = (await this.call('POST', '/v1/jars/upload', form)).filename.split('/').pop();
    return (await this.call('POST', `/v1/jars/${jar}/run`, JSON.stringify({ programArgsList: args }))).jobid;
  }

  /** Fails as soon as the job ends in another way. @param {string} id @param {string} wanted */
  async waitForJob(id, wanted = 'FINISHED') {
    const check = async () => {
      const { status } = await this.call('GET', `/v1/jobs/${id}/status`);
      return [wanted, 'FINISHED', 'FAILED', 'CANCELED'].includes(status) && status;
    };
    const status = await until(`the job to be ${wanted}`, check, JVM_SECONDS).catch((error) => error.message);
    assert.equal(status, wanted, `${status}\n${this.child.log.slice(-6000)}`);
  }

  /** Runs the probe job to FINISHED and returns its reports. @param {number} parallelism */
  async runJob(parallelism) {
    const probe = new Probe(this.owner, { parallelism });
    await this.waitForJob(await this.submit(probe));
    return probe.reports();
  }
}

/** For a JobManager that the gateway runs. @param {Owner} owner @param {string} url @param {string} home */
export const sessionAt = (owner, url, home, token = '') => new FlinkClient(owner, url, home, token);

/**
 * @typedef {object} JobManagerOptions
 * @property {string} [home] The default is Flink 2.2.
 * @property {Record<string, unknown>} [conf]
 * @property {string} [configDir] A folder with a config.yaml, in place of `conf`.
 * @property {string} [entrypoint] The default is Flink's standalone session.
 * @property {string[]} [classPath] Further jars.
 * @property {string[]} [args]
 * @property {Record<string, string>} [env]
 */

/** A JobManager on loopback. */
export class JobManager extends FlinkClient {
  /** HOST:PORT, for a pool's `flink.jobmanager`. */
  rpc = '';

  /** Starts the process without waiting for it. @param {Owner} owner @param {JobManagerOptions} options */
  constructor(owner, { home = FLINK_2_2.home, conf, configDir, entrypoint, classPath = [], args = [], env }) {
    super(owner, '', home);
    const folder = temporaryFolder(owner);
    const settings = {
      'jobmanager.rpc.address': '127.0.0.1',
      'jobmanager.rpc.port': 0,
      'jobmanager.bind-host': '127.0.0.1',
      'rest.address': '127.0.0.1',
      'rest.bind-address': '127.0.0.1',
      'rest.port': 0,
      ...TEST_CONF,
      ...conf,
    };
    const lines = Object.entries(settings).map(([key, value]) => `${key}: ${JSON.stringify(value)}\n`);
    writeFileSync(join(folder, 'config.yaml'), lines.join(''));
    writeFileSync(join(folder, 'log4j.properties'), LOG_TO_CONSOLE);
    const argv = [javaFor(home), '-cp', [join(home, 'lib/*'), ...classPath].join(':')];
    argv.push(...CHEAP_JVM, '-Xmx512m', '--add-opens=java.base/java.util=ALL-UNNAMED');
    argv.push(`-Djava.io.tmpdir=${folder}`, `-Dlog4j.configurationFile=${folder}/log4j.properties`);
    argv.push(entrypoint ?? 'org.apache.flink.runtime.entrypoint.StandaloneSessionClusterEntrypoint');
    this.child = new Child(owner, [...argv, '--configDir', configDir ?? folder, ...args], { cwd: folder, env });
  }

  async ready() {
    [, this.rpc] = await this.child.logged(/Actor system started at pekko[.\w]*:\/\/flink@(\S+)/, JVM_SECONDS);
    this.url = `http://${(await this.child.logged(/Rest endpoint listening at (\S+)/, JVM_SECONDS))[1]}`;
    await until('the JobManager to answer', () => this.child.ended || this.call('GET', '/v1/overview'), JVM_SECONDS);
    assert.ok(!this.child.ended, this.child.log.slice(-6000));
    return this;
  }
}

/** @param {Owner} owner @param {JobManagerOptions} [options] */
export const startJobManager = (owner, options = {}) => new JobManager(owner, options).ready();
