import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import test from 'node:test';
import { caseText } from '../support/cases.js';
import { CHEAP_JVM, compileJar, FLINK_2_2 } from '../support/flink.js';
import { ROOT, startGateway } from '../support/gateway.js';
import { temporaryFile, temporaryFolder } from '../support/lifetime.js';
import { asPeopleSaveIt, offergate } from './command.js';

const SAMPLE = readFileSync(join(ROOT, 'tests/data/flink-conf.yaml'), 'utf8');

/** @param {import('node:test').TestContext} t @param {string} text */
function imported(t, text, name = 'flink-conf.yaml') {
  const result = offergate(['import', temporaryFile(t, name, text)]);
  assert.equal(result.status, 0, result.stderr);
  return JSON.parse(result.stdout);
}

test('each of the 29 options is carried over or reported, and the secret is not printed', (t) => {
  const result = imported(t, SAMPLE);
  const options = SAMPLE.match(/^mesos\.[^:]+/gm) ?? [];
  const accounted = [...result.carried, ...result.not_carried].map(({ key }) => key).filter((key) => key.startsWith('mesos.'));
  assert.equal(options.length, 29);
  assert.deepEqual(accounted.sort(), options.sort());
  assert.deepEqual(result.not_carried.map((/** @type {any} */ { key }) => key.replace('mesos.resourcemanager.', '')), [
    'artifactserver.port', 'artifactserver.ssl.enabled', 'declined-offer-refuse-duration', 'framework.secret',
    'tasks.bootstrap-cmd', 'tasks.taskmanager-cmd', 'unused-offer-expiration',
  ]);
  assert.doesNotMatch(JSON.stringify(result), /open-sesame/);
  assert.deepEqual(result.settings, {
    master: 'zk://zk-1.example:2181,zk-2.example:2181/mesos',
    role: '*',
    mesos: { name: 'Team A: streaming', principal: 'flink', user: 'flink', failover_timeout: '1d' },
    allow: { users: ['analyst'], host_paths: ['/data'], docker_parameters: ['ulimit'] },
  });
  const { gpus, cpus, memory, disk, resources, flink, placement } = result.pool;
  assert.deepEqual({ gpus, cpus, memory, disk, resources }, { gpus: 2, cpus: 1.5, memory: '4g', disk: '2g', resources: { bandwidth: 100 } });
  assert.deepEqual(flink, { jobmanager: 'jm.example:6123', slots: 2, conf: { 'state.backend': 'rocksdb', 'taskmanager.host': '_TASK_.flink.example' } });
  assert.deepEqual(placement.constraints, [['gpu_model', 'IS', 'T4'], ['rack', 'IS', 'r1']]);
  assert.match(result.warnings.join(), /container\.parameters/);
});

test('the written settings and pool are accepted by a gateway', async (t) => {
  const out = temporaryFolder(t);
  const args = ['import', temporaryFile(t, 'flink-conf.yaml', SAMPLE.replace(/^.*docker\.parameters.*\n/m, '')), '--out', out];
  assert.deepEqual(JSON.parse(offergate(args).stdout).warnings, []);
  assert.equal(readFileSync(join(out, 'mesos.secret'), 'utf8'), 'open-sesame\n');
  const agents = [{ hostname: 'small', resources: 'cpus:1;mem:64' }];
  const gateway = await startGateway(t, { agents, args: ['--config', join(out, 'offergate.yaml')] });
  assert.equal((await gateway.call('POST', '/v1/pools', readFileSync(join(out, 'pool.json'), 'utf8'))).gpus, 2);
  assert.match(offergate(args).stderr, /exists; remove it/);
});

test('the old file is read line by line, as Flink 1.13 reads it', (t) => {
  const { pool, warnings } = imported(t, ['a.quoted: "x"', '  a.indented: [1, 2', 'a.hash: pass#word', 'a.twice: 1', 'a.twice: 2', 'a.tight:hush'].join('\n'));
  assert.deepEqual(pool.flink.conf, { 'a.quoted': '"x"', 'a.indented': '[1, 2', 'a.hash': 'pass', 'a.twice': '2' });
  assert.match(warnings.join('\n'), /line 5: .*a\.twice.*\nline 6: .*a\.tight.*skipped/);
  assert.doesNotMatch(warnings.join(), /hush/);
});

test('a nested config.yaml gives the same as flat lines, under any name', (t) => {
  const flat = imported(t, 'mesos.master: m.example:5050\nmesos.resourcemanager.tasks.gpus: 1\nmesos.resourcemanager.tasks.labels: a:b,c:d\n');
  const nested = "mesos:\n  master: 'm.example:5050'\n  resourcemanager.tasks:\n    gpus: 1\n    labels: ['a:b', 'c:d']\n";
  for (const name of ['config.yaml', 'production.yml']) assert.deepEqual(imported(t, nested, name), flat);
});

