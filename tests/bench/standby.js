// What a failover costs, and what PostgreSQL does. Usage: node tests/bench/standby.js [NAME...]
import { setTimeout as pause } from 'node:timers/promises';
import { startGateway } from '../support/gateway.js';
import { startGroup } from '../support/group.js';
import { until } from '../support/lifetime.js';
import { startPostgres } from '../support/postgres.js';
import { atLeast, atMost, percentile, printFigure } from './figures.js';
import { allRunning, chosen, launchesPerSecond, pool, scaled, send, startMaster, succeeded, timed, withOwner } from './harness.js';

const RUNS = 3;
const WRITE_EVERY_MS = 10;

// Debian's own setting, where the tests take less.
const newDatabase = async (owner) => (await startPostgres(owner, { shared_buffers: '128MB' })).createDatabase();

/** The targets are in milliseconds. */
const FAULTS = [
  { name: 'SIGKILL', target: 5000, strike: (leader) => leader.stop('SIGKILL'), mend: (leader) => leader.start() },
  { name: 'a freeze', target: 15_000, strike: (leader) => leader.freeze(), mend: (leader) => leader.thaw() },
  { name: 'SIGTERM', target: 1000, strike: (leader) => leader.stop('SIGTERM'), mend: (leader) => leader.start() },
];

/** The longest time between two acknowledged writes to `standby`, from before `strike` until it has taken over. */
async function longestPause(standby, strike) {
  const acknowledged = [];
  let isWriting = true;
  const write = async () => {
    // The pool fits nowhere, so each change is stored and launches nothing.
    for (let turn = 0; isWriting; turn++) {
      if (succeeded(await send(standby, 'PATCH', '/v1/pools/written', { count: turn % 2 }))) acknowledged.push(performance.now());
      await pause(WRITE_EVERY_MS);
    }
  };
  const writing = write();
  try {
    await until('a write', () => acknowledged.length > 0);
    // The log costs the gateway nothing, unlike its metrics.
    const mark = standby.child.log.length;
    await strike();
    await until('the standby to lead', () => standby.child.log.includes('this gateway leads', mark), 120);
    // The new leader then reconciles every worker, which may hold writes up too.
    const end = performance.now() + scaled(10_000, 1000);
    await until('writes to go on', () => acknowledged.at(-1) > end, 120);
  } finally {
    isWriting = false;
    await writing;
  }
  return Math.max(...acknowledged.slice(1).map((time, index) => time - acknowledged[index]));
}

async function failover(owner) {
  const master = await startMaster(owner, scaled(10_000, 20));
  const group = await startGroup(owner, await newDatabase(owner), { master: master.address, direct: true });
  const [first] = group.members;
  const workers = scaled(500) * 100;
  for (let i = 0; i < workers / 100; i++) await timed(first, '/v1/pools', pool(`pool-${i}`, 100));
  await allRunning(first, workers);
  await timed(first, '/v1/pools', { ...pool('written', 1), gpus: 16 });

  for (const { name, target, strike, mend } of FAULTS) {
    const pauses = [];
    for (let run = 0; run < RUNS; run++) {
      const [leader, standby] = await group.byRank();
      pauses.push(await longestPause(standby, () => strike(leader)));
      await mend(leader);
      await until('it to stand by', async () => !(await leader.leads()) && succeeded(await send(leader, 'GET', '/readyz')));
    }
    printFigure(`${workers} workers: longest pause of writes in ${RUNS} times ${name}`, Math.max(...pauses), 'ms', atMost(target));
    printFigure('  the shortest of those pauses', Math.min(...pauses), 'ms');
  }
  const { running } = (await group.client.call('GET', '/v1/status')).workers;
  if (running !== workers) throw new Error(`${running} of ${workers} workers run after the failovers`);
}

/** @param {number} pools @param {number} workersInEach */
async function launchRates(pools, workersInEach) {
  const rateOn = (store) =>
    withOwner(async (owner) => {
      const master = await startMaster(owner, scaled(1523, 2));
      const args = store === 'PostgreSQL' ? ['--database', (await newDatabase(owner)).url] : [];
      return launchesPerSecond(await startGateway(owner, { master: master.address, args }), pools, workersInEach);
    });
  const rates = { SQLite: [], PostgreSQL: [] };
  // In turns, so that a busy spell of the machine falls on both alike.
  for (let run = 0; run < RUNS; run++) {
    for (const [store, samples] of Object.entries(rates)) samples.push(await rateOn(store));
  }
  const [sqlite, postgres] = Object.values(rates).map((samples) => percentile(samples, 0.5));
  printFigure(`${pools * workersInEach} workers in ${pools} pools on SQLite, median of ${RUNS}`, sqlite, '/s');
  printFigure('  on PostgreSQL', postgres, '/s');
  printFigure("  as a share of SQLite's", (100 * postgres) / sqlite, '%', atLeast(50));
}

const benchmarks = {
  failover: () => withOwner(failover),
  'few-pools': () => launchRates(10, scaled(1000)),
  'many-pools': () => launchRates(scaled(10_000), 1),
};

for (const [, benchmark] of chosen(benchmarks)) await benchmark();
