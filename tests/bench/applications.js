// What applications cost: a job's pause in an upgrade, beside the same by hand, and the gateway's load.
import { execFile } from 'node:child_process';
import { readdirSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { setTimeout as pause } from 'node:timers/promises';
import { promisify } from 'node:util';
import { committed, CONF, FOR_EVER, startCounting } from '../applications/counting.js';
import { CHEAP_JVM, FLINK_2_2, JobManager } from '../support/flink.js';
import { BINARY } from '../support/gateway.js';
import { temporaryFile, until } from '../support/lifetime.js';
import { asJobManager } from '../support/stand_in.js';
import { atLeast, atMost, percentile, printFigure } from './figures.js';
import { allRunning, chosen, scaled, send, startCluster, succeeded, withOwner } from './harness.js';
import { cpuPercentOver } from './usage.js';

const UPGRADES = scaled(5);
const SECONDS = scaled(30, 3);
const DRIVER = join(dirname(BINARY), 'offergate-flink.jar');

/** @param {string} folder @param {number} version */
const hasCommitted = (folder, version) => until(`version ${version}`, () => committed(folder).some(({ label }) => label === `v${version}`), 300);

/** The seconds from the last number of the version before to the first of this one. */
function pauseBefore(folder, version) {
  const times = (wanted) => committed(folder).filter(({ label }) => label === `v${wanted}`).map(({ millis }) => millis);
  return (Math.min(...times(version)) - Math.max(...times(version - 1))) / 1000;
}

/** @param {import('../support/lifetime.js').Owner} owner */
async function throughGateway(owner) {
  const job = await startCounting(owner);
  await job.create('v0');
  await hasCommitted(job.folder, 0);
  await job.put('v1');
  await hasCommitted(job.folder, 1);
  return pauseBefore(job.folder, 1);
}

/** `flink stop`, and the moment it returns a JobManager with the driver. Nobody types. */
async function byHand(owner) {
  const { gateway, jar, folder, stateDir } = await startCounting(owner);
  const sizes = { 'taskmanager.memory.process.size': '1g', 'taskmanager.cpu.cores': 0.5, 'taskmanager.numberOfTaskSlots': 2 };
  const conf = { ...CONF, ...sizes, 'offergate.url': gateway.url, 'execution.checkpointing.dir': `file://${stateDir}` };
  const start = (label, ...from) => new JobManager(owner, {
    conf,
    classPath: [DRIVER],
    entrypoint: 'org.offergate.flink.ApplicationEntrypoint',
    args: ['--jars', jar, '--job-classname', 'CountingJob', ...from, folder, String(FOR_EVER), label],
  });
  const old = await start('v0').ready();
  await hasCommitted(folder, 0);
  const [{ id }] = (await old.call('GET', '/v1/jobs')).jobs;
  const { hostname, port } = new URL(old.url);
  const env = { ...process.env, FLINK_CONF_DIR: dirname(temporaryFile(owner, 'config.yaml', `rest.address: ${hostname}\nrest.port: ${port}\n`)) };
  const client = ['-cp', `${FLINK_2_2.home}/lib/*`, 'org.apache.flink.client.cli.CliFrontend'];
  await promisify(execFile)('java', [...CHEAP_JVM, ...client, 'stop', '--savepointPath', `${stateDir}/stop`, id], { env });
  start('v1', '--fromSavepoint', join(stateDir, 'stop', readdirSync(`${stateDir}/stop`)[0]));
  await hasCommitted(folder, 1);
  return pauseBefore(folder, 1);
}

async function upgrade() {
  if (FLINK_2_2.skip) throw new Error(FLINK_2_2.skip);
  const [manual, ours] = [[], []];
  for (let i = 0; i < UPGRADES; i++) {
    manual.push(await withOwner(byHand));
    ours.push(await withOwner(throughGateway));
  }
  const median = percentile(manual, 0.5);
  printFigure(`pause by hand, median of ${manual.map((value) => value.toFixed(1))}`, median, 's');
  printFigure(`pause through the gateway, median of ${ours.map((value) => value.toFixed(1))}`, percentile(ours, 0.5), 's', atMost(median));
}

/** Every 2 s it reports, and every 10 s it lists its TaskManagers, on new connections as Flink's client does. */
async function standIn(gateway, { id, status }, index) {
  const options = { headers: asJobManager(status.jobmanager), agent: false };
  const began = performance.now();
  const answers = [];
  for (let second = 0; second < SECONDS; second += 2) {
    await pause(Math.max(0, began + second * 1000 - performance.now()));
    const checkpoint = Math.floor((second + index) / 10) + 1;
    const newest = { path: `file:///state/${id}/run-1/checkpoints/job/chk-${checkpoint}`, run: 1, checkpoint };
    const checkpoints = { completed: checkpoint, failed_in_a_row: 0, millis_since_last: 1000, overdue_after_millis: 720_000 };
    const report = { protocol: 2, status: 'running', run: 1, begun: true, listens: true, jobs: 1, running_millis: second * 1000, newest, checkpoints };
    answers.push(await send(gateway, 'POST', '/driver/v1/report', report, options));
    if ((second / 2 + index) % 5 > 0) continue;
    answers.push(await send(gateway, 'GET', `/driver/v1/workers?state=active&limit=1000&pool=${id}-taskmanager&after=`, undefined, options));
  }
  return answers;
}

const many = () => withOwner(async (owner) => {
  const count = scaled(200);
  const gateway = await startCluster(owner, count);
  const applications = [];
  for (let i = 0; i < count; i++) {
    const application = await gateway.call('POST', '/v1/applications', { id: `job-${i}`, jar: '/job.jar', state_dir: `/state/job-${i}`, taskmanager: { gpus: 1 } });
    const options = { headers: asJobManager(application.status.jobmanager) };
    for (const step of [{ status: 'asking' }, { status: 'claiming', rivals: [], marks: [] }, { status: 'found', run: 1 }]) {
      await send(gateway, 'POST', '/driver/v1/report', { protocol: 2, ...step }, options);
    }
    for (let worker = 0; worker < 4; worker++) await send(gateway, 'POST', `/driver/v1/pools/job-${i}-taskmanager/workers`, {}, options);
    applications.push(application);
  }
  await allRunning(gateway, 5 * count);
  const standIns = applications.map(async (application, i) => {
    await pause((2000 * i) / count);
    return standIn(gateway, application, i);
  });
  const share = await cpuPercentOver(gateway, SECONDS);
  const answers = (await Promise.all(standIns)).flat();
  const running = (await gateway.call('GET', '/v1/applications')).applications.filter(({ status }) => status.phase === 'running');
  printFigure('requests that succeeded', (100 * answers.filter(succeeded).length) / answers.length, '%', atLeast(100));
  printFigure('applications that are running', running.length, '', atLeast(count));
  printFigure(`the gateway's share of one core with ${count} applications`, share, '%', atMost(10));
});

for (const [, run] of chosen({ upgrade, many })) await run();
