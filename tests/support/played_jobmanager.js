// Plays an application's JobManagers over /driver/v1/report, so that a test needs no JVM.
import { createHash, randomBytes } from 'node:crypto';
import { setTimeout as pause } from 'node:timers/promises';
import { startChecked } from './checked_gateway.js';
import { startLocalMaster } from './gateway.js';
import { atEnd, temporaryFile } from './lifetime.js';
import { asJobManager, dataDirWithKnownKey } from './stand_in.js';

/** @typedef {import('./lifetime.js').Owner} Owner */
/** @typedef {import('./gateway.js').Gateway} Gateway */
/** @typedef {{path: string, run?: number, checkpoint?: number, savepoint?: boolean}} Point */
/** @typedef {{run: number, state?: Point, finished?: boolean}} RunRecord What a run that has begun leaves on disk. */

const REPORT_MS = 100;

/** @param {string} text */
export const digestOf = (text) => createHash('sha256').update(text).digest('hex');

/**
 * A gateway on a master that starts no process, and whose JobManagers can be played.
 * @param {Owner} owner @param {import('./checked_gateway.js').CheckedOptions} options
 */
export async function startForPlaying(owner, { agents, args = [], ...options } = {}) {
  const master = await startLocalMaster(owner, { agents, args: ['--no-processes'] });
  const driver = ['--artifacts-driver', temporaryFile(owner, 'driver.jar', '')];
  const dataDir = dataDirWithKnownKey(owner);
  return startChecked(owner, { ...options, master: master.address, args: [...driver, ...args], dataDir });
}

/** One JobManager. It says nothing until it is told to. */
export class PlayedJobManager {
  /** @type {Record<string, any>} What it reports. */
  facts = { protocol: 2, status: 'asking' };
  /** @type {any} Of the last orders that had one. */
  start;

  /** @param {Gateway} gateway @param {string} workerId */
  constructor(gateway, workerId) {
    this.gateway = gateway;
    this.workerId = workerId;
  }

  /** Sends its facts, and with them `once`. Gives the whole reply. @param {object} [once] */
  async report(once = {}) {
    const body = { ...this.facts, ...once };
    const reply = await this.gateway.request('POST', '/driver/v1/report', body, asJobManager(this.workerId));
    this.start = reply.body.start ?? this.start;
    return reply;
  }
}

/** Each JobManager of one application in turn, obeying its orders. Set the public members to change what it does. */
export class PlayedJob {
  /** @type {Record<string, unknown>} Laid over each report of a running job, such as `{restarts: 3}`. */
  says = {};
  /** @type {(start: any, origin?: Point) => object | undefined} Facts of a run that is about to begin, or its failure. */
  onStart = () => undefined;
  /** What each ordered savepoint fails with. */
  savepointError = '';
  /** While it is set, an ordered savepoint gets no answer. */
  savepointHangs = false;
  /** Whether it takes the checkpoints that the gateway asks for. */
  takesCheckpoints = true;
  /** @type {{start: any, origin?: Point}[]} Of each run that was permitted. */
  starts = [];
  /** @type {PlayedJobManager | undefined} */
  jobManager;
  /** @type {RunRecord[]} */
  #records = [];
  #lastRun = 0;
  #lastCheckpoint = 0;
  #runningSince = 0;
  #checkpointedAt = 0;

  /** It waits for the application, and plays until `owner` ends. @param {Owner} owner @param {Gateway} gateway */
  constructor(owner, gateway, /** @type {string} */ id) {
    this.gateway = gateway;
    this.id = id;
    let isOver = false;
    const playing = (async () => {
      for (; !isOver; await pause(REPORT_MS)) await this.#turn().catch(unlessGatewayIsAway);
    })();
    // The failure is thrown at the end.
    playing.catch(() => {});
    atEnd(owner, () => {
      isOver = true;
      return playing;
    });
  }

  /** Completes a checkpoint of the running job. */
  checkpoint() {
    const { facts, start } = this.jobManager;
    if (start.state_dir) this.#record(this.#point(`checkpoints/${facts.job_id}/chk-`, false));
    facts.checkpoints = { ...facts.checkpoints, completed: facts.checkpoints.completed + 1 };
    this.#checkpointedAt = Date.now();
  }

  /** Stops the job with a savepoint, as Flink's REST API does, and gives that savepoint's path. */
  stopThroughFlink() {
    const state = this.#point('savepoints/manual/savepoint-', true);
    this.#record(state);
    this.jobManager.facts.status = 'stopped';
    return state.path;
  }

