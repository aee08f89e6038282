// The requests that cost a gateway most, each with the figures that are its own.
import { setTimeout as pause } from 'node:timers/promises';
import { pollAsDriver, sendSlowly } from './crowds.js';
import { atLeast, atMost, percentile } from './figures.js';
import { inParallel, pollUntil, pool, scaled, send, succeeded } from './harness.js';
import { cpuPercentOver, databaseMb } from './usage.js';

/** @typedef {import('./busy_gateway.js').BusyGateway} BusyGateway */
/** @typedef {import('./figures.js').Report} Report */
/** @typedef {import('./harness.js').Answer} Answer */
/**
 * A row that first measures a quiet gateway, or prepares its load, calls `costBegins` when that is over.
 * @typedef {(busy: BusyGateway, report: Report, costBegins: () => void) => Promise<void>} Row
 */

const MOST_PLANNED_WORKERS = 50_000;
const VIEWED_FOR_MS = 8000;
export const CROWD_SECONDS = scaled(15, 3);

/**
 * @param {Report} report @param {Answer[]} answers
 * @param {number} [wanted] The status that at least one must have.
 * @param {number} [tolerated] The status that the others may have instead.
 */
export function reportAnswers(report, answers, wanted, tolerated) {
  const statuses = answers.map(({ status }) => status);
  const counted = [...new Set(statuses)].sort().map((status) => `${statuses.filter((other) => other === status).length} × ${status}`);
  const target = {
    text: tolerated ? `${wanted}, the rest ${wanted} or ${tolerated}` : `${wanted}`,
    holds: () => statuses.some((status) => status === wanted) && statuses.every((status) => status === wanted || status === tolerated),
  };
  report('answers', counted.join(', '), '', wanted ? target : undefined);
  report('slowest answer', percentile(answers.map(({ ms }) => ms), 1), 'ms');
}

/** Variables of 32 kB, since one may hold no more than 32 KiB. @param {number} kilobytes */
export const envOf = (kilobytes) => Object.fromEntries(Array.from({ length: Math.floor(kilobytes / 32) }, (_, i) => [`V${i}`, 'x'.repeat(32_000)]));

/** The milliseconds from the POST of one worker until it runs. @param {BusyGateway} busy @param {string} id */
async function launchDelay(busy, id) {
  const began = performance.now();
  await busy.add(pool(id, 1));
  await pollUntil(busy.gateway, `/v1/pools/${id}`, `${id} to run`, ({ status }) => status.running === 1, 5);
  return performance.now() - began;
}

/** @param {BusyGateway} busy @param {string} prefix */
async function medianLaunchDelay(busy, prefix) {
  const delays = [];
  for (let i = 0; i < scaled(20, 3); i++) {
    // Otherwise the gap that the gateway keeps between revives would be timed.
    await pause(1100);
    delays.push(await launchDelay(busy, `${prefix}-${i}`));
  }
  return percentile(delays, 0.5);
}

/** @param {number} kilobytes @param {number} wantedStatus @returns {Row} */
const largeEnv = (kilobytes, wantedStatus) => async (busy, report) => {
  const count = scaled(2000);
  const began = performance.now();
  const answer = await busy.tryToAdd({ ...pool(`env-${kilobytes}`, count), env: envOf(kilobytes) });
  reportAnswers(report, [answer], wantedStatus);
  if (!succeeded(answer)) return;
  await busy.addedWorkersRunning(count);
  report(`until all ${count} run`, (performance.now() - began) / 1000, 's');
};

/** @param {number} patterns @param {number} repeats @param {number} wantedStatus @returns {Row} */
const costlyPatterns = (patterns, repeats, wantedStatus) => async (busy, report) => {
  const id = `patterns-${repeats}`;
  const constraints = Array.from({ length: patterns }, (_, i) => ['@hostname', 'LIKE', `(.?){${repeats}}z${i + 1}`]);
  const answer = await busy.tryToAdd({ ...pool(id, 1), placement: { constraints } });
  reportAnswers(report, [answer], wantedStatus);
  report('delay of a small pool beside it', await launchDelay(busy, `beside-${id}`), 'ms');
  if (!succeeded(answer)) return;
  // To give this reason, the gateway must have tried the pattern on its agents.
  const isExplained = (/** @type {any} */ { status }) => status.reasons.some((/** @type {any} */ { reason }) => reason === 'constraint');
  await pollUntil(busy.gateway, `/v1/pools/${id}`, 'the constraint to be named as a reason', isExplained, 250);
};

/** @param {number} workers @returns {Row} */
const fourPlans = (workers) => async ({ gateway }, report) => {
  // Workers so small that all find room, which makes the longest reply.
  const pools = Array.from({ length: 4 }, (_, i) => ({ ...pool(`planned-${i}`, Math.ceil(workers / 4)), cpus: 0.1, gpus: 0, memory: '64m' }));
  const plan = () => send(gateway, 'POST', '/v1/plan', pools, { signal: AbortSignal.timeout(120_000) });
  const answers = await Promise.all(Array.from({ length: 4 }, plan));
  if (workers > MOST_PLANNED_WORKERS) reportAnswers(report, answers, 400);
  else reportAnswers(report, answers, 200, 503);
};

