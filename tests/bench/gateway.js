// The benchmarks that go through a real gateway process. Usage: node tests/bench/gateway.js [NAME...]
import { resolve } from 'node:path';
import { setTimeout as pause } from 'node:timers/promises';
import { BINARY, startGateway } from '../support/gateway.js';
import { until } from '../support/lifetime.js';
import { atLeast, atMost, percentile, printFigure, printSideBySide } from './figures.js';
import { allInView, allRunning, chosen, launchesPerSecond, pool, scaled, startCluster, timed, withOwner } from './harness.js';
import { TimingMaster } from './timing_master.js';
import { memoryMb } from './usage.js';

/** @typedef {import('./figures.js').Figure} Figure */
/** @typedef {{owner: import('../support/lifetime.js').Owner, binary: string, report: import('./figures.js').Report}} Run */
/** @typedef {(run: Run) => Promise<void>} Benchmark */

const COMPARED_RUNS = 3;

/** @param {Run} run @param {number} pools @param {number} workersInEach */
async function launchRate({ owner, binary, report }, pools, workersInEach) {
  const gateway = await startCluster(owner, scaled(1523, 2), binary);
  const rate = await launchesPerSecond(gateway, pools, workersInEach);
  report(`${pools * workersInEach} workers in ${pools} pools, from POST to all running`, rate, '/s', atLeast(2000));
}

/** @param {Run} run */
async function latency({ owner, binary, report }) {
  const master = await TimingMaster.start(owner);
  const gateway = await startGateway(owner, { master: master.address, binary });
  const fromIdle = [];
  for (let i = 0; i < scaled(20); i++) {
    await until('the role to be suppressed', () => master.suppressed);
    await pause(1100);
    const began = performance.now();
    const [accepted] = await Promise.all([master.offerOnRevive(), timed(gateway, '/v1/pools', pool(`idle-${i}`, 1))]);
    fromIdle.push(accepted - began);
  }
  await gateway.call('POST', '/v1/pools', pool('waiting', scaled(1000)));
  const fromOffer = [];
  for (let i = 0; i < scaled(1000); i++) {
    const began = performance.now();
    fromOffer.push((await master.offer()) - began);
  }
  report('OFFERS to ACCEPT at p99, while each acknowledgement takes 200 ms', percentile(fromOffer, 0.99), 'ms', atMost(20));
  report(`POST to ACCEPT from idle, median of ${fromIdle.length}`, percentile(fromIdle, 0.5), 'ms');
}

/** @param {Run} run */
async function scale({ owner, binary, report }) {
  const agents = scaled(10_000, 20);
  const pools = scaled(500);
  const gateway = await startCluster(owner, agents, binary);
  await allInView(gateway, agents);
  const pages = [];
  let launching = true;
  const launch = async () => {
    for (let i = 0; i < pools; i++) await timed(gateway, '/v1/pools', pool(`pool-${i}`, 100));
    await allRunning(gateway, pools * 100);
  };
  const launched = launch().finally(() => (launching = false));
  while (launching) {
    pages.push(await timed(gateway, '/v1/offers'));
    await pause(50);
  }
  await launched;
  report(`${agents} agents and ${pools * 100} workers: peak resident memory`, memoryMb(gateway, 'VmHWM'), 'MB', atMost(256));
  report('  a page of /v1/offers while launching, p99', percentile(pages, 0.99), 'ms', atMost(50));
  report('  pages read', pages.length);
}

/** Each client asks what an open dashboard does, once a second, while 100 workers a second come and go. @param {Run} run */
async function polling({ owner, binary, report }) {
  const gateway = await startCluster(owner, scaled(200), binary);
  const clients = scaled(200);
  const seconds = scaled(60, 3);
  const paths = ['/v1/status', '/v1/offers?limit=100', '/v1/pools', '/v1/workers?limit=100', '/v1/events?limit=50'];
  const end = Date.now() + seconds * 1000;
  const samples = [];
  let errors = 0;
  const poll = async (/** @type {unknown} */ _, /** @type {number} */ client) => {
    await pause(client * 5);
    for (let turn = client; Date.now() < end; turn++) {
      await Promise.all([timed(gateway, paths[turn % paths.length]).then((ms) => samples.push(ms), () => errors++), pause(1000)]);
    }
  };
  const memory = [];
  const churn = async () => {
    for (let i = 0; Date.now() < end; i++) {
      await gateway.call('POST', '/v1/pools', pool(`pool-${i}`, scaled(100)));
      if (i >= 5) await gateway.call('DELETE', `/v1/pools/pool-${i - 5}`);
      memory.push(memoryMb(gateway, 'VmRSS'));
      await pause(1000);
    }
  };
  await Promise.all([churn(), ...Array.from({ length: clients }, poll)]);
  report(`${clients} polling clients for ${seconds} s: p99`, percentile(samples, 0.99), 'ms', atMost(100));
  report('  requests', samples.length);
  report('  errors', errors, '', atMost(0));
  report('  resident memory at the end', memory[memory.length - 1], 'MB');
  report('  its growth over the second half', memory[memory.length - 1] - memory[memory.length >> 1], 'MB', atMost(5));
}

/** @param {Benchmark} benchmark @param {string} binary */
async function figuresOf(benchmark, binary) {
  /** @type {Figure[]} */
  const figures = [];
  await withOwner((owner) => benchmark({ owner, binary, report: (...figure) => figures.push(figure) }));
  return figures;
}

/** @param {string} name @param {Benchmark} benchmark @param {string} baseline */
async function compare(name, benchmark, baseline) {
  const baselineRuns = [];
  const currentRuns = [];
  // In turns, so that a busy spell of the machine falls on both alike.
  for (let turn = 0; turn < COMPARED_RUNS; turn++) {
    baselineRuns.push(await figuresOf(benchmark, baseline));
    currentRuns.push(await figuresOf(benchmark, BINARY));
  }
  printSideBySide(name, baselineRuns, currentRuns);
}

/** @type {Record<string, Benchmark>} */
const benchmarks = {
  'few-pools': (run) => launchRate(run, 10, scaled(1000)),
  'many-pools': (run) => launchRate(run, scaled(10_000), 1),
  latency,
  scale,
  polling,
};

const baseline = process.env.OFFERGATE_BASELINE_BIN;
for (const [name, benchmark] of chosen(benchmarks)) {
  if (baseline) await compare(name, benchmark, resolve(baseline));
  else for (const figure of await figuresOf(benchmark, BINARY)) printFigure(...figure);
}
