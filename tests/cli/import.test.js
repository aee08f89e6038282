import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import test from 'node:test';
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
