// The benchmarks that go through a real gateway process. Usage: node tests/bench/gateway.js [NAME...]
import { readFileSync } from 'node:fs';
import { Agent, request } from 'node:http';
import { setTimeout as pause } from 'node:timers/promises';
import { startGateway, startLocalMaster } from '../support/gateway.js';
import { until } from '../support/lifetime.js';
import { TimingMaster } from './timing_master.js';

/** @typedef {import('../support/lifetime.js').Owner} Owner */
/** @typedef {import('../support/gateway.js').Gateway} Gateway */

const connections = new Agent({ keepAlive: true, timeout: 1500 });

/**
 * The milliseconds that a request takes. It parses no reply, since the client shares the gateway's cores.
 * @param {Gateway} gateway @param {string} path @param {object} [body]
 * @returns {Promise<number>}
 */
function timed(gateway, path, body) {
  const began = performance.now();
  return new Promise((resolve, reject) => {
    request(gateway.url + path, { agent: connections, method: body ? 'POST' : 'GET' }, (response) => {
      if ((response.statusCode ?? 500) >= 300) reject(new Error(`${path} gave ${response.statusCode}`));
      response.resume().on('end', () => resolve(performance.now() - began));
    }).on('error', reject).end(JSON.stringify(body));
  });
}

/** @param {number[]} samples @param {number} share */
const percentile = (samples, share) => samples.toSorted((a, b) => a - b)[Math.ceil(samples.length * share) - 1];

/** @param {Gateway} gateway @param {string} field */
function memoryMb(gateway, field) {
  const status = readFileSync(`/proc/${gateway.child?.process.pid}/status`, 'utf8');
  return (Number(status.match(`${field}:\\s+(\\d+)`)?.[1]) * 1024) / 1e6;
}

/** @param {string} measure @param {number} value @param {string} unit @param {{most?: number, least?: number}} [target] */
function report(measure, value, unit, { most, least } = {}) {
  const holds = value <= (most ?? Infinity) && value >= (least ?? -Infinity);
  const verdict = most === undefined && least === undefined ? '' : `${least === undefined ? `<= ${most}` : `>= ${least}`} ${holds ? 'holds' : 'MISSED'}`;
  console.log(`${measure.padEnd(66)}${value.toFixed(1).padStart(9)} ${unit.padEnd(4)} ${verdict}`);
  if (!holds) process.exitCode = 1;
}

/** @param {string} id @param {number} count */
const pool = (id, count) => ({ id, count, cpus: 2, gpus: 1, memory: '8g', ports: [{ name: 'http' }], command: { argv: ['true'] } });

/** A gateway on a separate master that starts no processes. @param {Owner} owner @param {number} agentCount */
async function startCluster(owner, agentCount) {
  const agents = Array.from({ length: agentCount }, (_, i) => ({
    hostname: `node-${i}.example.org`,
    resources: 'cpus:64;mem:262144;disk:1000000;gpus:8;ports:[31000-32000]',
    attributes: `gpu_model:M${i % 4};rack:r${i % 100}`,
  }));
  const master = await startLocalMaster(owner, { agents, args: ['--no-processes'] });
  return startGateway(owner, { master: master.address, args: ['--log-level', 'info'] });
}

/** @param {Gateway} gateway @param {number} count */
async function allRunning(gateway, count) {
  const deadline = Date.now() + 600_000;
  while ((await gateway.call('GET', '/v1/status')).workers.running < count) {
    if (Date.now() > deadline) throw new Error(`${count} workers never ran`);
    await pause(count > 10_000 ? 250 : 20);
  }
}

/** @param {Owner} owner @param {number} pools */
async function launchRate(owner, pools) {
  const gateway = await startCluster(owner, 1523);
  const began = performance.now();
  let next = 0;
  const submit = async () => {
    while (next < pools) await timed(gateway, '/v1/pools', pool(`pool-${next++}`, 10_000 / pools));
  };
  await Promise.all(Array.from({ length: 128 }, submit));
  await allRunning(gateway, 10_000);
  report(`10,000 workers in ${pools} pools, from POST to all running`, 1e7 / (performance.now() - began), '/s', { least: 2000 });
}