test('the result does not depend on how the file was saved', (t) => {
  for (const text of [...asPeopleSaveIt(SAMPLE), `---\n${SAMPLE}`]) assert.deepEqual(imported(t, text), imported(t, SAMPLE));
  const pasted = temporaryFile(t, 'flink-conf.yaml', 'mesos.master:\u00A0m.example:5050\n');
  assert.match(offergate(['import', pasted]).stderr, /line 1: a no-break space/);
});

test('a value that flink-mesos would refuse or drop is an error that names its key', (t) => {
  for (const line of ['mesos.resourcemanager.tasks.gpus: -1', 'mesos.constraints.hard.hostattribute: rack', 'taskmanager.memory.process.size: 1.5g']) {
    const result = offergate(['import', temporaryFile(t, 'flink-conf.yaml', line)]);
    assert.ok(result.stderr.startsWith(`offergate: ${line.split(':')[0]}: `), result.stderr);
    assert.equal(result.status, 2);
  }
});

/** The keys that are not carried, each with its reason. */
const lostIn = (/** @type {any} */ result) => Object.fromEntries(result.not_carried.map(({ key, reason }) => [key, reason]));

test('what Flink has renamed since 1.13 is translated, and what it has removed is not called carried', (t) => {
  const result = imported(t, `taskmanager.heap.mb: 2048
taskmanager.network.numberOfBuffers: 4096
taskmanager.memory.preallocate: true
taskmanager.network.memory.buffers-per-channel: 4
state.backend: filesystem
jobmanager.scheduler: ng
security.ssl.enabled: false
metrics.reporter.push.class: org.apache.flink.metrics.prometheus.PrometheusPushGatewayReporter
metrics.reporter.push.host: push.example
metrics.reporter.push.port: 9091
metrics.reporter.own.class: org.example.Reporter
akka.ask.timeout: 30 s
my.job.topic: clicks`);
  assert.deepEqual([result.pool.memory, result.jobmanager_config['jobmanager.scheduler']], ['2g', 'Default']);
  assert.deepEqual(result.pool.flink.conf, {
    'akka.ask.timeout': '30 s',
    'execution.checkpointing.storage': 'filesystem',
    'metrics.reporter.push.factory.class': 'org.apache.flink.metrics.prometheus.PrometheusPushGatewayReporterFactory',
    'metrics.reporter.push.hostUrl': 'http://push.example:9091',
    'my.job.topic': 'clicks',
    'security.ssl.internal.enabled': 'false',
    'security.ssl.rest.enabled': 'false',
    'state.backend': 'hashmap',
    'taskmanager.memory.network.max': '128m',
    'taskmanager.memory.network.min': '128m',
    'taskmanager.memory.preallocate': 'true',
    'taskmanager.network.memory.buffers-per-channel': '4',
  });
  assert.deepEqual(Object.keys(lostIn(result)), [
    'metrics.reporter.own.class', 'taskmanager.memory.preallocate', 'taskmanager.network.memory.buffers-per-channel',
  ]);
});

test("the list of Flink 2.2's keys is the one in its jar", { skip: FLINK_2_2.skip }, async () => {
  const lib = join(FLINK_2_2.home, 'lib');
  const dist = join(lib, readdirSync(lib).find((name) => name.startsWith('flink-dist')));
  const path = `${await compileJar('ListKeys', FLINK_2_2.home)}:${lib}/*`;
  const listed = execFileSync('java', [...CHEAP_JVM, '-cp', path, 'ListKeys', dist], { encoding: 'utf8' });
  assert.equal(readFileSync(join(ROOT, 'src/app/flink_keys.txt'), 'utf8'), listed);
});

