// Checks that no request of one team delays another's guaranteed worker. Usage: node tests/bench/costly_teams.js [NAME...]
import { temporaryFile } from '../support/lifetime.js';
import { TOKEN_LINES, TOKENS } from '../support/teams.js';
import { BusyGateway } from './busy_gateway.js';
import { rows } from './costly_rows.js';
import { atMost, percentile, printFigure } from './figures.js';
import { BORROWER, GuaranteedWorker } from './guaranteed_worker.js';
import { calledWith, chosen, pool, scaled, withOwner } from './harness.js';
import { AIM_AT_CLAIMS, hostileRows } from './hostile_rows.js';
import { reportFailure, watchMemory } from './watch.js';

/** @typedef {import('../support/gateway.js').Gateway} Gateway */
/** @typedef {import('./figures.js').Figure} Figure */

const QUIET_STARTS = 3;
const LEAST_STARTS = 5;
// Together they are guaranteed all the GPUs that the operator's workers leave.
const SETTINGS = {
  teams: { ads: { guaranteed_gpus: scaled(29_000) }, fraud: { guaranteed_gpus: scaled(1000) } },
  placement: { starvation_after: `${scaled(10, 2)}s` },
};

/** @type {import('./figures.js').Report} */
const report = (measure, ...figure) => printFigure(`  ${measure}`, ...figure);

/** Fills an empty agent with a preemptible worker that always returns there, and names it. @param {Gateway} operator */
async function lendAgent(operator) {
  const spec = { ...pool(BORROWER, 1), gpus: 8, preemptible: true };
  await operator.call('POST', '/v1/pools', spec);
  const [{ hostname }] = await operator.waitForWorkers(BORROWER, 'running', 1);
  await operator.call('DELETE', `/v1/pools/${BORROWER}`);
  await operator.call('POST', '/v1/pools', { ...spec, placement: { constraints: [['@hostname', 'IS', hostname]] } });
  return hostname;
}

/**
 * Repeats a row and its clean-up until enough starts have met it, and gives their times.
 * @param {BusyGateway} busy @param {import('./costly_rows.js').Row} row @param {GuaranteedWorker} worker
 * @param {number} otherPools
 */
async function startsDuring(busy, row, worker, otherPools) {
  /** @type {Map<string, Figure>} */
  const figures = new Map();
  /** @type {{from: number, to: number}[]} */
  const spells = [];
  const met = () => worker.starts.filter(({ began, ms }) => spells.some(({ from, to }) => began < to && began + ms > from));
  while (met().length < LEAST_STARTS) {
    let from = Date.now();
    await row(busy, (...figure) => figures.set(figure[0], figure), () => (from = Date.now()));
    await busy.removeAddedPools(otherPools);
    spells.push({ from, to: Date.now() });
  }
  for (const figure of figures.values()) report(...figure);
  // The start that is under way may be the one that the row has held up longest.
  await worker.next(1);
  return met().map(({ ms }) => ms);
}

/**
 * Tells whether the gateway is fit for another row.
 * @param {BusyGateway} busy @param {string} name @param {import('./costly_rows.js').Row} row
 */
async function measureRow(busy, name, row) {
  const operator = calledWith(busy.gateway, TOKENS.ops);
  const borrowedHost = AIM_AT_CLAIMS.has(name) ? await lendAgent(operator) : undefined;
  const reportMemory = watchMemory(busy.gateway, report);
  const worker = new GuaranteedWorker({ url: operator.url, token: TOKENS.fraud, borrowedHost });
  try {
    const quiet = await worker.next(QUIET_STARTS);
    const beside = await startsDuring(busy, row, worker, borrowedHost ? 2 : 1);
    quiet.push(...(await worker.next(QUIET_STARTS)));
    await worker.stop();
    if (borrowedHost) await operator.call('DELETE', `/v1/pools/${BORROWER}`);
    for (const [figure, share] of Object.entries({ median: 0.5, slowest: 1 })) {
      report(`${figure} of ${quiet.length} starts on the quiet gateway`, percentile(quiet, share), 'ms');
      report(`${figure} of ${beside.length} starts beside the row`, percentile(beside, share), 'ms', atMost(2 * percentile(quiet, share)));
    }
    return true;
  } catch (error) {
    await reportFailure(busy.gateway, error);
    return false;
  } finally {
    await worker.stop();
    reportMemory();
  }
}

const remaining = chosen({ ...rows, ...hostileRows });
while (remaining.length > 0) {
  await withOwner(async (owner) => {
    const args = ['--config', temporaryFile(owner, 'offergate.yaml', SETTINGS), '--token-file', temporaryFile(owner, 'tokens', TOKEN_LINES)];
    const busy = await BusyGateway.start(owner, { args, token: TOKENS.ops });
    busy.gateway = calledWith(busy.gateway, TOKENS.ads);
    for (let next; (next = remaining.shift()); ) {
      console.log(next[0]);
      if (!(await measureRow(busy, ...next))) return;
    }
  });
}