  /** @param {'finished' | 'failed' | 'aborted'} status */
  end(status, message = '') {
    if (status === 'finished') this.#records.at(-1).finished = true;
    Object.assign(this.jobManager.facts, { status, message, jobs: 0 });
  }

  async #turn() {
    const { body } = await this.gateway.request('GET', `/v1/applications/${this.id}`);
    const workerId = body.status?.jobmanager;
    if (!workerId) return;
    if (workerId !== this.jobManager?.workerId) {
      if ((await this.gateway.request('GET', `/v1/workers/${workerId}`)).body.state !== 'running') return;
      this.jobManager = new PlayedJobManager(this.gateway, workerId);
    }
    const { facts } = this.jobManager;
    const { status, body: orders } = await this.jobManager.report(facts.status === 'running' ? this.#news() : {});
    if (status === 410 || status === 503) return;
    if (status !== 200) throw new Error(`a report of ${facts.status} gave ${status}: ${JSON.stringify(orders)}`);
    if (orders.action === 'claim') Object.assign(facts, { status: 'claiming', rivals: [], marks: [] });
    else if (orders.action === 'look' && ['asking', 'claiming'].includes(facts.status)) this.#look();
    else if (orders.action === 'run' && facts.status === 'found') this.#begin();
    else if (orders.action === 'run' && facts.status === 'running') this.#obey(orders);
  }

  #news() {
    const now = Date.now();
    const { checkpoints } = this.jobManager.facts;
    const age = checkpoints?.completed > 0 && { millis_since_last: now - this.#checkpointedAt };
    const said = checkpoints && { checkpoints: { ...checkpoints, ...age, ...this.says.checkpoints } };
    return { running_millis: now - this.#runningSince, ...this.says, ...said };
  }

  #look() {
    const { facts, start } = this.jobManager;
    const { line, request } = start;
    const floor = request ? request.after_run : line.run - 1;
    const last = start.state_dir ? this.#records.findLast(({ run }) => run > floor) : undefined;
    const named = request ? request.path : start.first_savepoint;
    this.#lastRun = Math.max(this.#lastRun, start.last_run) + 1;
    Object.assign(facts, { status: last?.finished ? 'finished' : 'found', run: this.#lastRun, rivals: undefined });
    facts.origin = last ? last.state : named ? { path: named } : undefined;
    if (start.jar) facts.jar = facts.jar_at_source = start.jar_digest || this.says.jar_at_source || digestOf(start.jar_as_given);
  }

  #begin() {
    const { facts, start } = this.jobManager;
    this.starts.push({ start, origin: facts.origin });
    const own = { status: 'running', listens: true, ...this.onStart(start, facts.origin) };
    if (own.status === 'running' && start.jar) {
      this.#records.push({ run: facts.run, state: facts.origin });
      Object.assign(facts, {
        begun: true,
        job_id: randomBytes(16).toString('hex'),
        jobs: 1,
        parallelism: start.parallelism || 1,
        restarts: 0,
        checkpoints: { completed: 0, failed_in_a_row: 0, overdue_after_millis: start.state_dir ? 720_000 : 0 },
      });
    }
    Object.assign(facts, own);
    this.#runningSince = Date.now();
  }

  #obey({ savepoint, checkpoint, dispose }) {
    const { facts } = this.jobManager;
    facts.disposed = dispose;
    if (checkpoint && this.takesCheckpoints) this.checkpoint();
    if (!savepoint || this.savepointHangs || savepoint.number === facts.savepoint?.number) return;
    const { number, stops } = savepoint;
    if (this.savepointError) {
      facts.savepoint = { number, error: this.savepointError };
      return;
    }
    facts.savepoint = { number, state: this.#point(`savepoints/${number}/savepoint-`, true) };
    if (!stops) return;
    this.#record(facts.savepoint.state);
    facts.status = 'starting';
  }

  /** @param {string} prefix Of its path within the run's folder. @param {boolean} savepoint @returns {Point} */
  #point(prefix, savepoint) {
    const { facts, start } = this.jobManager;
    const checkpoint = ++this.#lastCheckpoint;
    return { path: `${start.state_dir}/run-${facts.run}/${prefix}${checkpoint}`, run: facts.run, checkpoint, savepoint };
  }

  /** @param {Point} state */
  #record(state) {
    this.jobManager.facts.newest = this.#records.at(-1).state = state;
  }
}

/** A test may stop the gateway, and a JobManager outlasts that. @param {any} error */
function unlessGatewayIsAway(error) {
  if (!['ECONNREFUSED', 'ECONNRESET', 'EPIPE', 'UND_ERR_SOCKET'].includes(error.code ?? error.cause?.code)) throw error;
}
