import assert from 'node:assert/strict';
import { once } from 'node:events';
import { writeFileSync } from 'node:fs';
import { createServer } from 'node:net';
import test from 'node:test';
import { Child } from '../support/child.js';
import { CHEAP_JVM, FLINK_2_2, JVM_SECONDS, LOG_TO_CONSOLE, Probe, WITHOUT_FULL_MATRIX } from '../support/flink.js';
import { startGateway } from '../support/gateway.js';
import { temporaryFolder } from '../support/lifetime.js';
import { agent, idsOf, launch, needs, nothingLeft, poolOf } from './cluster.js';

/** @typedef {import('node:test').TestContext} TestContext */

/**
 * Flink may request another while the survivor's slot is still taken, but must not keep that request.
 * @param {import('../support/gateway.js').Gateway} gateway @param {string} pool @param {string} worker
 */
async function expectOnly(gateway, pool, worker) {
  await gateway.waitForWorkers(pool, 'pending', 0);
  assert.deepEqual(idsOf((await gateway.workers(pool)).filter((each) => each.launched_at)), [worker]);
}

/** Flink's jar holds a ZooKeeper server. Gives its address. @param {TestContext} t */
async function startZooKeeper(t) {
  const folder = temporaryFolder(t);
  // ZooKeeper takes port 0 for none, so the system picks one first.
  const finder = createServer().listen(0, '127.0.0.1');
  await once(finder, 'listening');
  const { port } = /** @type {import('node:net').AddressInfo} */ (finder.address());
  await once(finder.close(), 'close');
  writeFileSync(`${folder}/log4j.properties`, LOG_TO_CONSOLE);
  writeFileSync(`${folder}/zoo.cfg`, `tickTime=500\ndataDir=${folder}\nclientPortAddress=127.0.0.1\nclientPort=${port}\n`);
  const options = ['-Dzookeeper.admin.enableServer=false', '-Dlog4j.configurationFile=log4j.properties'];
  const main = 'org.apache.flink.shaded.zookeeper3.org.apache.zookeeper.server.ZooKeeperServerMain';
  const argv = ['java', ...CHEAP_JVM, ...options, '-cp', `${FLINK_2_2.home}/lib/*`, main, './zoo.cfg'];
  await new Child(t, argv, { cwd: folder }).logged(/binding to port/, JVM_SECONDS);
  return `127.0.0.1:${port}`;
}

/**
 * Starts a held job on one TaskManager, and then kills the JobManager.
 * @param {TestContext} t @param {Record<string, unknown>} conf
 */
async function orphanTaskManager(t, conf) {
  // With a single GPU, a replacement cannot start beside the survivor.
  const gateway = await startGateway(t, { agents: [agent('gpu-1', 1)], args: ['--flink-home', FLINK_2_2.home] });
  const lasting = { 'external-resource.gpu.amount': 1, 'resourcemanager.taskmanager-timeout': '1 h' };
  const start = (/** @type {Record<string, unknown>} */ more = {}) =>
    launch(t, gateway.url, { conf: { ...lasting, ...conf, ...more } }).ready();
  const first = await start();
  const probe = new Probe(t, { parallelism: 1, hold: true });
  const job = await first.submit(probe);
  const [{ worker }] = await probe.started();
  await first.child.stop('SIGKILL');
  return { gateway, start, first, pool: await poolOf(first), probe, job, worker };
}

test('without high availability', needs(), async (t) => {
  const { gateway, start, first, pool, worker } = await orphanTaskManager(t, {
    // This is how long the TaskManager takes to notice.
    'offergate.taskmanager-conf.heartbeat.timeout': '15 s',
    'heartbeat.interval': '1 s',
    'cluster.registration.error-delay': '1 s',
  });
  const second = await start({ 'jobmanager.rpc.port': first.rpc.split(':')[1], 'offergate.lease': '8 s' });

  await t.test('a JobManager that restarts at its address adopts its worker', async () => {
    assert.equal(await poolOf(second), pool);
    assert.deepEqual(idsOf(await second.waitForTaskManagers(1)), [worker]);
    assert.equal((await second.runJob(1))[0].worker, worker);
    await expectOnly(gateway, pool, worker);
  });

  await t.test('the worker of a killed JobManager goes with the lease', async () => {
    await second.child.stop('SIGKILL');
    assert.equal((await nothingLeft(gateway)).find(({ id }) => id === worker).state, 'stopped');
    const { events } = await gateway.call('GET', '/v1/events');
    assert.equal(events.find((/** @type {any} */ event) => event.type === 'pool.deleted').message, 'its lease ran out');
  });
});

test('with ZooKeeper, a JobManager at another address resumes the job on the same worker', { skip: needs().skip || WITHOUT_FULL_MATRIX }, async (t) => {
  const { gateway, start, pool, probe, job, worker } = await orphanTaskManager(t, {
    'high-availability.type': 'zookeeper',
    'high-availability.zookeeper.quorum': await startZooKeeper(t),
    'high-availability.zookeeper.client.session-timeout': '10 s',
    'high-availability.storageDir': `file://${temporaryFolder(t)}`,
    'high-availability.cluster-id': '/orders/eu',
  });
  const second = await start();
  assert.match(pool, /^flink-orders-eu-\w{8}$/);
  assert.equal(await poolOf(second), pool);
  probe.release();
  await second.waitForJob(job);
  assert.match(second.child.log, new RegExp(`Deploying .* to ${worker} `));
  await expectOnly(gateway, pool, worker);

  await t.test('a JobManager that wants another size stops that worker instead', async () => {
    await second.child.stop();
    const third = await start({ 'taskmanager.numberOfTaskSlots': 2 });
    await third.child.logged(new RegExp(`Recovered 0 workers[^]*Stopped worker ${worker}`));
    await gateway.waitForWorkers(pool, 'running', 0);
  });
});
