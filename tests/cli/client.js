// Runs the client without blocking, so that a server in the test's own process can answer it.
import assert from 'node:assert/strict';
import { execFile } from 'node:child_process';
import { once } from 'node:events';
import { createServer, request } from 'node:http';
import { buffer } from 'node:stream/consumers';
import { BINARY } from '../support/gateway.js';
import { atEnd } from '../support/lifetime.js';

/** @typedef {{status: number | string, stdout: string, stderr: string}} Outcome */

/** @param {string[]} argv @param {Record<string, string>} env @returns {Promise<Outcome>} */
export function run([program, ...args], env, input = '') {
  const options = { env: { ...process.env, OFFERGATE_TOKEN: '', ...env }, timeout: 600_000, maxBuffer: 1 << 28 };
  return new Promise((resolve) => {
    const child = execFile(program, args, options, (error, stdout, stderr) => resolve({ status: error?.code ?? error?.signal ?? 0, stdout, stderr }));
    child.stdin.on('error', () => {}).end(input);
  });
}

/** @param {Outcome} outcome @param {number} status @param {RegExp} [pattern] For standard error. */
export function assertEnds(outcome, status, pattern = /^/) {
  assert.equal(outcome.status, status, outcome.stdout + outcome.stderr);
  assert.match(outcome.stderr, pattern);
  return outcome.stdout;
}

/** @param {string} url @param {Record<string, string>} [variables] */
export function clientFor(url, variables = {}) {
  const env = { OFFERGATE_URL: url, ...variables };
  const client = (...args) => run([BINARY, ...args], env);
  /** The output of a command that must succeed. */
  client.ok = async (...args) => assertEnds(await client(...args), 0);
  client.json = async (...args) => JSON.parse(await client.ok(...args, '-o', 'json'));
  /** Takes text as it is, and anything else as JSON. */
  client.apply = (specs, ...flags) => run([BINARY, 'apply', '-f', '-', ...flags], env, typeof specs === 'string' ? specs : JSON.stringify(specs));
  /** Runs a line of bash, in which $0 is the program. */
  client.bash = (script, ...args) => run(['bash', '-o', 'pipefail', '-c', script, BINARY, ...args], env);
  client.env = env;
  return client;
}

/**
 * A proxy that notes each request, and passes it on unless `intercept` returns true.
 * @param {import('../support/lifetime.js').Owner} owner
 * @param {string} upstream
 * @param {(seen: {method: string, url: string, body: string}, response: import('node:http').ServerResponse) => unknown} [intercept]
 */
export async function startProxy(owner, upstream, intercept = () => false) {
  const requests = [];
  const server = createServer(async (incoming, response) => {
    const { method, url, headers } = incoming;
    const body = await buffer(incoming);
    requests.push({ method, url, body: body.toString() });
    if (await intercept(requests.at(-1), response)) return;
    const relay = (reply) => reply.pipe(response.writeHead(reply.statusCode, reply.headers));
    request(upstream + url, { method, headers, agent: false }, relay).on('error', () => response.destroy()).end(body);
  }).listen(0, '127.0.0.1');
  await once(server, 'listening');
  atEnd(owner, () => server.close().closeAllConnections());
  return { url: `http://127.0.0.1:${server.address().port}`, requests };
}

/** @param {{method: string, url: string}} seen */
export const isChange = ({ method, url }) => method !== 'GET' && !url.includes('dry_run');
