import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import test from 'node:test';
import { offergate } from '../cli/command.js';
import { launch } from '../flink-driver/cluster.js';
import { caseJson, caseText } from '../support/cases.js';
import { startChecked } from '../support/checked_gateway.js';
import { CHEAP_JVM, FLINK_2_2, JVM_SECONDS, sessionAt, startJobManager, TEST_CONF } from '../support/flink.js';
import { ROOT } from '../support/gateway.js';
import { temporaryFile, temporaryFolder } from '../support/lifetime.js';
import { onEachMaster } from '../support/mesos.js';
import { AGENTS_WITH_REAL_PORTS as agents, idsOf } from '../support/pools.js';

const options = { agents, skip: FLINK_2_2.skip };

/** Imports a flink-conf.yaml, aimed at this test's master and JobManager. Its last lines win. */
function importFor(t, text, cluster, jobManager) {
  const out = temporaryFolder(t);
  const own = [
    `mesos.master: ${cluster.address}`,
    'jobmanager.rpc.address: 127.0.0.1',
    `jobmanager.rpc.port: ${jobManager.rpc.split(':')[1]}`,
    `env.java.opts.taskmanager: ${CHEAP_JVM.join(' ')}`,
    'akka.ask.timeout: 120 s',
  ];
  const result = offergate(['import', temporaryFile(t, 'flink-conf.yaml', `${text}\n${own.join('\n')}\n`), '--out', out]);
  assert.equal(result.status, 0, result.stderr);
  return { settings: join(out, 'offergate.yaml'), pool: JSON.parse(readFileSync(join(out, 'pool.json'), 'utf8')) };
}

const logOf = async (gateway, { id }) => (await gateway.get(`/v1/workers/${id}/logs?stream=log&bytes=1000000`)).text;

onEachMaster("a real cluster's flink-conf.yaml is imported, runs a job, and its logs are read", options, async (t, cluster) => {
  const jobManager = await startJobManager(t);
  const text = readFileSync(join(ROOT, 'tests/data/production.flink-conf.yaml'), 'utf8');
  const { settings, pool } = importFor(t, text, cluster, jobManager);
  const gateway = await startChecked(t, { master: cluster.address, args: ['--config', settings, '--flink-home', FLINK_2_2.home] });
  await gateway.call('POST', '/v1/pools', { ...pool, count: 2, placement: { strategy: 'spread' } });
  const workers = await gateway.waitForReady('flink', 2, JVM_SECONDS);
  const registered = await jobManager.taskManagers();
  assert.deepEqual(idsOf(registered), idsOf(workers));
  const { totalProcessMemory, networkMemory, managedMemory } = registered[0].memoryConfiguration;
  assert.deepEqual([totalProcessMemory, networkMemory, managedMemory].map((bytes) => bytes / 2 ** 20), [1280, 96, 64]);

  assert.deepEqual([...new Set((await jobManager.runJob(4)).map(({ worker }) => worker))].sort(), idsOf(workers));
  for (const worker of workers) {
    const log = await logOf(gateway, worker);
    assert.match(log, /^.* -Dteam=blue$/m);
    assert.match(log, /-Xloggc:\/.*\/log\/taskmanager\.gc\.log$/m);
    assert.match(log, /switched from RUNNING to FINISHED/);
    for (const tab of ['log', 'stdout']) {
      const response = await fetch(`${jobManager.url}/v1/taskmanagers/${worker.id}/${tab}`);
      assert.match(await response.text(), /Successful registration at resource manager/, `${tab} gave ${response.status}`);
    }
  }
});

