// These need a real agent with the rights of root. MESOS_CGROUPS_ROOT names the cgroup to work beneath, and
// MESOS_DOCKER_SOCKET a Docker engine that the test may load an image into.
import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { chmodSync, copyFileSync, readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import test from 'node:test';
import { Counting, countingJar } from '../applications/counting.js';
import { startChecked } from '../support/checked_gateway.js';
import { FLINK_2_2, JVM_SECONDS, startJobManager, TEST_CONF } from '../support/flink.js';
import { makeFlinkImage } from '../support/image.js';
import { atEnd, temporaryFolder } from '../support/lifetime.js';
import { startMesos, WITHOUT_MESOS } from '../support/mesos.js';
import { AGENTS_WITH_REAL_PORTS, scripts, sleepers } from '../support/pools.js';

const { MESOS_CGROUPS_ROOT: cgroups_root, MESOS_DOCKER_SOCKET: docker_socket } = process.env;
const skip = WITHOUT_MESOS || FLINK_2_2.skip || (!cgroups_root && 'set MESOS_CGROUPS_ROOT, and run as root');
const IMAGE = 'offergate-test-flink';
const NOBODY = 65534;

const ps = () => execFileSync('ps', ['-eww', '-o', 'args'], { encoding: 'utf8' });

async function start(t, agentFlags) {
  const shared = temporaryFolder(t);
  chmodSync(shared, 0o777);
  const cluster = await startMesos(t, [AGENTS_WITH_REAL_PORTS[0]], { agentFlags: { switch_user: true, cgroups_root, ...agentFlags } });
  const gateway = await startChecked(t, { master: cluster.address, args: ['--mesos-user', 'nobody', '--allow-host-paths', shared] });
  atEnd(t, async () => {
    for (const { id } of (await gateway.get('/v1/applications')).applications) await gateway.call('DELETE', `/v1/applications/${id}`);
    for (const { id } of (await gateway.get('/v1/pools')).pools) await gateway.call('DELETE', `/v1/pools/${id}`);
    await gateway.waitFor('/v1/status', ({ workers }) => workers.stopping === 0);
  });
  return { cluster, gateway, shared };
}

/** A TaskManager in the image turns ready, runs as the pool's user with its secrets, and its log is read. */
async function runTaskManager(t, { cluster, gateway }, type) {
  const jobManager = await startJobManager(t);
  const flink = { jobmanager: jobManager.rpc, conf: { ...TEST_CONF, 's3.secret-key': 'hush-conf' }, file_conf: { 'my.key': 'hush-file' } };
  const container = { type, image: IMAGE, volumes: ['/scratch', 'cache'] };
  await gateway.call('POST', '/v1/pools', { id: 'tm', memory: '1g', restart: 'never', container, flink, env: { KEY: 'hush-env' } });
  const { status } = await gateway.waitFor('/v1/pools/tm', (pool) => pool.status.ready + pool.status.failures > 0, JVM_SECONDS);
  assert.equal(status.ready, 1, JSON.stringify(status));
  const [{ id }] = await gateway.workers('tm');
  assert.equal((await jobManager.taskManagers())[0].id, id);
  assert.match((await gateway.get(`/v1/workers/${id}/logs?stream=log&bytes=1000000`)).text, /my\.key, hush-file/);
  assert.equal((await fetch(`${jobManager.url}/v1/taskmanagers/${id}/log`)).status, 200);
  const sandbox = cluster.sandboxOf(id);
  assert.match(readFileSync(join(sandbox, 'conf/config.yaml'), 'utf8'), /hush-conf/);
  for (const path of ['log/registration', 'volume-0']) assert.equal(statSync(join(sandbox, path)).uid, NOBODY, path);
  assert.ok(statSync(join(sandbox, 'cache')).isDirectory());
  return ps();
}

/** An application in the image gets its jar from the host, and keeps its state on a volume through an upgrade. */
async function runApplication({ gateway, shared }, type) {
  const job = new Counting(gateway, join(shared, 'job.jar'), shared);
  copyFileSync(await countingJar(FLINK_2_2.home), job.jar);
  await gateway.call('DELETE', '/v1/pools/tm');
  const process = { cpus: 0.5, memory: '1g', container: { type, image: IMAGE, volumes: [`${shared}:${shared}`] } };
  const inImage = { jobmanager: process, taskmanager: process };
  await job.create('one', inImage);
  await job.counts('one');
  await job.put('two', inImage);
  await job.counts('two');
  await job.assertEachNumberOnce();
}

test('Mesos: under its own containerizer', { skip }, async (t) => {
  const docker_registry = makeFlinkImage(t, IMAGE, FLINK_2_2.home);
  const isolation = 'filesystem/linux,docker/runtime,cgroups/mem';
  const started = await start(t, { launcher: 'linux', isolation, image_providers: 'docker', docker_registry, image_provisioner_backend: 'copy' });
  const { gateway } = started;

  await t.test('a TaskManager runs in an image, and no secret stays in `ps`', async (t) => {
    assert.doesNotMatch(await runTaskManager(t, started, 'mesos'), /hush-/);
  });

  await t.test('an application runs in an image', () => runApplication(started, 'mesos'));

  await t.test('a command in an image has a HOME, a volume and a health check', async () => {
    const fields = { container: { image: IMAGE, volumes: ['/scratch'] }, env: { FILE: '/scratch/up' }, health_check: { argv: ['sh', '-c', 'test -e "$FILE"'], interval: '200ms' } };
    await gateway.call('POST', '/v1/pools', scripts('p', 'touch "$HOME/mine" "$FILE" && exec sleep 600', { memory: '256m', ...fields }));
    await gateway.waitForReady('p', 1, JVM_SECONDS);
  });

  await t.test('an out-of-memory kill is one line with the limit', async () => {
    await gateway.call('POST', '/v1/pools', sleepers('greedy', { memory: '128m', restart: 'never', command: { argv: ['tail', '/dev/zero'] } }));
    const [{ reason, message }] = await gateway.waitForWorkers('greedy', 'failed', 1);
    assert.deepEqual([reason, message], ['out_of_memory', 'out of memory: it was killed at its limit of 128m; raise memory, or make it use less']);
  });
});

test('Mesos: a TaskManager and an application run under Docker, and `ps` shows no secret', { skip: skip || (!docker_socket && 'set MESOS_DOCKER_SOCKET') }, async (t) => {
  const docker = (...args) => execFileSync('docker', ['-H', `unix://${docker_socket}`, ...args]);
  docker('load', '-i', join(makeFlinkImage(t, IMAGE, FLINK_2_2.home), `${IMAGE}.tar`));
  atEnd(t, () => docker('rmi', '--force', IMAGE));
  const started = await start(t, { containerizers: 'docker', docker_socket, docker_remove_delay: '0secs' });
  assert.doesNotMatch(await runTaskManager(t, started, 'docker'), /hush-/);
  const fields = { memory: '128m', env: { KEY: 'hush-env' }, container: { type: 'docker', image: IMAGE }, health_check: { argv: ['printenv', 'KEY'], interval: '200ms' } };
  await started.gateway.call('POST', '/v1/pools', sleepers('command', fields));
  await started.gateway.waitForReady('command', 1);
  assert.doesNotMatch(ps(), /hush-/);
  await runApplication(started, 'docker');
});
