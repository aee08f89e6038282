import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { test } from 'node:test';
import { startChecked } from '../support/checked_gateway.js';
import { Child } from '../support/child.js';
import { ROOT } from '../support/gateway.js';
import { checkExchange, DESCRIPTION, OPERATIONS, resolved } from '../support/openapi.js';

const read = (file) => readFileSync(`${ROOT}/${file}`, 'utf8');

test('the OpenAPI file lints clean', async (t) => {
  const argv = ['tests/node_modules/.bin/redocly', 'lint', '--config', 'api/redocly.yaml', 'api/openapi.yaml'];
  const env = { REDOCLY_TELEMETRY: 'off', REDOCLY_SUPPRESS_UPDATE_NOTICE: 'true' };
  const lint = new Child(t, argv, { cwd: ROOT, env });
  assert.equal(await lint.exited, 0, lint.log);
});

test('it lists exactly the routes, scopes and query parameters of the route table', () => {
  const rows = read('src/http/api.cc').matchAll(/\{"([A-Z]+)",\s*"(\/[^"]*)",\s*(?:k(\w+)|own\(\w+\)),\s*\w+(?:,\s*\{([^}]*)\})?/g);
  const inCode = [...rows].map(([, method, path, scope = 'team', query = '']) => {
    const changes = method !== 'GET' && /^(team|write)$/i.test(scope);
    return `${method} ${path} ${scope.toLowerCase()} ${changes ? 'dry_run,force' : (query.match(/\w+/g) ?? []).sort()}`;
  });
  const described = OPERATIONS.map(({ method, path, scope, definition: { parameters = [] } }) => {
    return `${method} ${path} ${scope} ${parameters.map(resolved).filter((one) => one.in === 'query').map(({ name }) => name).sort()}`;
  });
  assert.deepEqual(described.sort(), inCode.sort());
});

test('docs/api.md names every route, event and metric', async (t) => {
  const page = read('docs/api.md');
  const metrics = await (await startChecked(t)).get('/metrics');
  const names = [
    ...OPERATIONS.map(({ method, path }) => `${method} ${path}`),
    ...DESCRIPTION.components.schemas.Event.properties.type.enum,
    ...metrics.match(/(?<=^# TYPE offergate_)\w+/gm),
  ];
  assert.deepEqual(
    names.filter((name) => !page.includes(`\`${name}\``)),
    [],
  );
});

test('the gateway serves the same description, and takes its examples', async (t) => {
  const gateway = await startChecked(t);
  assert.deepEqual(await gateway.get('/v1/openapi.json'), DESCRIPTION);
  const { examples } = DESCRIPTION.components.requestBodies.Pool.content['application/json'];
  for (const { value } of Object.values(examples)) await gateway.call('POST', '/v1/specs/resolve', value);
});

test('the check of replies notices a breach', () => {
  const headers = new Headers({ 'content-type': 'application/json' });
  const checking = (path, status, body) => () => checkExchange('GET', path, undefined, { status, headers, body });
  checking('/healthz', 200, { status: 'ok' })();
  assert.throws(checking('/healthz', 200, { status: 'ok', more: 1 }), /additionalProperties/);
  assert.throws(checking('/v1/workers', 200, { workers: [{ id: 'w' }] }), /required/);
  assert.throws(checking('/v1/status', 409, { errors: ['no'] }), /is not in/);
  assert.throws(checking('/v1/status', 500, { errors: ['no'] }), /is not in/);
  assert.throws(checking('/v1/unlisted', 200, {}), /is not in/);
});
