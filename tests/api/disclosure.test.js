// What one team can read of another.
import assert from 'node:assert/strict';
import test from 'node:test';
import { assertRefused, startChecked } from '../support/checked_gateway.js';
import { startLocalMaster } from '../support/gateway.js';
import { temporaryFile, until } from '../support/lifetime.js';
import { DESCRIPTION, resolved } from '../support/openapi.js';
import { CONTAINER, isListed, KNOWN_TO_MESOS, mark, marksIn, marksInFiles, plantedSpecs, PUBLIC, routesShowingMarks } from '../support/planted.js';
import { PlayedJob } from '../support/played_jobmanager.js';
import { AGENTS, sleepers } from '../support/pools.js';
import { dataDirWithKnownKey } from '../support/stand_in.js';
import { startTap } from '../support/tap.js';
import { startWithTeams, TOKEN_LINES, TOKENS } from '../support/teams.js';

const withoutProcess = (path) => path.replace(/^(jobmanager|taskmanager)\./, '');

/** The paths of the fields that take free text. */
function textFieldsOf(schema, path = '') {
  if (isListed(PUBLIC, withoutProcess(path)) || /\/(Size|Duration)$/.test(schema.$ref ?? '')) return [];
  if (schema.$ref) return textFieldsOf(resolved(schema), path);
  const parts = [...(schema.allOf ?? []), ...(schema.oneOf ?? []), ...(schema.items ? [schema.items] : [])];
  const isText = ([schema.type].flat().includes('string') && !schema.enum) || typeof schema.additionalProperties === 'object';
  const members = Object.entries(schema.properties ?? {}).flatMap(([name, one]) => textFieldsOf(one, path ? `${path}.${name}` : name));
  return [...new Set([...(isText && parts.length + members.length === 0 ? [path] : []), ...parts.flatMap((one) => textFieldsOf(one, path)), ...members])];
}

const valuesAt = (value, [name, ...rest]) =>
  name === undefined || value === undefined ? [value] : [value].flat().flatMap((one) => valuesAt(one[name], rest));

const { pools: POOLS, versions: VERSIONS } = plantedSpecs({ container: CONTAINER });

test('every field that takes text has a planted secret, or is listed as public', () => {
  const { PoolSpec, ApplicationSpec } = DESCRIPTION.components.schemas;
  for (const [schema, specs] of [[PoolSpec, POOLS], [ApplicationSpec, VERSIONS]]) {
    const fields = textFieldsOf(schema);
    assert.ok(fields.length > 10, String(fields));
    const isPlanted = (path) => marksIn(specs.map((spec) => valuesAt(spec, path.split('.')))).some((field) => field.startsWith(withoutProcess(path)));
    assert.deepEqual(fields.filter((path) => !isPlanted(path)), []);
  }
});

test('no route shows them to another team or a reader, nor what the work has said', async (t) => {
  const settings = temporaryFile(t, 'offergate.yaml', { allow: { host_paths: ['/data'], docker_parameters: [CONTAINER.parameters[0].key] } });
  const args = ['--config', settings, '--token-file', temporaryFile(t, 'tokens', TOKEN_LINES), '--log-level', 'debug'];
  const tap = await startTap(t, (await startLocalMaster(t, { agents: AGENTS, args: ['--no-processes'] })).address);
  args.push('--artifacts-driver', temporaryFile(t, 'driver.jar', ''));
  const gateway = await startChecked(t, { master: tap.address, token: TOKENS.fraud, args, dataDir: dataDirWithKnownKey(t) });
  const job = new PlayedJob(t, gateway, 'app');
  const reaches = (check) => gateway.waitFor('/v1/applications/app', ({ status }) => check(status));
  job.onStart = () => ({ new_operators: [mark('operator')] });
  for (const pool of POOLS) await gateway.call('POST', '/v1/pools', pool);
  await gateway.call('POST', '/v1/applications', VERSIONS[0]);
  await reaches(({ stable }) => stable);
  await gateway.call('PUT', '/v1/applications/app', VERSIONS[1]);
  await reaches(({ stable, version }) => stable && version === 2);
  job.savepointError = mark('savepoint_error');
  await gateway.call('POST', '/v1/applications/app/savepoints');
  await reaches(({ savepoint_error }) => savepoint_error);
  job.end('aborted', mark('exception'));
  await reaches(({ phase }) => phase === 'failed');

  assert.deepEqual([await routesShowingMarks(gateway, 'ads'), await routesShowingMarks(gateway, 'wall')], [[], []]);
  for (const name of ['fraud', 'ops']) {
    const showing = await routesShowingMarks(gateway, name);
    for (const target of ['/v1/pools', '/v1/applications/app/versions', '/v1/events']) assert.ok(showing.includes(`GET ${target}`), target);
    assert.ok(!showing.includes('GET /metrics'));
  }
  assert.deepEqual(marksIn(gateway.child.log), []);

  await t.test('and Mesos is told only what is listed for it', () => {
    const sent = marksIn(tap.sent);
    assert.ok(sent.includes('container.image'));
    assert.deepEqual(sent.filter((field) => !isListed(KNOWN_TO_MESOS, field)), []);
  });

  await t.test('and the database forgets them with the work', async () => {
    assert.ok(marksInFiles(gateway.dataDir).includes('savepoint_error'));
    for (const path of ['pools/command', 'pools/flink', 'applications/app']) await gateway.call('DELETE', `/v1/${path}`);
    await until('the files to hold no mark', () => assert.deepEqual(marksInFiles(gateway.dataDir), []) ?? true);
  });

  await t.test('and the next owner of an id finds none', async () => {
    await gateway.request('POST', '/v1/pools', sleepers('app'), { authorization: `Bearer ${TOKENS.ads}` });
    await gateway.stop();
    await gateway.start();
    const { body } = await gateway.request('GET', '/v1/events', undefined, { authorization: `Bearer ${TOKENS.ads}` });
    assert.deepEqual(marksIn(body), []);
  });
});

test("a worker's failure is its owner's to read", async (t) => {
  const { gateway, as } = await startWithTeams(t, { workers: { backoff_initial: '1h', backoff_max: '1h' } }, { agents: AGENTS });
  await as('fraud')('POST', '/v1/pools', sleepers('p', { command: { argv: ['/no/hush'] } }));
  await gateway.waitFor('/v1/pools/p', ({ status }) => /hush/.test(status.reasons[0]?.message));
  for (const path of ['/v1/pools/p', '/v1/workers', '/v1/events']) {
    assert.match(JSON.stringify((await as('fraud')('GET', path)).body), /hush/, path);
    assert.doesNotMatch(JSON.stringify((await as('ads')('GET', path)).body), /hush/, path);
  }
});

test('a preview names a changed variable, and not its values', async (t) => {
  const { gateway } = await startWithTeams(t, {}, { agents: AGENTS });
  await gateway.call('POST', '/v1/pools', sleepers('p', { count: 0, env: { URL: 'old' } }));
  const { changes } = await gateway.call('PUT', '/v1/pools/p?dry_run=check', sleepers('p', { count: 0, env: { URL: 'new' } }));
  assert.deepEqual(changes, [{ path: 'env.URL', from: '(hidden)', to: '(hidden)' }]);
  assertRefused(await gateway.request('PUT', '/v1/pools/p', sleepers('p', { env: { URL: '(hidden)' } })), 400, /the mask/);
});
