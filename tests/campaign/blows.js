// What can hit a running system at any moment. Each waits up to `seconds` for its target, and says what it did.
import { setTimeout as pause } from 'node:timers/promises';
import { until } from '../support/lifetime.js';

/** @typedef {import('./stage.js').Stage} Stage */
/** @typedef {import('./dice.js').Dice} Dice */
/** @typedef {(stage: Stage, dice: Dice, seconds: number) => Promise<string>} Blow */

export const HEARTBEAT_SECONDS = 10;
export const MISSED = 'missed';

/** Whether `check` came true in time. */
const within = (seconds, check) => until('', check, seconds).catch(() => false);

/** Whether the process was still there. */
function signal(pid, name) {
  try {
    return process.kill(pid, name);
  } catch (error) {
    if (error.code !== 'ESRCH') throw error;
    return false;
  }
}

/** Gives the id of the process that got the signal. */
const hit = (stage, role, name, seconds) => within(seconds, () => stage.pidsOf(role).find((pid) => signal(pid, name)));

/** @returns {Blow} */
const kill = (role) => async (stage, dice, seconds) => {
  const pid = await hit(stage, role, 'SIGKILL', seconds);
  if (!pid) return MISSED;
  await until(`the ${role} to die`, () => !stage.pidsOf(role).includes(pid));
  return '';
};

/** It wakes before anyone notices, just after it has been given up, or once another has taken its place. @returns {Blow} */
const freeze = (role) => async (stage, dice, seconds) => {
  const length = dice.pick([dice.between(0.5, 3), HEARTBEAT_SECONDS + dice.between(0, 3), 60]);
  const attempts = stage.ledger.attempts();
  const pid = await hit(stage, role, 'SIGSTOP', seconds);
  if (!pid) return MISSED;
  const isReplaced = await within(length, () => !stage.pidsOf(role).includes(pid) || stage.ledger.attempts() > attempts);
  signal(pid, 'SIGCONT');
  return isReplaced ? 'until replaced' : `${length.toFixed(1)} s`;
};

/** Meanwhile the JobManager may die too, after checkpoints that the gateway has not heard of. */
async function whileAway(stage, dice, longest) {
  const [length, killsJobManager] = [dice.between(0, longest), dice.chance(0.25)];
  await pause(length * 1000);
  const hasKilled = killsJobManager && (await kill('jobmanager')(stage, dice, 0)) !== MISSED;
  return `${length.toFixed(1)} s${hasKilled ? ', and the JobManager dies' : ''}`;
}

/** @type {Record<string, Blow>} */
export const BLOWS = {
  'kill-jobmanager': kill('jobmanager'),
  'kill-taskmanager': kill('taskmanager'),
  'freeze-jobmanager': freeze('jobmanager'),
  'freeze-taskmanager': freeze('taskmanager'),

  async 'kill-gateway'(stage, dice) {
    await stage.gateway.stop('SIGKILL');
    const what = await whileAway(stage, dice, 3);
    await stage.startGateway();
    return what;
  },

  async 'freeze-gateway'(stage, dice) {
    stage.gateway.child.process.kill('SIGSTOP');
    const what = await whileAway(stage, dice, HEARTBEAT_SECONDS + 2);
    stage.gateway.child.process.kill('SIGCONT');
    return what;
  },

  async 'fail-task'({ ledger }, dice, seconds) {
    ledger.cue('trip');
    const hasTripped = await within(seconds, () => !ledger.isCued('trip'));
    ledger.clear('trip');
    return hasTripped ? '' : MISSED;
  },
};
