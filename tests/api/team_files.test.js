// Served files, Unix users and state are a team's own.
import assert from 'node:assert/strict';
import { writeFileSync } from 'node:fs';
import test from 'node:test';
import { offergate } from '../cli/command.js';
import { assertRefused } from '../support/checked_gateway.js';
import { temporaryFile } from '../support/lifetime.js';
import { AGENTS, sleepers } from '../support/pools.js';
import { startWithTeams } from '../support/teams.js';

const idle = (id, fields) => sleepers(id, { count: 0, ...fields });
const job = (id, fields) => ({ id, jar: '/job.jar', suspended: true, ...fields });

test('a team fetches only the files that are listed for it', async (t) => {
  const artifacts = { files: { 'fraud.keytab': temporaryFile(t, 'keytab', 'key') } };
  const { as } = await startWithTeams(t, { artifacts, teams: { fraud: { files: ['fraud.keytab'] } } }, { agents: AGENTS });
  const files = ['fraud.keytab'];
  assert.equal((await as('fraud')('POST', '/v1/pools', idle('own', { files }))).status, 201);
  assertRefused(await as('ads')('POST', '/v1/pools', idle('p', { files })), 403, /^files: team 'ads' may not use 'fraud.keytab'/);
  const application = job('a', { upgrade: 'stateless', taskmanager: { files } });
  assertRefused(await as('ads')('POST', '/v1/applications', application), 403, /^taskmanager\.files: /);
});

test('new work needs a Unix user that no other team has', async (t) => {
  const settings = { allow: { users: ['fraud', 'both'] }, teams: { fraud: { users: ['fraud', 'both'] }, lab: { users: ['both'] } } };
  const { gateway, as } = await startWithTeams(t, settings, { agents: AGENTS, env: { OFFERGATE_ALLOW_SHARED_USERS: '' } });
  assert.equal((await as('fraud')('POST', '/v1/pools', idle('own'))).status, 201);
  for (const [team, fields] of [['fraud', { user: 'both' }], ['ads', {}], ['ads', { user: 'fraud' }]]) {
    assertRefused(await as(team)('POST', '/v1/pools', idle('p', fields)), 403, /^user: .*allow\.shared_users/);
  }
  assertRefused(await as('fraud')('PUT', '/v1/pools/own', idle('own', { user: 'both' })), 403, /^user: /);
  await gateway.call('POST', '/v1/pools', idle('stored', { owner: 'ads' }));
  assert.equal((await as('ads')('POST', '/v1/pools', idle('stored'))).status, 200);
  assert.equal((await as('ads')('PUT', '/v1/pools/stored', idle('stored', { cpus: 2 }))).status, 200);
  assertRefused(await as('ads')('PUT', '/v1/pools/stored', idle('stored', { user: 'fraud' })), 403, /^user: /);
});

test("a team neither keeps state in another's folders nor starts from it", async (t) => {
  const { gateway, as } = await startWithTeams(t, { teams: { fraud: { state_roots: ['s3://flink/fraud/'] } } }, { agents: AGENTS });
  const create = (team, fields) => as(team)('POST', '/v1/applications?dry_run=check', job('new', fields));
  await gateway.call('POST', '/v1/applications', job('ops', { state_dir: '/state/ops' }));
  assert.equal((await create('fraud', { state_dir: 's3p://flink/fraud/a' })).status, 200);
  for (const state_dir of ['s3://flink/fraudster', 's3://flink/fraud/../ads', '/state/fraud']) {
    assertRefused(await create('fraud', { state_dir }), 403, /^state_dir: team 'fraud' keeps its state beneath s3:\/\/flink\/fraud;/);
  }
  assertRefused(await create('ads', { state_dir: 's3a://flink/fraud/b' }), 403, /where team 'fraud' keeps its state/);
  const session = { jar: undefined, conf: { 'execution.checkpointing.dir': 's3://flink/fraud/b' } };
  assertRefused(await create('ads', session), 403, /^conf: that is where team 'fraud' keeps its state/);
  await as('ads')('POST', '/v1/applications', job('ads', { state_dir: '/state/ads' }));
  for (const path of ['s3://flink/fraud/a/savepoint-1', '/state/ops/run-1/savepoints/1/savepoint-1']) {
    assertRefused(await create('ads', { state_dir: '/state/new', conf: { 'execution.state-recovery.path': path } }), 403, /^conf: /);
    assertRefused(await as('ads')('POST', '/v1/applications/ads/restart', { from: path }), 403, /^from: /);
  }
  assert.equal((await as('ads')('POST', '/v1/applications/ads/restart', { from: '/state/ads/savepoint-1' })).status, 202);

  const given = job('given', { state_dir: '/state/given', conf: { 'execution.state-recovery.path': '/state/ops/savepoint-1' } });
  await gateway.call('POST', '/v1/applications', { ...given, owner: 'ads' });
  assert.equal((await as('ads')('PUT', '/v1/applications/given', { ...given, parallelism: 2 })).status, 200);
});

test('check names the teams and the stored work that the settings would affect', async (t) => {
  const artifacts = { files: { keytab: temporaryFile(t, 'keytab', 'key') } };
  const { gateway, as, files } = await startWithTeams(t, { artifacts, teams: { ads: { files: ['keytab'] } } }, { agents: AGENTS });
  await as('ads')('POST', '/v1/pools', idle('fetches', { files: ['keytab'] }));
  await as('ads')('POST', '/v1/pools', idle('plain'));
  await as('fraud')('POST', '/v1/pools', idle('moves'));
  writeFileSync(files.settings, JSON.stringify({ artifacts, allow: { users: ['fraud'] }, teams: { fraud: { users: ['fraud'] }, ads: {} } }));
  const { status, stdout } = offergate(['check', '--config', files.settings, '--token-file', files.tokens, '--data-dir', gateway.dataDir]);
  assert.equal(status, 0);
  assert.deepEqual(
    stdout.trim().split('\n').map((line) => line.split(': ').slice(0, 2).join(': ')),
    ["New work of 'ads' is refused: user", "'fetches' runs on, but its present spec is refused: files",
      "'moves' would restart as the Unix user 'fraud' when it is next applied: give that user its files first", 'The settings are good.'],
  );
});

test('check names the stored work that private files would affect', async (t) => {
  const { gateway } = await startWithTeams(t, { allow: { variables_in_tasks: true } }, { agents: AGENTS });
  const env = { PEM: 'a\nb' };
  for (const pool of [idle('plain'), idle('docker', { env, container: { type: 'docker', image: 'a' } }), idle('image', { env, container: { image: 'a' } })]) {
    await gateway.call('POST', '/v1/pools', pool);
  }
  const check = (...args) => offergate(['check', '--data-dir', gateway.dataDir, '--master', 'master.example:5050', ...args]).stdout;
  const tokens = ['--token-file', temporaryFile(t, 'tokens', `ops write ${'w'.repeat(32)}`)];
  for (const listen of ['127.0.0.1:8470', '0.0.0.0:8470']) {
    assert.deepEqual(check('--listen', listen, ...tokens).match(/\w+(?=' runs on, but its next workers fetch)/g)?.sort(), ['docker', 'image'], listen);
  }
  assert.match(check('--advertise-url', 'http://gateway.example'), /^'docker' .*refused: env: 'PEM' has a line break.*\n'image' .*need \/bin\/sh.*\nThe settings are good/);
  assert.equal(check('--allow-variables-in-tasks'), 'The settings are good.\n');
});