onEachMaster('the configurations that once crashed or misled a TaskManager', options, async (t, cluster) => {
  const jobManager = await startJobManager(t);
  const krb5 = temporaryFile(t, 'krb5.conf', '[libdefaults]\ndefault_realm = EXAMPLE.TEST\n');
  const files = `streams.keytab=${temporaryFile(t, 'streams.keytab', 'key')},krb5.conf=${krb5}`;
  const gateway = await startChecked(t, { master: cluster.address, args: ['--flink-home', FLINK_2_2.home, '--artifacts-files', files] });
  const imported = (...names) => importFor(t, names.map((name) => caseText(`${name}.flink-conf.yaml`)).join('\n'), cluster, jobManager).pool;
  const failureOf = async (pool) => {
    await gateway.call('POST', '/v1/pools', { ...pool, restart: 'never' });
    return (await gateway.waitFor(`/v1/pools/${pool.id}`, ({ status }) => status.last_output !== undefined, JVM_SECONDS)).status;
  };

  await t.test('a Java that the agent lacks is named', async () => {
    const status = await failureOf({ ...imported('taskmanager-env'), id: 'java' });
    assert.match(status.last_failure, /the agent has no java.*'\/nonexistent\/jdk'/);
  });

  await t.test("a keytab that is not served shows Flink's exception", async () => {
    const status = await failureOf({ ...imported('keytab'), id: 'unserved' });
    assert.match(status.last_output, /IllegalConfigurationException.*keytab/);
  });

  await t.test('quoted options, a variable, the stock bind lines, an own PATH and a served keytab work', async () => {
    const pool = imported('quoted-jvm-options', 'taskmanager-env', 'bind-host', 'keytab');
    delete pool.flink.java_home;
    Object.assign(pool.env, caseJson('own-path.pool.json').env);
    await gateway.call('POST', '/v1/pools', { ...pool, files: ['streams.keytab', 'krb5.conf'] });
    const [worker] = await gateway.waitForReady('flink', 1, JVM_SECONDS);
    const log = await logOf(gateway, worker);
    assert.match(log, / -XX:\+UseSerialGC\n.* -Dteam=blue\n/);
    assert.match(log, /-Djava\.security\.krb5\.conf=krb5\.conf\n/);
    assert.ok((await jobManager.taskManagers())[0].path.includes(`@${worker.ip}:`));
    const { pid } = cluster.processes().find(({ argv }) => argv.includes(`-Dtaskmanager.resource-id=${worker.id}`));
    const variables = readFileSync(`/proc/${pid}/environ`, 'utf8').split('\0');
    for (const variable of ['TEAM=blue', 'PATH=/opt/conda/bin', `HOME=${cluster.sandboxOf(worker.id)}`]) assert.ok(variables.includes(variable), variable);
  });
});

test("the JobManager's config.yaml that import writes runs a job through the driver", { skip: FLINK_2_2.skip }, async (t) => {
  const gateway = await startChecked(t, { agents, args: ['--flink-home', FLINK_2_2.home] });
  const out = temporaryFolder(t);
  const text = `${caseText('repeated-key.flink-conf.yaml')}env.java.opts: "-Dteam=blue -Dzone=a"\n`;
  assert.equal(offergate(['import', temporaryFile(t, 'flink-conf.yaml', text), '--out', out]).status, 0);
  const ownPorts = ['jobmanager.rpc.port=0', 'jobmanager.bind-host=127.0.0.1', 'rest.bind-address=127.0.0.1', 'rest.port=0'];
  const overrides = [...ownPorts, `offergate.url=${gateway.url}`, ...Object.entries(TEST_CONF).map((pair) => pair.join('='))];
  const jobManager = await launch(t, undefined, { configDir: out, args: overrides.map((pair) => `-D${pair}`) }).ready();

  assert.equal(new Set((await jobManager.runJob(4)).map(({ worker }) => worker)).size, 1, 'one TaskManager has all 4 slots');
  const [worker] = await gateway.workers('');
  assert.match(await logOf(gateway, worker), /^.* -Dteam=blue$/m);
});

test('the imported application runs a job as a session cluster', { skip: FLINK_2_2.skip }, async (t) => {
  const text = readFileSync(join(ROOT, 'tests/data/production.flink-conf.yaml'), 'utf8');
  const { settings } = importFor(t, text, { address: '127.0.0.1:5050' }, { rpc: ':6123' });
  const gateway = await startChecked(t, { agents, args: ['--config', settings, '--flink-home', FLINK_2_2.home] });
  const application = JSON.parse(readFileSync(join(dirname(settings), 'application.json'), 'utf8'));
  await gateway.call('POST', '/v1/applications', { ...application, state_dir: temporaryFolder(t) });
  const { status } = await gateway.waitFor('/v1/applications/flink', (one) => one.status.phase !== 'starting', JVM_SECONDS);
  assert.equal((await sessionAt(t, status.rest_url, FLINK_2_2.home).runJob(1)).length, 1);
});