/** @param {Owner} owner */
async function latency(owner) {
  const master = await TimingMaster.start(owner);
  const gateway = await startGateway(owner, { master: master.address });
  const fromIdle = [];
  for (let i = 0; i < 20; i++) {
    await until('the role to be suppressed', () => master.suppressed);
    await pause(1100);
    const began = performance.now();
    const [accepted] = await Promise.all([master.offerOnRevive(), timed(gateway, '/v1/pools', pool(`idle-${i}`, 1))]);
    fromIdle.push(accepted - began);
  }
  await gateway.call('POST', '/v1/pools', pool('waiting', 1000));
  const fromOffer = [];
  for (let i = 0; i < 1000; i++) {
    const began = performance.now();
    fromOffer.push((await master.offer()) - began);
  }
  report('OFFERS to ACCEPT at p99, while each acknowledgement takes 200 ms', percentile(fromOffer, 0.99), 'ms', { most: 20 });
  report('POST to ACCEPT from idle, median of 20', percentile(fromIdle, 0.5), 'ms');
}

/** @param {Owner} owner */
async function scale(owner) {
  const gateway = await startCluster(owner, 10_000);
  await until('the offer view', async () => (await gateway.call('GET', '/v1/offers?limit=1')).totals.agents === 10_000);
  const pages = [];
  let launching = true;
  const launch = async () => {
    for (let i = 0; i < 500; i++) await timed(gateway, '/v1/pools', pool(`pool-${i}`, 100));
    await allRunning(gateway, 50_000);
  };
  const launched = launch().finally(() => (launching = false));
  while (launching) {
    pages.push(await timed(gateway, '/v1/offers'));
    await pause(50);
  }
  await launched;
  report('10,000 agents and 50,000 workers: peak resident memory', memoryMb(gateway, 'VmHWM'), 'MB', { most: 256 });
  report(`  a page of /v1/offers while launching, p99 of ${pages.length}`, percentile(pages, 0.99), 'ms', { most: 50 });
}

/** Each client asks what an open dashboard does, once a second, while 100 workers a second come and go. @param {Owner} owner */
async function polling(owner) {
  const gateway = await startCluster(owner, 200);
  const paths = ['/v1/status', '/v1/offers?limit=100', '/v1/pools', '/v1/workers?limit=100', '/v1/events?limit=50'];
  const end = Date.now() + 60_000;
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
      await gateway.call('POST', '/v1/pools', pool(`pool-${i}`, 100));
      if (i >= 5) await gateway.call('DELETE', `/v1/pools/pool-${i - 5}`);
      memory.push(memoryMb(gateway, 'VmRSS'));
      await pause(1000);
    }
  };
  await Promise.all([churn(), ...Array.from({ length: 200 }, poll)]);
  report(`200 polling clients for a minute: p99 of ${samples.length} requests`, percentile(samples, 0.99), 'ms', { most: 100 });
  report('  errors', errors, '', { most: 0 });
  report('  resident memory at the end', memory[memory.length - 1], 'MB');
  report('  its growth over the second half', memory[memory.length - 1] - memory[memory.length >> 1], 'MB', { most: 5 });
}

/** @type {Record<string, (owner: Owner) => Promise<void>>} */
const benchmarks = {
  'few-pools': (owner) => launchRate(owner, 10),
  'many-pools': (owner) => launchRate(owner, 10_000),
  latency,
  scale,
  polling,
};

for (const name of process.argv.length > 2 ? process.argv.slice(2) : Object.keys(benchmarks)) {
  if (!benchmarks[name]) throw new Error(`${name} is not one of ${Object.keys(benchmarks).join(', ')}`);
  /** @type {(() => unknown)[]} */
  const endings = [];
  try {
    await benchmarks[name]({ after: (step) => endings.push(step) });
  } finally {
    for (const step of endings) await step();
  }
}
connections.destroy();
