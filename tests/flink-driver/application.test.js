import assert from 'node:assert/strict';
import { copyFileSync, mkdirSync } from 'node:fs';
import { dirname } from 'node:path';
import test from 'node:test';
import { compileJar, FLINK_1_20, FLINK_2_2, Probe, WITHOUT_FULL_MATRIX } from '../support/flink.js';
import { startGateway } from '../support/gateway.js';
import { temporaryFolder } from '../support/lifetime.js';
import { onEachMaster } from '../support/mesos.js';
import { agent, exitOf, idsOf, launch, needs, nothingLeft } from './cluster.js';

const JOB_ID = '00000000000000000000000000c0ffee';

/**
 * @param {import('node:test').TestContext} t
 * @param {string} home
 * @param {{args: string[], env?: Record<string, string>}} job How the JobManager finds the job.
 * @param {import('../support/gateway.js').Gateway} gateway
 */
async function runApplication(t, home, { args, env }, gateway) {
  const probe = new Probe(t, { parallelism: 2 });
  const sizes = ['-Dtaskmanager.numberOfTaskSlots=2', '-Dexternal-resource.gpu.amount=2'];
  const jobManager = launch(t, gateway.url, {
    home,
    env,
    entrypoint: 'org.offergate.flink.ApplicationEntrypoint',
    args: [...sizes, '-Doffergate.constraints=[["rack", "IS", "r1"]]', '--job-id', JOB_ID, ...args, ...probe.args],
  });
  assert.equal(await exitOf(jobManager), 0, jobManager.child.log.slice(-6000));
  assert.match(jobManager.child.log, new RegExp(`${JOB_ID} reached terminal state FINISHED`));
  const [worker, ...others] = idsOf(await nothingLeft(gateway));
  assert.deepEqual(others, []);
  const seen = probe.reports().map((report) => [report.worker, ...report.gpus]);
  assert.deepEqual(seen, [[worker, '0', '1'], [worker, '0', '1']]);
}

const agents = [agent('gpu-1', 2)];

onEachMaster(
  'a Flink 2.2 application runs from a jar on an agent without Flink, exits with 0 and leaves nothing',
  { agents, ...needs(FLINK_2_2) },
  async (t, cluster) => {
    const { home } = FLINK_2_2;
    const jar = await compileJar('ProbeJob', home);
    const served = { args: ['--artifacts-flink', home], env: { FLINK_HOME: '/nonexistent' } };
    const gateway = await startGateway(t, { master: cluster.address, ...served });
    await runApplication(t, home, { args: ['--jars', jar, '--job-classname', 'ProbeJob'] }, gateway);
    await cluster.waitUntilEmpty();
  },
);

test('a Flink 1.20 application runs from a usrlib that only the JobManager has', { skip: needs(FLINK_1_20).skip || WITHOUT_FULL_MATRIX }, async (t) => {
  const usrlib = `${temporaryFolder(t)}/usrlib`;
  mkdirSync(usrlib);
  copyFileSync(await compileJar('ProbeJob', FLINK_1_20.home), `${usrlib}/job.jar`);
  const gateway = await startGateway(t, { agents, args: ['--flink-home', FLINK_1_20.home] });
  await runApplication(t, FLINK_1_20.home, { args: [], env: { FLINK_LIB_DIR: `${dirname(usrlib)}/lib` } }, gateway);
});
