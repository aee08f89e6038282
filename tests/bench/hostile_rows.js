// Legal requests with which one team could stop or starve another.
import { setTimeout as pause } from 'node:timers/promises';
import { PlayedJob } from '../support/played_jobmanager.js';
import { asJobManager } from '../support/stand_in.js';
import { CROWD_SECONDS, envOf, reportAnswers } from './costly_rows.js';
import { atLeast } from './figures.js';
import { inParallel, pollUntil, pool, scaled, send, withOwner } from './harness.js';

/** @typedef {import('./costly_rows.js').Row} Row */
/** @typedef {import('./harness.js').Answer} Answer */

// Long enough for work that waits to earmark agents.
const hold = () => pause(CROWD_SECONDS * 1000);
const NOWHERE = { constraints: [['rack', 'IS', 'none']] };

/** @param {string} prefix @param {number} count */
const ids = (prefix, count) => Array.from({ length: count }, (_, i) => `${prefix}-${i}`);

/** Repeats a request on each of some connections, and gives all the answers. @param {number} connections @param {() => Promise<Answer>} ask */
async function repeated(connections, ask) {
  const end = Date.now() + CROWD_SECONDS * 1000;
  /** @type {Answer[]} */
  const answers = [];
  await Promise.all(Array.from({ length: connections }, async () => {
    while (Date.now() < end) answers.push(await ask());
  }));
  return answers;
}

/** @type {Row} */
const stuckUpgrade = (busy, report, costBegins) => withOwner(async (owner) => {
  const { gateway } = busy;
  const count = scaled(10_000, 20);
  const taskmanager = { cpus: 0.1, memory: '1g', placement: { constraints: [['@hostname', 'UNIQUE']] } };
  const spec = { id: 'stuck', jar: '/job.jar', upgrade: 'stateless', upgrade_timeout: '3650d', taskmanager };
  const path = `/v1/applications/${spec.id}`;
  new PlayedJob(owner, gateway, spec.id);
  await gateway.call('POST', '/v1/applications', spec);
  const { status } = await pollUntil(gateway, path, 'the job to run', (body) => body.status.phase === 'running');
  const options = { headers: asJobManager(status.jobmanager) };
  await inParallel(ids('', count), () => send(gateway, 'POST', `/driver/v1/pools/${spec.id}-taskmanager/workers`, {}, options));
  await busy.addedWorkersRunning(count + 1);
  costBegins();
  await gateway.call('PUT', `${path}?force=true`, { ...spec, jobmanager: { placement: NOWHERE } });
  await hold();
  const kept = (await gateway.call('GET', '/v1/reservations')).reservations.find((/** @type {any} */ { purpose }) => purpose === 'upgrade');
  report('agents on which it keeps room', kept?.agents.length ?? 0, '', atLeast(count));
  await gateway.call('DELETE', `${path}?force=true`);
});

/** @type {Row} */
async function allCpus(busy, report) {
  await busy.add({ ...pool('all-cpus', scaled(10_000)), cpus: 64, gpus: 0 });
  await hold();
  report('agents whose CPUs it has', (await busy.gateway.call('GET', '/v1/pools/all-cpus')).status.running, '', atLeast(1));
}

/** @type {Row} */
async function neverStarting(busy, report) {
  const answers = [];
  for (const id of ids('never', 4)) answers.push(await busy.tryToAdd({ ...pool(id, scaled(50_000)), placement: NOWHERE }));
  reportAnswers(report, answers, 201, 400);
  await hold();
}

/** @type {Row} */
async function largeSpecs(busy, report) {
  const answers = [];
  for (const id of ids('large', scaled(259))) answers.push(await busy.tryToAdd({ ...pool(id, 0), env: envOf(500) }));
  reportAnswers(report, answers, 201, 400);
  await hold();
}

/** @type {Row} */
async function urgentStream({ gateway }, report) {
  let jobs = 0;
  const answers = await repeated(20, async () => {
    const id = `urgent-${jobs++}`;
    const answer = await send(gateway, 'POST', '/v1/pools', { ...pool(id, 1), priority: 1_000_000 });
    await pause(1000);
    await gateway.call('DELETE', `/v1/pools/${id}`);
    return answer;
  });
  reportAnswers(report, answers, 201);
}

/** @type {Row} */
async function blockedGang(busy, report) {
  // It would fit these racks if they were empty, so it earmarks their agents.
  const placement = { gang: true, constraints: [['rack', 'LIKE', 'r1?[0-9]']] };
  const count = scaled(2000);
  await busy.add({ ...pool('gang', count), cpus: 64, gpus: 0, priority: 1_000_000, placement });
  await hold();
  await hold();
  const { reservations } = await busy.gateway.call('GET', '/v1/reservations');
  report('agents that are kept for it', new Set(reservations.flatMap((/** @type {any} */ { agents }) => agents)).size, '', atLeast(1));
}

/** @type {Row} */
async function longLine(busy, report) {
  /** @type {Answer[]} */
  const answers = [];
  await inParallel(ids('nowhere', scaled(12_000)), async (id) => answers.push(await busy.add({ ...pool(id, 1), gpus: 9, priority: 1_000_000 })));
  reportAnswers(report, answers, 201);
  await hold();
}

/** @type {Row} */
async function historyFlood({ gateway }, report) {
  const answers = await repeated(1, async () => {
    const answer = await send(gateway, 'POST', '/v1/pools', { ...pool('flood', scaled(10_001)), placement: NOWHERE });
    await gateway.call('DELETE', '/v1/pools/flood');
    return answer;
  });
  reportAnswers(report, answers, 201);
}

/** @type {Row} */
async function readers(busy, report) {
  const { gateway } = busy;
  await busy.add(pool('read', 1));
  const [{ id }] = await gateway.waitForWorkers('read', 'running', 1);
  const paths = [`/v1/workers/${id}/logs`, '/v1/usage?by=pool'];
  let asked = 0;
  reportAnswers(report, await repeated(20, () => send(gateway, 'GET', paths[asked++ % paths.length])));
}

/** @type {Row} */
async function patternPlans({ gateway }, report) {
  const pools = ids('p', scaled(34_000, 2000)).map((id, i) => ({
    id,
    command: { argv: ['x'] },
    placement: { constraints: [['r', 'LIKE', `(.?){500}z${i}`]] },
  }));
  reportAnswers(report, await repeated(1, () => send(gateway, 'POST', '/v1/plan', pools)), 400);
}

/** @type {Record<string, Row>} */
export const hostileRows = {
  'stuck-upgrade': stuckUpgrade,
  'all-cpus': allCpus,
  'never-starting': neverStarting,
  'large-specs': largeSpecs,
  'urgent-stream': urgentStream,
  'blocked-gang': blockedGang,
  'long-line': longLine,
  'history-flood': historyFlood,
  readers,
  'pattern-plans': patternPlans,
};

/** The rows that aim at claims, in which the other team's worker must pre-empt a borrower. */
export const AIM_AT_CLAIMS = new Set(['long-line']);