test('an old heap size, variables, the Java, stock bind lines and a keytab each go where they work', (t) => {
  const of = (/** @type {string} */ name) => imported(t, caseText(`${name}.flink-conf.yaml`));
  assert.equal(of('legacy-heap').pool.memory, '3g');
  const { env, flink } = of('taskmanager-env').pool;
  assert.deepEqual([env, flink.java_home, flink.conf], [{ TEAM: '(hidden)' }, '/nonexistent/jdk', undefined]);
  assert.deepEqual(Object.keys(lostIn(of('bind-host'))), ['taskmanager.bind-host', 'taskmanager.host']);
  assert.match(of('keytab').warnings.join(), /artifacts\.files to \{"krb5\.conf":"\/etc\/krb5\.conf","streams\.keytab":"\/only\//);
});

test("a Marathon app's -D options are read, and other JSON is refused", (t) => {
  const { settings, pool } = imported(t, caseText('marathon-appmaster.json'), 'app.json');
  assert.deepEqual([settings.master, pool.memory, pool.flink.conf], ['127.0.0.1:18650', '2g', undefined]);
  const shell = imported(t, JSON.stringify({ cmd: 'run -D a.b="two words" -Djobmanager.rpc.address=$HOST' }), 'app.json');
  assert.deepEqual(shell.pool.flink, { conf: { 'a.b': 'two words' } });
  assert.match(shell.warnings.join(), /'jobmanager\.rpc\.address' is skipped/);
  for (const text of ['{"id": "x", "cmd": "sleep 1"}', '{"args": 1}', '[{}]', '"cmd": "x",']) {
    assert.equal(offergate(['import', temporaryFile(t, 'app.json', text)]).status, 2, text);
  }
});

test('values are read in every form that flink-mesos read', (t) => {
  const tasks = Object.entries({ cpus: '1.5d', gpus: '+01', disk: '-1', 'container.volumes': '/a:/b:ro, /c:', 'container.docker.parameters': 'entrypoint=' });
  const lines = tasks.map(([key, value]) => `mesos.resourcemanager.tasks.${key}: ${value}`);
  const { pool, settings } = imported(t, [...lines, 'mesos.master: master@m.example:5050', 'taskmanager.numberOfTaskSlots: -1', 'taskmanager.memory.managed.fraction: 0.3f', 'taskmanager.memory.process.size: 2048 MB'].join('\n'));
  assert.deepEqual([pool.cpus, pool.gpus, pool.disk, pool.flink.slots, pool.memory, settings.master], [1.5, 1, undefined, 1, '2g', 'master@m.example:5050']);
  assert.deepEqual(pool.container.volumes, [{ host_path: '/a', container_path: '/b', mode: 'RO' }, { container_path: '/c', mode: 'RW' }]);
  assert.deepEqual(pool.container.parameters, [{ key: 'entrypoint', value: '' }]);
});

test('no secret is printed, and each is in the written files', (t) => {
  const secrets = [
    'mesos.master: zk://user:hush-1@zk.example:2181/mesos',
    's3.secret-key: hush-2',
    'env.java.opts: -Djavax.net.ssl.keyStorePassword=hush-3',
    'containerized.taskmanager.env.DB_PASSWORD: hush-4',
    'mesos.resourcemanager.tasks.uris: https://files.example/a.tgz?sig=hush-5',
    'mesos.resourcemanager.tasks.container.docker.parameters: env=API_TOKEN=hush-6',
    'my.database: postgresql://app:hush-7@db.example/app',
  ];
  const out = temporaryFolder(t);
  const result = offergate(['import', temporaryFile(t, 'flink-conf.yaml', secrets.join('\n')), '--out', out]);
  assert.deepEqual([result.status, (result.stdout + result.stderr).match(/hush.*/g)], [0, null]);
  const written = ['offergate.yaml', 'pool.json'].map((name) => readFileSync(join(out, name), 'utf8')).join();
  assert.equal(new Set(written.match(/hush-\d/g)).size, secrets.length);
});

test('the gateway accepts an imported application, and with a jar once it has a state_dir or is stateless', async (t) => {
  const gateway = await startGateway(t, { args: ['--artifacts-driver', temporaryFile(t, 'driver.jar', '')] });
  const statusOf = async (application) => (await gateway.request('POST', '/v1/applications?dry_run=check', application)).status;
  const applicationOf = (text) => {
    const out = join(temporaryFolder(t), 'out');
    assert.equal(offergate(['import', temporaryFile(t, 'flink-conf.yaml', text), '--out', out]).status, 0);
    return JSON.parse(readFileSync(join(out, 'application.json'), 'utf8'));
  };
  const base = 'mesos.master: m:5050\ntaskmanager.memory.process.size: 2g\nexecution.savepoint.path: /old\nkubernetes.operator.reconcile.interval: 1m\n';
  const [without, kept] = [applicationOf(base), applicationOf(`${base}state.checkpoints.dir: hdfs:///checkpoints\n`)];
  const jar = '/job.jar';
  const accepted = [without, kept, { ...kept, jar }, { ...without, jar, upgrade: 'stateless' }];
  assert.deepEqual(await Promise.all([...accepted, { ...without, jar }].map(statusOf)), [200, 200, 200, 200, 400]);
});
