import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import test from 'node:test';
import { Child } from '../support/child.js';
import { CHEAP_JVM, compileJar, FLINK_1_20, FLINK_2_2 } from '../support/flink.js';
import { startGateway, startLocalMaster } from '../support/gateway.js';
import { temporaryFile, until } from '../support/lifetime.js';
import { agent, idsOf, JAR, needs } from './cluster.js';
import { makeCertificate } from './relay.js';

/** @typedef {import('node:test').TestContext} TestContext */
/** @typedef {{conf: Record<string, string>, method: string, path: string, body: object, attempts?: number}} Call */

const AGENTS = [agent('gpu-1', 1)];
const SLEEPER = { cpus: 0.5, memory: '32m', command: { argv: ['sleep', '600'] } };
/** These answer with something other than JSON, or serve a JobManager and are tried with applications. */
const NOT_JSON = /^\/(metrics$|driver\/|files\/|web\/|$)/;

/** Calls, each with a check of its outcome, for one run of java/RestCalls.java. */
class Script {
  /** @type {{call: Call, check: (outcome: any) => void}[]} */
  steps = [];
  /** @type {Call[]} */
  successes = [];

  /** @param {Record<string, string>} conf The driver's keys for one gateway. */
  against(conf) {
    const callOf = (/** @type {string} */ request, body = {}) => {
      const [method, path] = request.split(' ');
      return { conf, method, path, body };
    };
    return {
      /** @param {string} request @param {(reply: any) => unknown} pick @param {unknown} expected @param {object} [body] */
      gives: (request, pick, expected, body) => {
        // Registering is refused until the master has confirmed the teardown.
        const call = { ...callOf(request, body), attempts: request.endsWith('/register') ? 600 : 1 };
        this.successes.push(call);
        this.steps.push({ call, check: ({ reply }) => assert.deepEqual(pick(reply), expected) });
      },
      /** @param {string} request @param {number | undefined} status @param {RegExp} message @param {object} [body] */
      fails: (request, status, message, body) => {
        const check = (/** @type {any} */ outcome) => {
          assert.equal(outcome.status, status);
          assert.match(outcome.message ?? outcome.failure, message);
        };
        this.steps.push({ call: callOf(request, body), check });
      },
    };
  }

  /** @param {TestContext} t @param {string} home */
  async run(t, home) {
    const files = [temporaryFile(t, 'calls.json', this.steps.map((step) => step.call)), temporaryFile(t, 'outcomes.json', '')];
    const path = [`${home}/lib/*`, JAR, await compileJar('RestCalls', home, [JAR])].join(':');
    const child = new Child(t, ['java', ...CHEAP_JVM, '-cp', path, 'org.offergate.flink.RestCalls', ...files]);
    assert.equal(await child.exited, 0, child.log);
    const outcomes = JSON.parse(readFileSync(files[1], 'utf8'));
    for (const [index, { call, check }] of this.steps.entries()) {
      await t.test(`${call.method} ${call.path}`, (t) => {
        try {
          check(outcomes[index]);
        } catch (error) {
          t.diagnostic(JSON.stringify(outcomes[index]));
          throw error;
        }
      });
    }
  }
}

const member = (/** @type {string} */ name) => (/** @type {any} */ reply) => reply[name];

