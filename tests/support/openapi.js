import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { Ajv2020 } from 'ajv/dist/2020.js';
import addFormats from 'ajv-formats';
import { parse } from 'yaml';
import { ROOT } from './gateway.js';

/** @typedef {{status: number, headers: Headers, body: any}} Reply */
/** @typedef {{method: string, path: string, scope: string, definition: any}} Operation */

export const DESCRIPTION = parse(readFileSync(`${ROOT}/api/openapi.yaml`, 'utf8'));

/** @type {Operation[]} `scope` is read, team, write, jobmanager or none. */
export const OPERATIONS = Object.entries(DESCRIPTION.paths).flatMap(([path, item]) =>
  Object.entries(item)
    .filter(([key]) => key !== 'parameters')
    .map(([method, definition]) => ({
      method: method.toUpperCase(),
      path,
      scope: definition.security.length === 0 ? 'none' : (definition.security[0].token?.[0] ?? 'jobmanager'),
      definition,
    })),
);

const ajv = new Ajv2020({ allowUnionTypes: true, keywords: ['components'], code: { optimize: false } });
addFormats(ajv);
ajv.addSchema({ components: DESCRIPTION.components }, 'api');

/** Follows a `$ref`, if `node` is one. @param {any} node */
export const resolved = (node) =>
  node?.$ref
    ?.split('/')
    .slice(1)
    .reduce((at, key) => at[key], DESCRIPTION) ?? node;

/** @param {any} schema @param {unknown} value @param {string} what */
function checkValue(schema, value, what) {
  const validate = schema.$ref ? ajv.getSchema(`api${schema.$ref}`) : ajv.compile({ ...schema, components: DESCRIPTION.components });
  if (validate(value)) return;
  assert.fail(
    `${what} breaks api/openapi.yaml: ${JSON.stringify(validate.errors)}\n${JSON.stringify(value).slice(0, 2000)}`,
  );
}

/** @param {string} method @param {string} target */
function operationFor(method, target) {
  const path = target.split('?')[0].replace(/(?<=.)\/$/, '');
  const matches = (/** @type {string} */ template) =>
    new RegExp(`^${template.replace(/\{\w+\}/g, '[^/]+')}$`).test(path);
  return OPERATIONS.find((known) => known.method === method.replace('HEAD', 'GET') && matches(known.path))?.definition;
}

/** A 404 or 409 must be listed by number, so that the description says which routes can give one. */
function responseFor(operation, status) {
  if (!operation) return status >= 400 && status < 500 && DESCRIPTION.components.responses.Refused;
  return resolved(operation.responses[status] ?? ([400, 401, 403, 413].includes(status) && operation.responses['4XX']));
}

/**
 * Fails unless the description allows this reply, and also the request if the gateway took it.
 * @param {string} method @param {string} target @param {unknown} sent @param {Reply} reply
 */
export function checkExchange(method, target, sent, reply) {
  const status = Number(reply.headers.get('offergate-status') ?? reply.status);
  const what = `${status} for ${method} ${target}`;
  const operation = operationFor(method, target);
  const response = responseFor(operation, status);
  assert.ok(response, `${what} is not in api/openapi.yaml: ${JSON.stringify(reply.body)}`);
  for (const name of Object.keys(response.headers ?? {})) assert.ok(reply.headers.has(name), `${what} lacks ${name}`);
  const type = reply.headers.get('content-type')?.split(';')[0] ?? '';
  assert.ok(response.content[type], `${what} has the type "${type}"`);
  if (method !== 'HEAD') checkValue(response.content[type].schema, reply.body, what);

  if (status >= 300 || typeof sent !== 'object' || !operation.requestBody) return;
  const withoutNulls = JSON.parse(JSON.stringify(sent, (_, value) => value ?? undefined));
  checkValue(
    resolved(operation.requestBody).content['application/json'].schema,
    withoutNulls,
    `the body of ${method} ${target}`,
  );
}
