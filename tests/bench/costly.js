// Checks that no request is costly for a busy gateway. Usage: node tests/bench/costly.js [NAME...]
import { BusyGateway } from './busy_gateway.js';
import { longestRoundMs, roundBuckets } from './core_rounds.js';
import { rows } from './costly_rows.js';
import { atMost, percentile, printFigure } from './figures.js';
import { chosen, succeeded, withOwner } from './harness.js';
import { startProbe } from './probe.js';
import { reportFailure, watchMemory } from './watch.js';

/** @typedef {import('../support/gateway.js').Gateway} Gateway */

/** @type {import('./figures.js').Report} */
const report = (measure, ...figure) => printFigure(`  ${measure}`, ...figure);

/** @param {Gateway} gateway */
const readRounds = async (gateway) => roundBuckets(await gateway.call('GET', '/metrics'));

/**
 * Runs a row and its clean-up, and tells whether the gateway is fit for another.
 * @param {BusyGateway} busy @param {import('./costly_rows.js').Row} row
 */
async function measureRow(busy, row) {
  const { gateway } = busy;
  const reportMemory = watchMemory(gateway, report);
  const stopProbe = await startProbe(gateway.url);
  try {
    const roundsBefore = await readRounds(gateway);
    await row(busy, report, () => {});
    await busy.removeAddedPools();
    report('longest hold of the core, at most', longestRoundMs(roundsBefore, await readRounds(gateway)), 'ms', atMost(100));
    return true;
  } catch (error) {
    await reportFailure(gateway, error);
    return false;
  } finally {
    const probes = await stopProbe();
    report(`slowest of ${probes.length} probes`, percentile(probes.map(({ ms }) => ms), 1), 'ms', atMost(100));
    report('failed probes', probes.filter((probe) => !succeeded(probe)).length, '', atMost(0));
    reportMemory();
  }
}

const remaining = chosen(rows);
// A failed row may leave a database that kills the gateway again, so the rest get a new cluster.
while (remaining.length > 0) {
  await withOwner(async (owner) => {
    const busy = await BusyGateway.start(owner);
    for (let next; (next = remaining.shift()); ) {
      const [name, row] = next;
      console.log(name);
      if (!(await measureRow(busy, row))) return;
    }
  });
}
