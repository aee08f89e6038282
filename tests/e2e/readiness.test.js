import assert from 'node:assert/strict';
import { startChecked } from '../support/checked_gateway.js';
import { clientFor } from '../cli/client.js';
import { FLINK_1_20, FLINK_2_2, JVM_SECONDS, startJobManager, TEST_CONF, WITHOUT_FULL_MATRIX } from '../support/flink.js';
import { temporaryFolder } from '../support/lifetime.js';
import { freePort, onEachMaster } from '../support/mesos.js';
import { AGENTS_WITH_REAL_PORTS as agents } from '../support/pools.js';
import { startZooKeeper } from '../support/zookeeper.js';

const options = { agents, skip: FLINK_2_2.skip };
const long = { agents, skip: FLINK_2_2.skip || WITHOUT_FULL_MATRIX };
const startFor = (t, cluster, flink = FLINK_2_2) => startChecked(t, { master: cluster.address, args: ['--flink-home', flink.home] });

const turnsReady = (flink) => async (t, cluster) => {
  const port = await freePort();
  const gateway = await startFor(t, cluster, flink);
  const conf = { ...TEST_CONF, 'taskmanager.registration.timeout': '10 min', 'cluster.registration.error-delay': '500' };
  const [worker] = await gateway.run({ id: 'tm', memory: '1g', flink: { jobmanager: `127.0.0.1:${port}`, conf } });
  await gateway.waitFor(`/v1/workers/${worker.id}/logs?bytes=100000`, ({ stdout }) => stdout.includes('Could not resolve ResourceManager'), JVM_SECONDS);
  const waiting = await gateway.get(`/v1/workers/${worker.id}`);
  const message = `it has not registered with the JobManager at 127.0.0.1:${port}`;
  assert.deepEqual([waiting.state, waiting.ready, waiting.message], ['running', false, message]);
  const { status } = await gateway.get('/v1/pools/tm');
  assert.deepEqual([status.running, status.ready, status.not_ready], [1, 0, message]);

  const jobManager = await startJobManager(t, { home: flink.home, conf: { 'jobmanager.rpc.port': port } });
  const [ready] = await gateway.waitForReady('tm', 1, JVM_SECONDS);
  assert.deepEqual([ready.id, ready.message, (await jobManager.taskManagers()).map(({ id }) => id)], [worker.id, '', [worker.id]]);
  assert.doesNotMatch((await gateway.get(`/v1/workers/${worker.id}/logs?bytes=1000000`)).stdout, / DEBUG (?!.*Could not resolve)/);

  const client = clientFor(gateway.url);
  const [shown, raw] = [await client('logs', worker.id), await client('logs', worker.id, '--raw')];
  assert.doesNotMatch(raw.stdout + raw.stderr, / ERROR /);
  assert.match(raw.stderr, cluster.isMesos ? /health check for task/ : /offergate-check: /);
  assert.doesNotMatch(shown.stderr, /health check|offergate-check|executor\.cpp/);
  assert.match(shown.stdout, /Successful registration/);
};

const TURNS_READY = 'a TaskManager says that its JobManager is missing, turns ready when it comes, and logs no error';
onEachMaster(TURNS_READY, options, turnsReady(FLINK_2_2));
onEachMaster(`on Flink 1.20, ${TURNS_READY}`, { agents, skip: FLINK_1_20.skip || WITHOUT_FULL_MATRIX }, turnsReady(FLINK_1_20));

onEachMaster('under high availability it is ready while registered, and replaced when it hangs', long, async (t, cluster) => {
  const quorum = (await startZooKeeper(t)).replace(/^zk:\/\/|\/.*$/g, '');
  const shared = {
    'high-availability.type': 'zookeeper',
    'high-availability.zookeeper.quorum': quorum,
    'high-availability.storageDir': `file://${temporaryFolder(t)}`,
    'heartbeat.interval': '500 ms',
  };
  await startJobManager(t, { conf: shared });
  const gateway = await startFor(t, cluster);
  const conf = { ...TEST_CONF, ...shared, 'heartbeat.timeout': '10 s', 'taskmanager.registration.timeout': '30 s' };
  await gateway.call('POST', '/v1/pools', { id: 'tm', memory: '1g', kill_grace: '100ms', flink: { conf } });
  const [worker] = await gateway.waitForReady('tm', 1, JVM_SECONDS);

  process.kill(cluster.processes().find(({ argv }) => argv.includes(`-Dtaskmanager.resource-id=${worker.id}`)).pid, 'SIGSTOP');
  const route = `/v1/workers/${worker.id}`;
  assert.match((await gateway.waitFor(route, ({ ready }) => !ready)).message, new RegExp(`it hangs, or has lost .*ZooKeeper at ${quorum}`));
  assert.equal((await gateway.waitFor(route, ({ state }) => state === 'failed', JVM_SECONDS)).reason, 'unhealthy');
  await gateway.waitForReady('tm', 1, JVM_SECONDS);
});

onEachMaster('one that is aimed at a dead address gives its GPU back, counts as a failure and is tried again', options, async (t, cluster) => {
  const jobmanager = `127.0.0.1:${await freePort()}`;
  const gateway = await startFor(t, cluster);
  const conf = { ...TEST_CONF, 'taskmanager.registration.timeout': '8 s' };
  await gateway.call('POST', '/v1/pools', { id: 'tm', gpus: 1, memory: '1g', restart: 'never', kill_grace: '100ms', flink: { jobmanager, conf } });
  const { status } = await gateway.waitFor('/v1/pools/tm', (pool) => pool.status.failures > 0, JVM_SECONDS);
  assert.match(status.last_failure, new RegExp(`has not registered with the JobManager at ${jobmanager}`));
  assert.deepEqual([status.ready, status.done, status.pending + status.launching + status.running], [0, 0, 1]);
});