/** @type {Row} */
async function timeouts(busy, report) {
  // A reason quotes each constraint that some agent fails first. A character class is long to quote but cheap to match.
  const padding = 'z'.repeat(4000);
  const constraints = [...Array.from({ length: 7 }, (_, i) => ['rack', 'UNLIKE', `r${i}|[${padding}]`]), ['rack', 'IS', padding]];
  const ids = Array.from({ length: 20 }, (_, i) => `timeouts-${i}`);
  const answers = [];
  for (const id of ids) answers.push(await busy.add({ ...pool(id, scaled(1000)), pending_timeout: '1s', placement: { constraints } }));
  reportAnswers(report, answers, 201);
  const haveTimedOut = (/** @type {any} */ { status }) => status.pending === 0 && Boolean(status.last_failure);
  let reason = '';
  for (const id of ids) reason = (await pollUntil(busy.gateway, `/v1/pools/${id}`, 'all workers to time out', haveTimedOut, 250)).status.last_failure;
  report('length of the reason', reason.length / 1000, 'kB');
  report('size of the database', databaseMb(busy.gateway), 'MB', atMost(60));
}

/** @type {Row} */
async function pinnedPools(busy, report, costBegins) {
  const hosts = await busy.occupiedHosts(scaled(5000));
  const delayWithout = await medianLaunchDelay(busy, 'before-pinned');
  costBegins();
  /** @type {Answer[]} */
  const answers = [];
  await inParallel(hosts, async (host) => {
    // It would fit an empty agent, so its size alone does not rule it out.
    const spec = { ...pool(`pinned-${host}`, 1), cpus: 64, placement: { constraints: [['@hostname', 'IS', host]] } };
    answers.push(await busy.add(spec));
  });
  reportAnswers(report, answers, 201);
  const delayWith = await medianLaunchDelay(busy, 'beside-pinned');
  report('workers that wait', (await busy.gateway.call('GET', '/v1/status')).workers.pending, '', atLeast(hosts.length));
  report('median delay of a small pool beside them', delayWith, 'ms');
  report('the same without them', delayWithout, 'ms');
}

/** @type {Row} */
async function drivers({ gateway, driverPools }, report, costBegins) {
  // The scrape before each row keeps the gateway reading all agents for a while, which no driver does.
  await pause(VIEWED_FOR_MS);
  const shareWithout = await cpuPercentOver(gateway, CROWD_SECONDS / 3);
  costBegins();
  const polls = driverPools.map(async ({ id }, i) => {
    await pause((1000 * i) / driverPools.length);
    return pollAsDriver(gateway, id, CROWD_SECONDS);
  });
  const share = await cpuPercentOver(gateway, CROWD_SECONDS);
  const answers = (await Promise.all(polls)).flat();
  reportAnswers(report, answers, 200);
  // A gateway that kept drivers waiting would look cheap.
  report('share of the polls due that were made', (100 * answers.length) / (driverPools.length * CROWD_SECONDS), '%', atLeast(99));
  report("the gateway's share of one core", share, '%');
  report('the same with the probe alone', shareWithout, '%');
  report('what the drivers add', share - shareWithout, '%', atMost(25));
}

/** @type {Row} */
async function countChanges(busy, report) {
  await busy.add({ ...pool('resized', 1), env: envOf(900) });
  const answers = [];
  for (let i = 0; i < scaled(200, 4); i++) {
    answers.push(await send(busy.gateway, 'PATCH', '/v1/pools/resized', { count: 2 - (i % 2) }, { signal: AbortSignal.timeout(60_000) }));
  }
  reportAnswers(report, answers, 200);
  report('median answer', percentile(answers.map(({ ms }) => ms), 0.5), 'ms');
}

/** @type {Row} */
async function slowClients({ gateway }, report) {
  const clients = Array.from({ length: scaled(600, 2) }, (_, i) => sendSlowly(gateway, i % 2 ? 'head' : 'body', CROWD_SECONDS));
  // The gateway may serve them or drop them.
  reportAnswers(report, await Promise.all(clients));
}

/** @type {Record<string, Row>} */
export const rows = {
  'env-refused': largeEnv(4000, 400),
  env: largeEnv(900, 201),
  'patterns-refused': costlyPatterns(scaled(99, 3), 1000, 400),
  pattern: costlyPatterns(1, 500, 201),
  'plans-refused': fourPlans(scaled(200_000)),
  plans: fourPlans(scaled(MOST_PLANNED_WORKERS)),
  timeouts,
  pinned: pinnedPools,
  drivers,
  'count-changes': countChanges,
  'slow-clients': slowClients,
};
