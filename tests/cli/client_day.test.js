// A team's day with the client alone, through nginx with TLS under a sub-path.
import assert from 'node:assert/strict';
import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import test from 'node:test';
import { CHEAP_JVM, FLINK_2_2, JVM_SECONDS, TEST_CONF } from '../support/flink.js';
import { ROOT } from '../support/gateway.js';
import { temporaryFile, temporaryFolder, until } from '../support/lifetime.js';
import { startNginx } from '../support/nginx.js';
import { AGENTS_WITH_REAL_PORTS } from '../support/pools.js';
import { startWithTeams, TOKENS } from '../support/teams.js';
import { assertEnds, clientFor } from './client.js';

const WAIT = ['--wait', '--timeout', `${JVM_SECONDS}s`];

/** The sample application with cheap JVMs, and a pool beside it. @param {string} stateDir @param {string} release */
function specs(stateDir, release) {
  const conf = { ...TEST_CONF, 'env.java.opts.jobmanager': CHEAP_JVM.join(' '), 'pipeline.name': release };
  const sample = readFileSync(join(ROOT, 'config/counter.yaml'), 'utf8');
  return `${sample.replace('/tmp/counter', stateDir).replace('stable_after: 10s', 'stable_after: 1s')}conf: ${JSON.stringify(conf)}
---
id: greeter
cpus: 0.1
memory: 32m
placement: {strategy: spread}
env: {COUNTRY: no, LIMIT: 1e3, CODE: 012}
command:
  argv: [sh, -c, 'echo "$COUNTRY $LIMIT $CODE"; exec sleep 600']
`;
}

test("a day's work with the client alone", { skip: FLINK_2_2.skip }, async (t) => {
  const settings = { teams: { fraud: { guaranteed_gpus: 1 } }, proxy: { trusted: ['127.0.0.1'] } };
  const { gateway } = await startWithTeams(t, settings, { agents: AGENTS_WITH_REAL_PORTS });
  const nginx = await startNginx(t, gateway.url);
  const team = clientFor(nginx.url, { OFFERGATE_TOKEN: TOKENS.fraud, OFFERGATE_CA_FILE: nginx.certificate });
  const asOperator = ['--url', nginx.url, '--ca-file', nginx.certificate, '--token-file', temporaryFile(t, 'token', `${TOKENS.ops}\n`)];
  const operator = (...args) => clientFor('').ok(...asOperator, ...args);
  assertEnds(await clientFor(nginx.url)('get', 'pools'), 1, /^offergate: cannot reach .*--ca-file\)\n$/);

  const stateDir = join(temporaryFolder(t), 'state');
  const file = temporaryFile(t, 'fraud.yaml', specs(stateDir, 'one'));
  assert.equal(await team.ok('apply', '-f', file, ...WAIT), 'application counter created\npool greeter created\n');
  assert.match(await team.ok('get', 'applications'), /^counter +fraud +running +ok +1 /m);
  assert.match(await team.ok('logs', 'greeter'), /^no 1e3 012$/m);
  assert.match(assertEnds(await team('logs', 'counter'), 0, /^Showing JobManager counter-\S+ of application counter/), /RUNNING/);

  assert.equal(await team.ok('scale', 'greeter', '3', ...WAIT), 'pool greeter scaled: count 1 -> 3\n');
  assert.match(await team.ok('get', 'pools', 'greeter'), /^greeter +fraud +3\/3 /m);

  writeFileSync(file, specs(stateDir, 'two'));
  const preview = await team.ok('apply', '-f', file, '--dry-run');
  assert.match(preview, /^application counter would be updated\n {2}~ conf.pipeline.name: "one" -> "two"\n {2}Effect: .*savepoint[^]*^pool greeter is unchanged/m);
  assert.equal(await team.ok('apply', '-f', file, ...WAIT), 'application counter updated\npool greeter unchanged\n');
  const { status } = await team.json('get', 'applications', 'counter');
  assert.deepEqual([status.phase, status.version, status.stable, status.rolled_back], ['running', 2, true, false]);
  assert.equal(status.restored_from, status.savepoints.at(-1).path);
  const savepoint = await team.ok('savepoint', 'counter');
  assert.ok(existsSync(new URL(`${savepoint.trim()}/_metadata`)), savepoint);

  const trainers = { id: 'train', count: 2, gpus: 1, cpus: 0.1, memory: '32m', command: { argv: ['sleep', '600'] } };
  assertEnds(await team.apply(trainers), 0);
  assert.match(await team.ok('why', 'counter'), /^application counter: running, version 2\n[^]*^Started from: .*savepoint-/m);
  await until('the reason for the wait', async () => /^Waiting in train: 1 worker.*\n {2}guarantee/m.test(await team.ok('why', 'train')));
  assert.match(await team.ok('get', 'teams'), /^fraud +1 /m);
  assert.match(await team.ok('usage', '--since', '1h', '--by', 'pool'), /^fraud +greeter +0\.00 /m);
  assert.match(await team.ok('history', 'counter'), /^version 1: replaced.* by fraud$[^]*^version 2: current/m);
  const [, last] = (await team.ok('delete', 'counter')).match(/^application counter deleted\nSavepoint: (.*)\n$/);
  assert.ok(existsSync(new URL(`${last}/_metadata`)), last);
  assert.equal(await team.ok('delete', 'train'), 'pool train deleted\n');
  assert.match(await team.ok('events', 'counter'), /application\.deleted .* by fraud$/m);

  const hosts = async () => (await team.json('get', 'workers', '--state', 'active')).workers.map((worker) => worker.hostname);
  const [host] = await hosts();
  assertEnds(await team('drain', host), 1, /the operator's/);
  assert.equal(await operator('drain', host), `agent ${host} is draining\nagent ${host} is empty\n`);
  assert.deepEqual(await hosts(), Array(3).fill(host === 'cpu-1' ? 'gpu-1' : 'cpu-1'));
  assert.match(await team.ok('get', 'agents'), new RegExp(`^${host} +draining `, 'm'));
  assert.equal(await operator('uncordon', host), `agent ${host} uncordoned\n`);
  assert.match(await team.ok('get', 'agents', host), / open /);

  await team.ok('delete', 'greeter');
  assert.deepEqual(await team.json('get', 'pools'), { pools: [] });
});