/** @param {TestContext} t @param {Script} script */
async function everydayRoutes(t, script) {
  const gateway = await startGateway(t, { agents: AGENTS, args: ['--limits-body', '1m'] });
  await gateway.call('POST', '/v1/pools', { id: 'old', ...SLEEPER });
  const [running] = await gateway.waitForWorkers('old', 'running', 1);
  const { version } = await gateway.call('GET', '/v1/status');
  const { gives, fails } = script.against({ 'offergate.url': gateway.url });
  const pool = { id: 'a', count: 0, lease: '1h', role: null, ...SLEEPER };

  gives('GET /healthz', member('status'), 'ok');
  gives('GET /readyz', member('status'), 'ready');
  gives('GET /v1/status', member('version'), version);
  gives('GET /v1/openapi.json', (reply) => reply.openapi[0], '3');
  gives('POST /v1/pools', member('id'), 'a', pool);
  gives('GET /v1/pools', (reply) => idsOf(reply.pools), ['a', 'old']);
  gives('GET /v1/pools/a', member('count'), 0);
  gives('PUT /v1/pools/a', member('count'), 1, { ...pool, count: 1 });
  gives('PATCH /v1/pools/a', member('count'), 2, { count: 2 });
  gives('POST /v1/pools/a/workers', member('id'), 'a-mine', { id: 'a-mine' });
  gives('POST /v1/pools/a/lease', member('count'), 3);
  gives('DELETE /v1/pools/a/backoff', member('id'), 'a');
  gives('GET /v1/workers?pool=old&state=active', (reply) => idsOf(reply.workers), [running.id]);
  gives(`GET /v1/workers/${running.id}`, member('state'), 'running');
  gives(`GET /v1/workers/${running.id}/logs`, (reply) => typeof reply.stderr, 'string');
  gives('DELETE /v1/workers/a-mine', (reply) => /^stop/.test(reply.state), true);
  const application = { id: 'job', jar: '/job.jar', state_dir: '/state', suspended: true };
  gives('POST /v1/applications', member('id'), 'job', application);
  gives('GET /v1/applications', (reply) => idsOf(reply.applications), ['job']);
  gives('GET /v1/applications/job', (reply) => reply.status.phase, 'suspended');
  gives('PUT /v1/applications/job', member('parallelism'), 3, { ...application, parallelism: 3 });
  gives('PATCH /v1/applications/job', member('parallelism'), 2, { parallelism: 2 });
  gives('GET /v1/applications/job/versions', (reply) => reply.versions.length, 3);
  gives('POST /v1/applications/job/rollback', member('parallelism'), 3, { version: 2 });
  gives('POST /v1/applications/job/restart', member('id'), 'job', { from: 'empty' });
  fails('POST /v1/applications/job/savepoints', 409, /take the savepoint when it is running/);
  fails('GET /v1/applications/job/access', 409, /Flink does not listen now/);
  gives('DELETE /v1/applications/job', member('deleted'), true);
  gives('GET /v1/offers', (reply) => reply.agents[0].hostname, 'gpu-1');
  gives('POST /v1/framework/rotate-key', member('version'), version);
  gives('GET /v1/reservations', member('reservations'), []);
  gives('GET /v1/teams', member('teams'), []);
  gives('GET /v1/usage', (reply) => reply.usage[0].cpu_hours > 0, true);
  gives('POST /v1/plan', (reply) => reply.placements[0].hostname, 'gpu-1', SLEEPER);
  gives('POST /v1/specs/resolve', member('container'), { cpus: 0.5, mem: 32 }, SLEEPER);
  gives('GET /v1/container-sizes', member('sizes'), [{ cpus: 0.5, mem: 32 }]);
  gives('PUT /v1/agents/gpu-1/cordon', member('cordoned'), true);
  gives('DELETE /v1/agents/gpu-1/cordon', member('cordoned'), false);
  gives('GET /v1/agents/gpu-1', member('hostname'), 'gpu-1');
  gives('GET /v1/targets', (reply) => reply, []);
  gives(`POST /v1/workers/${running.id}/restart`, member('changed'), true);
  gives('PUT /v1/agents/gpu-1/drain', member('draining'), true);
  gives('GET /v1/agents/gpu-1/drain', member('cordoned'), true);
  gives('DELETE /v1/agents/gpu-1/drain', member('draining'), false);
  gives('DELETE /v1/agents/gpu-1/avoidance', member('hostname'), 'gpu-1');
  gives('GET /v1/events', (reply) => reply.events.some((/** @type {any} */ event) => event.type === 'pool.scaled'), true);

  fails('POST /v1/pools', 400, /memroy.*did you mean 'memory'/, { ...pool, memroy: '1g' });
  fails('GET /v1/workers/nobody', 404, /there is no worker 'nobody'/);
  fails('GET /v1/nothing', 404, /there is no route/);
  fails('DELETE /v1/status', 405, /does not take DELETE; use GET/);
  fails('POST /v1/pools', 409, /exists with another spec/, { ...pool, memory: '64m' });
  // For this status alone, the client puts its own words in place of the reply's.
  fails('POST /v1/pools', 413, /Too Large/, { id: 'x'.repeat(1 << 20) });
  gives('DELETE /v1/pools/a', member('deleted'), true);
  listsOfUrls(script, gateway.url);
  return (await gateway.call('GET', '/v1/openapi.json')).paths;
}

