// What a user does to the application.
import assert from 'node:assert/strict';
import { existsSync, readdirSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { localPath, watch } from '../applications/ledger_application.js';

/** @typedef {import('./stage.js').Stage} Stage */
/** @typedef {import('./dice.js').Dice} Dice */

/**
 * @typedef {object} Begun An action that is under way.
 * @property {string} [what] What was drawn.
 * @property {(isDisturbed: boolean) => Promise<unknown>} [finish] The rest, after any blow that falls in between.
 * @property {{label?: string, parallelism?: number}} [expected] What the output then shows, unless a blow fell.
 */

/**
 * @typedef {object} Action
 * @property {boolean} [startsRun] Whether a new JobManager follows and runs the job.
 * @property {(stage: Stage) => Promise<unknown>} [prepare]
 * @property {(stage: Stage, dice: Dice) => Promise<Begun>} begin
 */

const BAD_VERSIONS = ['main-throws', 'misfit', 'fails', 'bad-snapshot', 'dies-after-checkpoint'];

/** Waits for output of a version that is not a bad one, and notes what runs. @param {Stage} stage */
export async function settle(stage) {
  const { application, ledger } = stage;
  const isGood = async ({ phase }) => {
    // A stop that a blow seemed to have cut short can still go through.
    if (phase === 'suspended') await application.patch({ suspended: false });
    return ledger.entries().at(-1)?.label.startsWith('v');
  };
  const { version } = await application.commits(isGood, 'new output of a good version');
  const { label, parallelism } = ledger.entries().at(-1);
  stage.present = { label, parallelism };
  stage.versions.set(version, stage.present);
}

/** @param {Stage} stage */
async function upgrade(stage, by = 'savepoint') {
  const expected = { ...stage.present, label: stage.newLabel() };
  await stage.application.apply({ ...expected, upgrade: by });
  return { what: `to ${expected.label} by ${by}`, expected };
}

/** Deletes the application until it is gone, and creates it again on the same folder. @param {Stage} stage */
async function recreate(stage, mayFail = false) {
  const { application, gateway } = stage;
  await watch('the deletion', async () => {
    const { status, body } = await gateway.request('DELETE', application.path);
    assert.ok(status < 300 || status === 404 || (status === 409 && mayFail), `DELETE gave ${status}: ${JSON.stringify(body)}`);
    return status === 404;
  });
  stage.versions.clear();
  await application.create(stage.present);
}

/** @type {Action} */
export const CREATE = {
  startsRun: true,
  begin: ({ application, present }) => application.create(present).then(() => ({})),
};

/** @type {Record<string, Action>} */
export const ACTIONS = {
  upgrade: {
    startsRun: true,
    begin: (stage, dice) => upgrade(stage, dice.pick(['savepoint', 'savepoint', 'checkpoint'])),
  },

  'bad-upgrade': {
    async prepare(stage) {
      await settle(stage);
      await stage.application.reaches('running', ({ stable }) => stable);
    },
    async begin(stage, dice) {
      const { application, present } = stage;
      const what = dice.pick(BAD_VERSIONS);
      // However slow the machine is, it must not pass for stable before it fails.
      await application.apply({ ...present, label: stage.newLabel('bad'), flags: [...application.fields.flags, what], stable_after: '30m' });
      return { what, expected: present, finish: () => application.until('a rollback', ({ rolled_back }) => rolled_back) };
    },
  },

  rescale: {
    startsRun: true,
    async begin({ application, gateway }, dice) {
      const now = (await gateway.call('GET', application.path)).parallelism;
      const parallelism = dice.pick([1, 2, 3].filter((one) => one !== now));
      await application.patch({ parallelism });
      return { what: `to ${parallelism}`, expected: { parallelism } };
    },
  },

  rollback: {
    startsRun: true,
    async prepare(stage) {
      await settle(stage);
      if ([...stage.versions.values()].some(({ label }) => label !== stage.present.label)) return;
      await upgrade(stage);
      await settle(stage);
    },
    async begin({ application, gateway, versions, present }, dice) {
      const [version, expected] = dice.pick([...versions].filter(([, { label }]) => label !== present.label));
      // The campaign also judges releases that keep no versions. Their users apply the old spec.
      const keepsVersions = (await gateway.request('GET', `${application.path}/versions`)).status !== 404;
      await (keepsVersions ? application.post('rollback', { version }) : application.apply(expected));
      return { what: `to ${expected.label}`, expected };
    },
  },

  suspend: {
    startsRun: true,
    async begin({ application, gateway }) {
      await application.patch({ suspended: true });
      const isCalledOff = async () => !(await gateway.call('GET', application.path)).suspended;
      const finish = async (isDisturbed) => {
        const { phase, message } = await application.until('a suspension', async (status) => status.phase === 'suspended' || isCalledOff());
        assert.ok(phase === 'suspended' || isDisturbed, `the suspension was called off: ${message}`);
        await application.patch({ suspended: false });
      };
      return { finish };
    },
  },

  savepoint: {
    prepare: settle,
    async begin({ application, foreign }) {
      const { number } = (await application.post('savepoints')).status.savepoint_in_progress;
      const finish = async (isDisturbed) => {
        const status = await application.until('a savepoint', ({ savepoint_in_progress }) => !savepoint_in_progress);
        const taken = status.savepoints.find((one) => one.number === number);
        assert.ok(taken || isDisturbed, `the savepoint failed: ${status.savepoint_error}`);
        if (taken) foreign.watch(localPath(taken.path));
      };
      return { finish };
    },
  },

  // Flink goes back to the checkpoint before it, so the sink aborts the savepoint's transactions.
  'abandon-savepoint': {
    prepare: settle,
    async begin({ application, foreign, ledger }) {
      foreign.watch(localPath(await application.takeLastSavepoint()));
      await application.trip();
      const starts = ledger.starts();
      await application.kill('jobmanager');
      await application.until('the next run', () => ledger.starts() > starts);
      ledger.clear('hold');
      return {};
    },
  },

  'stop-through-flink': {
    startsRun: true,
    prepare: settle,
    async begin(stage, dice) {
      const { application, ledger } = stage;
      const ways = {
        restart: () => application.post('restart'),
        resume: () => application.patch({ suspended: false }),
        upgrade: () => upgrade(stage),
        recreate: () => recreate(stage),
      };
      const way = dice.pick(Object.keys(ways));
      const targetDirectory = dice.chance(0.5) ? join(application.folder, stage.newLabel('savepoints-')) : undefined;
      const attempts = ledger.attempts();
      await application.tellFlink('stop', { targetDirectory, formatType: stage.backEnd === 'forst' ? 'NATIVE' : 'CANONICAL' });
      const finish = async (isDisturbed) => {
        const hasStopped = ({ phase }) => phase === 'suspended' || phase === 'finished';
        if (!hasStopped(await application.until('a stop', (status) => hasStopped(status) || (isDisturbed && ledger.attempts() > attempts)))) return;
        if (targetDirectory) stage.foreign.watch(targetDirectory);
        await ways[way]();
      };
      return { what: `then ${way}`, finish };
    },
  },

  'delete-and-create': {
    startsRun: true,
    prepare: settle,
    async begin(stage, dice) {
      const isForced = dice.chance(0.3);
      // A gateway that is killed meanwhile gives no reply.
      const reply = stage.gateway.request('DELETE', `${stage.application.path}${isForced ? '?force=true' : ''}`).catch(() => undefined);
      const finish = async (isDisturbed) => {
        const { status, body } = (await reply) ?? {};
        assert.ok(status !== 409 || isDisturbed, `DELETE was refused: ${JSON.stringify(body)}`);
        await recreate(stage, isDisturbed);
      };
      return { what: isForced ? 'forced' : '', finish, expected: stage.present };
    },
  },

  // In the present run's folder, and under the names that the next runs would take.
  'leave-files': {
    prepare: settle,
    async begin(stage) {
      const { stateDir } = stage.application;
      const last = Math.max(...readdirSync(stateDir).map((name) => Number(name.match(/^run-(\d+)$/)?.[1] ?? 0)));
      const { run } = await stage.application.status();
      const own = ['notes.txt', 'checkpoints/model.pt', 'savepoints/mine/plan.txt'].map((name) => `run-${run}/${name}`);
      const names = [...own, `run-${last + 1}/checkpoints/model.pt`, `run-${last + 2}/results.csv`];
      stage.foreign.plant(stateDir, ...names.filter((name) => !existsSync(join(stateDir, name))));
      const link = join(stateDir, stage.newLabel('link-'));
      symlinkSync('nowhere', link);
      stage.foreign.watch(link);
      return {};
    },
  },
};
