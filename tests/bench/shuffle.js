// What TLS between an application's processes costs a shuffle, on real Flink. Usage: node tests/bench/shuffle.js
import { compileJar, FLINK_2_2, JVM_SECONDS, sessionAt } from '../support/flink.js';
import { realPorts } from '../support/ports.js';
import { processesUnder } from '../support/processes.js';
import { startWithTeams } from '../support/teams.js';
import { percentile, printFigure } from './figures.js';
import { withOwner } from './harness.js';
import { cpuSecondsOf } from './usage.js';

const GIGABYTES = 2;
const RECORDS = GIGABYTES * 1_000_000;
const WARM_UPS = 2;
const RUNS = 3;
// Each has just the ports of one cluster.
const agents = ['plain', 'tls'].map((hostname, i) => ({ hostname, resources: `cpus:4;mem:8192;${realPorts(i)}` }));

/** A session cluster that keeps its two TaskManagers. Gives a function that runs the job once. */
async function startSession(owner, gateway, id, conf) {
  const path = `/v1/applications/${id}`;
  const placement = { constraints: [['hostname', 'IS', id]] };
  const taskmanager = { cpus: 1, memory: '1728m', slots: 1, placement };
  await gateway.call('POST', '/v1/applications', { id, jobmanager: { placement }, taskmanager, conf: { 'resourcemanager.taskmanager-timeout': '1 h', ...conf } });
  await gateway.waitFor(path, ({ status }) => status.phase === 'running', JVM_SECONDS);
  const { rest_url: url, token } = await gateway.get(`${path}/access`);
  const flink = sessionAt(owner, url, FLINK_2_2.home, token);
  const jar = await compileJar('ShuffleJob', FLINK_2_2.home);
  const isTaskManager = ({ argv }) => argv[0].endsWith('java') && argv.some((word) => word.startsWith(`-Dtaskmanager.resource-id=${id}-`));
  const cpuSeconds = () => processesUnder(gateway.dataDir).filter(isTaskManager).reduce((sum, { pid }) => sum + cpuSecondsOf(pid), 0);
  return async () => {
    const before = cpuSeconds();
    const job = await flink.submitJar(jar, [String(RECORDS)]);
    await flink.waitForJob(job);
    const cpu = cpuSeconds() - before;
    const { duration } = await flink.call('GET', `/v1/jobs/${job}`);
    return { cpu: cpu / GIGABYTES, speed: (GIGABYTES * 1e6) / duration };
  };
}

if (FLINK_2_2.skip) throw new Error(FLINK_2_2.skip);
await withOwner(async (owner) => {
  const { gateway } = await startWithTeams(owner, {}, { agents, args: ['--flink-home', FLINK_2_2.home] });
  const kinds = [
    { name: 'without TLS', samples: [], run: await startSession(owner, gateway, 'plain', { 'security.ssl.internal.enabled': 'false' }) },
    { name: 'with TLS', samples: [], run: await startSession(owner, gateway, 'tls', {}) },
  ];
  for (let round = 0; round < WARM_UPS + RUNS; round++) {
    for (const { samples, run } of kinds) samples.push(await run());
  }
  for (const { name, samples } of kinds) {
    const median = (key) => percentile(samples.slice(WARM_UPS).map((sample) => sample[key]), 0.5);
    printFigure(`shuffle ${name}, CPU for each GB, median of ${RUNS}`, median('cpu'), 's');
    printFigure(`shuffle ${name}, throughput, median of ${RUNS}`, median('speed'), 'MB/s');
  }
});