/** A gateway with an empty database takes a framework over, and so finds orphans. @param {TestContext} t @param {Script} script */
async function recoveryRoutes(t, script) {
  const master = await startLocalMaster(t, { agents: AGENTS });
  const earlier = await startGateway(t, { master: master.address });
  await earlier.call('POST', '/v1/pools', { id: 'old', count: 2, ...SLEEPER });
  const ids = idsOf(await earlier.waitForWorkers('old', 'running', 2));
  const { framework_id, version } = await earlier.call('GET', '/v1/status');
  await earlier.stop();
  const gateway = await startGateway(t, { master: master.address, args: ['--mesos-framework-id', framework_id] });
  await gateway.call('POST', '/v1/pools', { id: 'new', count: 0, ...SLEEPER });
  await until('the orphans', async () => (await gateway.call('GET', '/v1/status')).orphans === 2);
  const { gives, fails } = script.against({ 'offergate.url': gateway.url });

  gives('GET /v1/orphans', (reply) => idsOf(reply.orphans), ids);
  gives(`POST /v1/orphans/${ids[0]}/adopt`, member('state'), 'running', { pool: 'new' });
  gives(`DELETE /v1/orphans/${ids[1]}`, member('state'), 'stopping');
  gives('POST /v1/framework/teardown', member('version'), version, { framework_id });
  gives('POST /v1/framework/register', member('version'), version);
  fails('POST /v1/framework/register', 409, /neither removed nor taken over/);
}

/** @param {TestContext} t @param {Script} script */
async function overTls(t, script) {
  const { certificate, key } = makeCertificate(t);
  const tokens = temporaryFile(t, 'tokens', 'flink write writer-1234\nviewer read reader-1234\n');
  // Without a master it is not ready.
  const gone = await startLocalMaster(t, { agents: AGENTS });
  await gone.child.stop();
  const args = ['--tls-certificate', certificate, '--tls-key', key, '--token-file', tokens];
  const gateway = await startGateway(t, { master: gone.address, args, ready: false });
  const as = (/** @type {string} */ token, trusted = certificate) =>
    script.against({ 'offergate.url': gateway.url, 'offergate.ca-file': trusted, 'offergate.token-file': temporaryFile(t, 'token', token) });

  const writer = as('writer-1234');
  writer.gives('POST /v1/pools', member('id'), 'secure', { id: 'secure', ...SLEEPER });
  writer.fails('GET /readyz', 503, /master/);
  as('stranger').fails('GET /v1/pools', 401, /this token is not known/);
  as('viewer read reader-1234').fails('DELETE /v1/pools/secure', 403, /may only read/);
  as('writer-1234', makeCertificate(t).certificate).fails('GET /v1/pools/secure', undefined, /SSLHandshakeException/);
  const byAnotherName = script.against({ 'offergate.url': gateway.url.replace('127.0.0.1', 'localhost'), 'offergate.ca-file': certificate });
  byAnotherName.fails('GET /healthz', undefined, /SSLHandshakeException: No name matching localhost/);
}

/** refusals.test.js shows that such a fault ends a JobManager, at the cost of a JVM for each. @param {Script} script @param {string} url */
function listsOfUrls(script, url) {
  const among = (/** @type {string} */ list) => script.against({ 'offergate.url': list });
  for (const list of [`${url}, ${url}/v1`, `${url};${url}`, `['${url}', '${url}']`]) among(list).gives('GET /healthz', member('status'), 'ok');
  among(`${url},${url.replace('http', 'https')}`).fails('GET /healthz', undefined, /offergate.url: it mixes http and https/);
  for (const list of [`${url},`, `${url},,${url}`, '[]']) among(list).fails('GET /healthz', undefined, /offergate.url: it must be http or https/);
}

for (const flink of [FLINK_2_2, FLINK_1_20]) {
  test(`the RestClient of Flink ${flink.version}`, needs(flink), async (t) => {
    const script = new Script();
    const described = await everydayRoutes(t, script);
    await recoveryRoutes(t, script);
    await overTls(t, script);
    await script.run(t, flink.home);

    await t.test('no route that answers with JSON was left out', () => {
      // These need a running job, so only their refusals are tried.
      const refused = [{ method: 'POST', path: '/v1/applications/job/savepoints' }, { method: 'GET', path: '/v1/applications/job/access' }];
      const tried = [...script.successes, ...refused].map(({ method, path }) => `${method} ${path.split('?')[0]}`);
      const routes = Object.entries(described)
        .filter(([path]) => !NOT_JSON.test(path))
        .flatMap(([path, item]) => ['get', 'post', 'put', 'patch', 'delete'].filter((method) => item[method]).map((method) => `${method.toUpperCase()} ${path}`));
      assert.ok(routes.includes('POST /v1/pools'));
      const isTried = (/** @type {string} */ route) => tried.some((call) => call.match(`^${route.replace(/\{\w+\}/g, '[^/]+')}$`));
      assert.deepEqual(routes.filter((route) => !isTried(route)), []);
    });
  });
}
