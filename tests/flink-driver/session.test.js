import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { readFileSync, writeFileSync } from 'node:fs';
import test from 'node:test';
import { FLINK_1_20, FLINK_2_2, Probe } from '../support/flink.js';
import { startGateway } from '../support/gateway.js';
import { temporaryFile } from '../support/lifetime.js';
import { agent, exitOf, idsOf, launch, needs, nothingLeft, poolOf } from './cluster.js';
import { makeCertificate, startRelay } from './relay.js';

const TOKEN = 'f1e2d3c4b5a69788';
// The second has no telltale word in its key, so nobody could know to mask it.
const [SECRET, UNMARKED] = ['s3-Secret-7731', 'unmarked-5519'];

/**
 * Runs a job of parallelism 3 on an empty cluster with two slots and one GPU to a TaskManager,
 * and shuts the cluster down.
 * @param {import('node:test').TestContext} t
 * @param {import('../support/gateway.js').Gateway} gateway
 * @param {import('../support/flink.js').JobManager} jobManager
 * @param {(pool: any, workers: any[]) => Promise<void>} whileRunning
 */
async function runSession(t, gateway, jobManager, whileRunning) {
  await jobManager.ready();
  const pool = await poolOf(jobManager);
  assert.deepEqual(await gateway.workers(pool), []);
  const probe = new Probe(t, { parallelism: 3, hold: true });
  const job = await jobManager.submit(probe);
  const reports = await probe.started();
  const workers = await gateway.waitForWorkers(pool, 'running', 2);

  await t.test('each requested worker registers and has a GPU of its own', async () => {
    assert.deepEqual(idsOf(await jobManager.taskManagers()), idsOf(workers));
    assert.deepEqual([...new Set(reports.map((report) => report.worker))].sort(), idsOf(workers));
    assert.deepEqual(reports.map((report) => report.gpus), [['0'], ['0'], ['0']]);
    // The built-in master numbers devices across its agents, and the pool is bound to the second.
    assert.deepEqual([...new Set(reports.map((report) => report.visibleDevices))].sort(), ['2', '3']);
  });
  await whileRunning(await gateway.call('GET', `/v1/pools/${pool}`), workers);

  await t.test('the job finishes, and just those two workers are released', async () => {
    probe.release();
    await jobManager.waitForJob(job);
    await gateway.waitForWorkers(pool, 'stopped', 2);
    assert.deepEqual(idsOf(await gateway.workers(pool)), idsOf(workers));
  });
  await t.test('shutting the cluster down removes its pool', async () => {
    await jobManager.call('DELETE', '/v1/cluster').catch(() => {});
    assert.equal(await exitOf(jobManager), 0);
    await nothingLeft(gateway);
  });
}

const TWO_SLOTS = { 'taskmanager.numberOfTaskSlots': 2, 'resourcemanager.taskmanager-timeout': '2 s' };

