// What one team can read of another.
import assert from 'node:assert/strict';
import test from 'node:test';
import { assertRefused } from '../support/checked_gateway.js';
import { temporaryFile } from '../support/lifetime.js';
import { DESCRIPTION, OPERATIONS, resolved } from '../support/openapi.js';
import { PlayedJob, startForPlaying } from '../support/played_jobmanager.js';
import { AGENTS, sleepers } from '../support/pools.js';
import { startWithTeams, TOKEN_LINES, TOKENS } from '../support/teams.js';

// Fields of a fixed form, and the names that docs/launch.md lists as public.
const PUBLIC = /^(id|owner|application|status|role|user|files|labels|placement|ports|resources|savepoints|flink\.(jobmanager|worker)|health_check\.(http\.port|tcp))$/;

/** The paths of the fields that take free text. */
function textFieldsOf(schema, path = '') {
  if (PUBLIC.test(path.replace(/^(jobmanager|taskmanager)\./, '')) || /\/(Size|Duration)$/.test(schema.$ref ?? '')) return [];
  if (schema.$ref) return textFieldsOf(resolved(schema), path);
  const parts = [...(schema.allOf ?? []), ...(schema.oneOf ?? []), ...(schema.items ? [schema.items] : [])];
  const isText = ([schema.type].flat().includes('string') && !schema.enum) || typeof schema.additionalProperties === 'object';
  const members = Object.entries(schema.properties ?? {}).flatMap(([name, one]) => textFieldsOf(one, path ? `${path}.${name}` : name));
  return [...new Set([...(isText && parts.length + members.length === 0 ? [path] : []), ...parts.flatMap((one) => textFieldsOf(one, path)), ...members])];
}

const valuesAt = (value, [name, ...rest]) =>
  name === undefined || value === undefined ? [value] : [value].flat().flatMap((one) => valuesAt(one[name], rest));

const WORKER = {
  env: { KEY: 'hush' },
  uris: [{ value: 'https://files.example/hush', output_file: 'hush' }],
  container: {
    type: 'docker',
    image: 'hush',
    volumes: [{ host_path: '/data/hush', container_path: '/hush' }],
    parameters: [{ key: 'hush-option', value: 'hush' }],
  },
};
const FLINK = { conf: { url: 'jdbc:x?password=hush' }, file_conf: { key: 'hush' }, home: '/hush', java_home: '/hush' };
const HTTP_CHECK = { ports: [{ name: 'web' }], health_check: { http: { port: 'web', path: '/hush' } } };
const COMMAND_CHECK = { health_check: { argv: ['hush'] } };
const POOLS = [
  { id: 'command', memory: '64m', command: { argv: ['hush'] }, ...WORKER, ...HTTP_CHECK },
  { id: 'flink', memory: '1g', flink: { ...FLINK, jobmanager: 'jm:6123' }, ...COMMAND_CHECK },
];
const application = (jobmanager, taskmanager) => ({
  id: 'app',
  jar: 'https://me:hush@files.example/job.jar',
  class: 'hush.Job',
  args: ['hush'],
  state_dir: 's3://me:hush@bucket/app',
  conf: { 'containerized.taskmanager.env.KEY': 'hush' },
  stable_after: '100ms',
  jobmanager: { ...WORKER, flink: FLINK, ...jobmanager },
  taskmanager: { ...WORKER, flink: FLINK, ...taskmanager },
});
const VERSIONS = [application(HTTP_CHECK, COMMAND_CHECK), application(COMMAND_CHECK, HTTP_CHECK)];

test('the specs of this file have a secret in every field that takes text', () => {
  const { PoolSpec, ApplicationSpec } = DESCRIPTION.components.schemas;
  for (const [schema, specs] of [[PoolSpec, POOLS], [ApplicationSpec, VERSIONS]]) {
    const fields = textFieldsOf(schema);
    assert.ok(fields.length > 10, String(fields));
    const isPlanted = (path) => specs.some((spec) => /hush/.test(JSON.stringify(valuesAt(spec, path.split('.')))));
    assert.deepEqual(fields.filter((path) => !isPlanted(path)), []);
  }
});

test('no route shows them to another team or a reader, nor what the work has said', async (t) => {
  const settings = temporaryFile(t, 'offergate.yaml', { allow: { host_paths: ['/data'], docker_parameters: ['hush-option'] } });
  const args = ['--config', settings, '--token-file', temporaryFile(t, 'tokens', TOKEN_LINES)];
  const gateway = await startForPlaying(t, { agents: AGENTS, token: TOKENS.fraud, args });
  const job = new PlayedJob(t, gateway, 'app');
  const reaches = (check) => gateway.waitFor('/v1/applications/app', ({ status }) => check(status));
  job.onStart = () => ({ new_operators: ['hush'] });
  for (const pool of POOLS) await gateway.call('POST', '/v1/pools', pool);
  await gateway.call('POST', '/v1/applications', VERSIONS[0]);
  await reaches(({ stable }) => stable);
  await gateway.call('PUT', '/v1/applications/app', VERSIONS[1]);
  await reaches(({ stable, version }) => stable && version === 2);
  job.savepointError = 'hush';
  await gateway.call('POST', '/v1/applications/app/savepoints');
  await reaches(({ savepoint_error }) => savepoint_error);
  job.end('aborted', 'hush');
  await reaches(({ phase }) => phase === 'failed');

  const { workers } = await gateway.get('/v1/workers');
  const ids = { pools: ['command', 'flink', 'app', 'app-taskmanager'], applications: ['app'], workers: workers.map(({ id }) => id), agents: AGENTS.map(({ hostname }) => hostname) };
  const targets = OPERATIONS.filter(({ method, path }) => method === 'GET' && /^\/(v1|metrics)/.test(path)).flatMap(({ path }) =>
    path.includes('{id}') ? ids[path.split('/')[2]].map((id) => path.replace('{id}', id)) : [path],
  );
  const showingTo = async (name) => {
    const showing = [];
    for (const target of targets) {
      const { body } = await gateway.request('GET', target, undefined, { authorization: `Bearer ${TOKENS[name]}` });
      if (/hush/.test(JSON.stringify(body))) showing.push(target);
    }
    return showing;
  };
  assert.deepEqual([await showingTo('ads'), await showingTo('wall')], [[], []]);
  for (const name of ['fraud', 'ops']) {
    const showing = await showingTo(name);
    for (const target of ['/v1/pools', '/v1/applications/app/versions', '/v1/events']) assert.ok(showing.includes(target), target);
  }

  await t.test('nor to the next owner of its id', async () => {
    await gateway.call('DELETE', '/v1/applications/app');
    await gateway.request('POST', '/v1/pools', sleepers('app'), { authorization: `Bearer ${TOKENS.ads}` });
    await gateway.stop();
    await gateway.start();
    const { body } = await gateway.request('GET', '/v1/events', undefined, { authorization: `Bearer ${TOKENS.ads}` });
    assert.doesNotMatch(JSON.stringify(body), /hush/);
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
