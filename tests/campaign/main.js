// Seeded faults against a job on real Flink. docs/campaign.md describes it.
import { randomInt } from 'node:crypto';
import { mkdtempSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { parseArgs } from 'node:util';
import { FLINK_1_20, FLINK_2_2 } from '../support/flink.js';
import { WITHOUT_MESOS } from '../support/mesos.js';
import { Dice, MOST_SEED } from './dice.js';
import { BACK_ENDS, Stage } from './stage.js';
import { CHEAP_FAULTS, FAULTS, takeStep } from './steps.js';

const USAGE = `Usage: ./dev campaign [FLAG...]

  --seed N          From 1 to ${MOST_SEED}; by default a new one
  --steps N         In all, shared among the back ends and versions; by default 300
  --backend NAMES   Of ${Object.keys(BACK_ENDS).join(', ')}; by default all
  --flink VERSIONS  Of 2.2, 1.20; by default both. ForSt runs on 2.2 only
  --master NAME     built-in, which is the default, or mesos, which needs MESOS_BIN_DIR
  --faults NAMES    By default all of:
${Object.keys(FAULTS).map((name) => `                      ${name}`).join('\n')}

Commas part the names in a list.`;

function refuse(message) {
  console.error(`campaign: ${message}\n\n${USAGE}`);
  process.exit(2);
}

function readFlags() {
  const names = ['seed', 'steps', 'backend', 'flink', 'master', 'faults'];
  try {
    return parseArgs({ options: { ...Object.fromEntries(names.map((name) => [name, { type: 'string' }])), help: { type: 'boolean' } } }).values;
  } catch (error) {
    return refuse(error.message);
  }
}

const flags = readFlags();
if (flags.help) {
  console.log(USAGE);
  process.exit(0);
}

function count(flag, otherwise) {
  const number = Number(flags[flag] ?? otherwise);
  return Number.isInteger(number) && number >= 1 && number <= MOST_SEED ? number : refuse(`--${flag} takes a number from 1 to ${MOST_SEED}`);
}

function chosen(flag, all) {
  const names = flags[flag]?.split(',') ?? all;
  return names.every((name) => all.includes(name)) ? names : refuse(`--${flag} takes some of ${all.join(', ')}`);
}

const [seed, steps, master] = [count('seed', randomInt(1, MOST_SEED)), count('steps', 300), flags.master ?? 'built-in'];
const [backEnds, versions, faults] = [chosen('backend', Object.keys(BACK_ENDS)), chosen('flink', ['2.2', '1.20']), chosen('faults', Object.keys(FAULTS))];
if (!['built-in', 'mesos'].includes(master)) refuse('--master takes built-in or mesos');

// Each leg of the whole matrix has its own dice, so that it draws the same when it runs alone.
const seeded = new Dice(seed);
const legs = [FLINK_2_2, FLINK_1_20]
  .flatMap((flink) => Object.keys(BACK_ENDS).map((backEnd) => ({ flink, backEnd, master, dice: seeded.fork() })))
  .filter(({ flink, backEnd }) => versions.includes(flink.version) && backEnds.includes(backEnd) && (backEnd !== 'forst' || flink === FLINK_2_2));
if (legs.length === 0) refuse('Flink 1.20 has no ForSt with asynchronous state');
const lacking = [FLINK_2_2.skip, ...legs.map(({ flink }) => flink.skip), master === 'mesos' && WITHOUT_MESOS].find(Boolean);
if (lacking) refuse(lacking);

/** @type {(() => unknown)[]} */
const cleanUps = [];
async function cleanUp() {
  for (const step of cleanUps.splice(0)) await step();
}
for (const signal of ['SIGINT', 'SIGTERM']) process.once(signal, () => cleanUp().finally(() => process.exit(1)));

/** Whether it passed. */
async function runLeg(leg, length) {
  const { backEnd, flink, dice } = leg;
  const stage = await new Stage().start({ after: (step) => cleanUps.push(step) }, leg);
  const deck = dice.fork().deal([...faults, ...faults.filter((name) => CHEAP_FAULTS.includes(name))]);
  let [number, line] = [0, ''];
  try {
    while (number < length) {
      const began = Date.now();
      line = `${backEnd} ${flink.version} ${++number}/${length}:`;
      await takeStep(stage, number === 1 ? 'create' : deck.next().value, dice.fork(), (words) => (line += ` ${words}`));
      console.log(`${line}; ${stage.ledger.entries().length} records, ${((Date.now() - began) / 1000).toFixed(0)} s`);
      stage.tidy();
    }
    line = `${backEnd} ${flink.version}: the last suspension`;
    await stage.application.apply({ ...stage.present, upgrade: 'savepoint' });
    await stage.application.suspendAndAudit();
    stage.audit();
    return true;
  } catch (error) {
    const evidence = mkdtempSync(join(tmpdir(), 'offergate-campaign-'));
    const again = `--seed ${seed} --backend ${backEnd} --flink ${flink.version} --steps ${number} --master ${master}`;
    console.log(`${line}; FAILED\n${error.message}\nThe logs and the job's folder are in ${evidence}`);
    console.log(`The same draws: ./dev campaign ${again}${flags.faults ? ` --faults ${flags.faults}` : ''}`);
    await stage.keepEvidence(evidence);
    return false;
  }
}

console.log(`Seed ${seed}: ${steps} steps on the ${master} master`);
let failures = 0;
for (const [index, leg] of legs.entries()) {
  const length = Math.ceil((steps - index) / legs.length);
  if (length > 0 && !(await runLeg(leg, length).finally(cleanUp))) failures++;
}
console.log(failures === 0 ? `All ${steps} steps passed` : `Seed ${seed} failed for ${failures} of ${legs.length} pairs of back end and version`);
process.exitCode = failures === 0 ? 0 : 1;