test('a Flink 2.2 session behind TLS with a team token, on agents without Flink', needs(FLINK_2_2), async (t) => {
  const tokens = temporaryFile(t, 'tokens', `flink team ${TOKEN}\n`);
  const served = ['--artifacts-flink', FLINK_2_2.home, '--artifacts-files', `notes/a.txt=${temporaryFile(t, 'a.txt', 'served')}`];
  const settings = temporaryFile(t, 'offergate.yaml', 'teams: {flink: {guaranteed_gpus: 4, files: [notes/a.txt]}}');
  const gateway = await startGateway(t, {
    agents: [agent('gpu-1', 2), agent('gpu-2', 2, 'rack:r2')],
    args: ['--config', settings, '--token-file', tokens, '--role', '*,stream', ...served],
    env: { FLINK_HOME: '/nonexistent' },
    token: TOKEN,
  });
  const tls = makeCertificate(t);
  const relay = await startRelay(t, gateway, tls);
  const lostReplies = new Set();
  relay.tamper = async (request, forward) => {
    const reply = await forward();
    if (reply.status !== 201) return reply;
    lostReplies.add(reply.body.id);
    return null;
  };
  const tokenFile = temporaryFile(t, 'token', `\uFEFF# For the JobManager\r\n${TOKEN} \r\n`);
  const conf = {
    ...TWO_SLOTS,
    'offergate.token-file': tokenFile,
    'offergate.ca-file': tls.certificate,
    'offergate.role': 'stream',
    'offergate.constraints': [['rack', 'IS', 'r2']],
    'offergate.strategy': 'pack',
    'offergate.priority': 7,
    'offergate.preemptible': true,
    'offergate.files': ['notes/a.txt'],
    'offergate.taskmanager-conf.taskmanager.debug.memory.log-interval': '7 min',
    'containerized.taskmanager.env.GREETING': 'two words',
    'external-resource.gpu.amount': 1,
    's3.secret-key': SECRET,
    'my.connector.login': `${UNMARKED}: "quoted" \\ #\nsecond line`,
    'classloader.parent-first-patterns.additional': ['org.one.', 'org.two.'],
    // A stock file has such keys. None of them could work on an agent.
    'taskmanager.host': 'jobmanager.invalid',
    'taskmanager.bind-host': 'jobmanager.invalid',
    'taskmanager.rpc.bind-port': 1,
  };
  const jobManager = launch(t, relay.url, { conf });

  await runSession(t, gateway, jobManager, async (pool, workers) => {
    const logs = await gateway.call('GET', `/v1/workers/${workers[0].id}/logs?bytes=1000000`);
    const processes = execFileSync('ps', ['-ww', '-eo', 'pid,args'], { encoding: 'utf8' });
    const [, pid] = processes.match(new RegExp(`^ *(\\d+) \\S*java .*resource-id=${workers[0].id}\\b`, 'm')) ?? [];

    await t.test('lost replies doubled nothing', () => {
      assert.deepEqual([...lostReplies].sort(), idsOf([pool, ...workers]));
    });
    await t.test('the offergate keys shape the pool', () => {
      assert.deepEqual([pool.role, pool.priority, pool.placement.strategy, pool.lease], ['stream', 7, 'pack', '10m']);
      assert.deepEqual([pool.preemptible, pool.status.owner], [true, 'flink']);
      assert.deepEqual(workers.map((worker) => worker.hostname), ['gpu-2', 'gpu-2']);
      assert.equal(readFileSync(`/proc/${pid}/cwd/notes/a.txt`, 'utf8'), 'served');
      assert.ok(readFileSync(`/proc/${pid}/environ`, 'utf8').split('\0').includes('GREETING=two words'));
      assert.match(processes, new RegExp(`${pid} \\S*java -cp \\S*${workers[0].id}\\S*/flink/lib/`));
    });
    await t.test("the JobManager's configuration reaches the TaskManager", () => {
      assert.ok(readFileSync(`/proc/${pid}/cwd/conf/config.yaml`, 'utf8').includes(SECRET));
      assert.ok(logs.stdout.includes(`my.connector.login, ${conf['my.connector.login']}`));
      assert.match(logs.stdout, /parent-first-patterns.additional, \[org.one., org.two.\]/);
      assert.match(logs.stdout, /property: taskmanager.debug.memory.log-interval, 7 min/);
      assert.doesNotMatch(logs.stdout, /property: offergate\./);
    });
    await t.test('no secret shows in arguments, replies or logs', async () => {
      const paths = ['/v1/pools', '/v1/workers', '/v1/events', '/v1/container-sizes', '/metrics'];
      const replies = JSON.stringify(await Promise.all(paths.map((path) => gateway.call('GET', path))));
      const environment = readFileSync(`/proc/${pid}/environ`, 'utf8');
      for (const text of [processes, environment, replies, gateway.child?.log ?? '']) {
        for (const secret of [SECRET, UNMARKED, TOKEN]) assert.ok(!text.includes(secret), secret);
      }
      // Flink itself logs every key whose name does not mark it as a secret.
      for (const text of [jobManager.child.log, logs.stdout, logs.stderr]) {
        for (const secret of [SECRET, TOKEN]) assert.ok(!text.includes(secret), secret);
      }
    });
    await t.test('a bad token is logged and ends nothing, and its replacement is picked up', async () => {
      writeFileSync(tokenFile, 'withdrawn');
      await jobManager.child.logged(/gave 401: .*this token is not known.*check offergate.token-file/);
      writeFileSync(tokenFile, `flink write ${TOKEN}`);
      await jobManager.child.logged(/gave 401[^]*The gateway answers again/);
    });
  });
});

test('a Flink 1.20 session with the keys of flink-mesos', needs(FLINK_1_20), async (t) => {
  const gateway = await startGateway(t, { agents: [agent('gpu-1', 2), agent('gpu-2', 2, 'rack:r2')] });
  const conf = {
    ...TWO_SLOTS,
    'offergate.flink-home': FLINK_1_20.home,
    'taskmanager.memory.process.size': '1100m',
    'mesos.master': 'mesos.invalid:5050',
    'mesos.constraints.hard.hostattribute': 'rack:r2',
    'mesos.resourcemanager.tasks.gpus': 1,
    'mesos.resourcemanager.tasks.cpus': 0.3,
    'mesos.resourcemanager.tasks.disk': 100,
    'mesos.resourcemanager.tasks.labels': ['team:stream', 'tier:2'],
  };
  const jobManager = launch(t, gateway.url, { home: FLINK_1_20.home, conf });

  await runSession(t, gateway, jobManager, async (pool, workers) => {
    await t.test('those keys count in Mesos and in Flink', async () => {
      assert.deepEqual(pool.status.scalars, { cpus: 0.3, mem: 1100, disk: 100, gpus: 1 });
      assert.deepEqual([pool.labels.team, pool.labels.tier], ['stream', '2']);
      assert.deepEqual(workers.map((worker) => worker.hostname), ['gpu-2', 'gpu-2']);
      const [{ totalResource }] = await jobManager.taskManagers();
      assert.deepEqual([totalResource.cpuCores, totalResource.extendedResources], [0.3, { gpu: 1 }]);
      assert.match(jobManager.child.log, /mesos.master is ignored here/);
    });
  });
});
