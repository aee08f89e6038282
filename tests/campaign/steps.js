// A step is a fault at a drawn timing. It ends when the job commits output again and the oracle is content.
import assert from 'node:assert/strict';
import { setTimeout as pause } from 'node:timers/promises';
import { JVM_SECONDS } from '../support/flink.js';
import { ACTIONS, CREATE, settle } from './actions.js';
import { BLOWS, MISSED } from './blows.js';

/** @typedef {import('./stage.js').Stage} Stage */
/** @typedef {import('./dice.js').Dice} Dice */
/** @typedef {import('./actions.js').Action} Action */
/** @typedef {(words: string) => void} Tell Adds to the step's line. */

/** @param {string} name @returns {Action} */
const blowAsAction = (name) => ({
  startsRun: name === 'kill-jobmanager',
  async begin(stage, dice) {
    const what = await BLOWS[name](stage, dice, JVM_SECONDS);
    assert.notEqual(what, MISSED, `${name} found nothing to hit`);
    return { what };
  },
});

/** @type {Record<string, Action>} */
export const FAULTS = { ...Object.fromEntries(Object.keys(BLOWS).map((name) => [name, blowAsAction(name)])), ...ACTIONS };

/** These start at most one JVM, so a deck has two of each. */
export const CHEAP_FAULTS = ['fail-task', 'savepoint', 'kill-gateway', 'kill-taskmanager'];

/** @param {Stage} stage @param {Action} action @param {Dice} dice @param {Tell} tell */
async function begin(stage, action, dice, tell) {
  const begun = await action.begin(stage, dice);
  if (begun.what) tell(`(${begun.what})`);
  return begun;
}

/** Its target may be between two processes, or suspended. @param {Stage} stage @param {Dice} dice @param {Tell} tell */
async function anyBlow(stage, dice, tell) {
  const name = dice.pick(Object.keys(BLOWS));
  tell(name);
  const what = await BLOWS[name](stage, dice, 5);
  if (what) tell(`(${what})`);
}

/**
 * Each gives what the output must show afterwards. A blow may have a change called off or rolled back.
 * @type {Record<string, (stage: Stage, action: Action, dice: Dice, tell: Tell) => Promise<object | undefined>>}
 */
const TIMINGS = {
  async alone(stage, action, dice, tell) {
    const { finish, expected } = await begin(stage, action, dice, tell);
    await finish?.(false);
    return expected;
  },

  async twice(stage, action, dice, tell) {
    await TIMINGS.alone(stage, action, dice, tell);
    tell('and again');
    await pause(dice.between(0, 3000));
    await action.prepare?.(stage);
    return TIMINGS.alone(stage, action, dice, tell);
  },

  async midway(stage, action, dice, tell) {
    const { finish } = await begin(stage, action, dice, tell);
    // Most delays are short, since a savepoint is.
    const millis = Math.round(dice.between(0, 1) ** 3 * 4000);
    tell(`and after ${millis} ms`);
    await pause(millis);
    await anyBlow(stage, dice, tell);
    await finish?.(true);
  },

  async early(stage, action, dice, tell) {
    const held = stage.application.holdNextStart();
    await TIMINGS.alone(stage, action, dice, tell);
    await held();
    tell('and before the first checkpoint');
    await anyBlow(stage, dice, tell);
    stage.ledger.clear('hold');
  },
};

/** @param {Stage} stage @param {string} fault One of FAULTS, or "create". @param {Dice} dice @param {Tell} tell */
export async function takeStep(stage, fault, dice, tell) {
  const action = fault === 'create' ? CREATE : FAULTS[fault];
  const timings = ['alone', 'alone', 'alone', 'alone', 'twice', 'midway', 'midway', ...(action.startsRun ? ['early', 'early'] : [])];
  const timing = action === CREATE ? 'early' : dice.pick(timings);
  tell(fault);
  await action.prepare?.(stage);
  const expected = await TIMINGS[timing](stage, action, dice, tell);
  await settle(stage);
  stage.audit();
  for (const [key, value] of Object.entries(expected ?? {})) {
    if (stage.present[key] !== value) assert.fail(`the output has the ${key} ${stage.present[key]}, not ${value}: ${(await stage.application.status()).message}`);
  }
}
