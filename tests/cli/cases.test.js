// Small inputs that once went wrong, as far as no process is needed to show it. tests/e2e has the rest.
import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import test from 'node:test';
import { caseJson, casePath } from '../support/cases.js';
import { assertRefused, startChecked } from '../support/checked_gateway.js';
import { ROOT } from '../support/gateway.js';
import { temporaryFile } from '../support/lifetime.js';
import { sleepers } from '../support/pools.js';
import { offergate } from './command.js';

const plan = (offers, pools) => offergate(['plan', '--offers', offers, '--pools', pools]);
const start = (t) => startChecked(t, { agents: caseJson('agents.json') });

test("Flink's old memory keys count, unless the current one is there too", async (t) => {
  const gateway = await start(t);
  const pool = caseJson('old-memory-keys.pool.json');
  const resolve = async () => (await gateway.call('POST', '/v1/specs/resolve', pool)).process.bytes;
  assert.deepEqual([(await resolve()).network, (await resolve()).managed], [1024 * 2 ** 20, 256 * 2 ** 20]);
  pool.flink.conf['taskmanager.memory.managed.size'] = '1m';
  assert.equal((await resolve()).managed, 2 ** 20);
});

test("a Marathon app is refused with the pool's name for each field", async (t) => {
  const reply = await (await start(t)).request('POST', '/v1/specs/resolve', caseJson('marathon-app.pool.json'));
  for (const hint of [/^cmd: .*command\.argv/, /^mem: .*memory/, /^instances: .*count/, /^constraints: .*placement\.constraints/]) {
    assertRefused(reply, 400, hint);
  }
});

test("constraints that only look like Spark's are refused with the right form", (t) => {
  const others = ['rack:GROUP_BY:2', 'hostname:UNIQUE,rack:LIKE:r.*', 'gpu_model=T4', 'hostname UNIQUE'];
  const pools = [...caseJson('marathon-text.pools.json'), ...others.map((constraints) => sleepers('p', { placement: { constraints } }))];
  for (const pool of pools) {
    const result = plan(casePath('two.offers.json'), temporaryFile(t, 'pools.json', [pool]));
    assert.match(result.stderr, /placement\.constraints: .* like .*\[\["\w+", "(UNIQUE|IS)"/);
    assert.equal(result.status, 2);
  }
});

test('an offer from before the v1 API is read, and a broken one is named with its field and shape', (t) => {
  const pools = temporaryFile(t, 'pools.json', [sleepers('p')]);
  assert.equal(JSON.parse(plan(casePath('v0-offer.offers.json'), pools).stdout).placements[0].agent_id, 'S1');
  const [first, second] = caseJson('two.offers.json');
  for (const [change, expected] of [
    [{ agent_id: 'S2' }, /offers\[1\]\.agent_id: has the wrong shape; write it like "agent_id": \{"value": "ID"\}/],
    [{ hostname: undefined }, /offers\[1\]\.hostname: is missing/],
    [{ resources: { cpus: 4 } }, /offers\[1\]\.resources: has the wrong shape/],
    [{ resources: [{ name: 'cpus', type: 'SCALAR', scalar: 4 }] }, /offers\[1\]\.resources\[0\]\.scalar: .*\{"value": 4\}/],
  ]) {
    assert.match(plan(temporaryFile(t, 'offers.json', [first, { ...second, ...change }]), pools).stderr, expected);
  }
});

test("plan reads a real master's GET_AGENTS reply, less what is allocated", (t) => {
  const reply = JSON.parse(readFileSync(join(ROOT, 'tests/data/captures/get-agents.jsonl'), 'utf8').trim().split('\n').pop()).body;
  const result = plan(temporaryFile(t, 'agents.json', reply), temporaryFile(t, 'pools.json', [sleepers('p', { count: 4, cpus: 1 })]));
  const { placements, waiting } = JSON.parse(result.stdout);
  assert.deepEqual([result.status, placements.length, placements[0].hostname], [3, 3, 'cpu-1.example']);
  assert.match(waiting[0].reasons[0].message, /needs 1 CPU; the most free on one agent is 0\.5/);
  assert.match(plan(temporaryFile(t, 'state.json', { slaves: [] }), casePath('disk-kinds.pools.json')).stderr, /"type": "GET_AGENTS"/);
});

test('a wait for disk says which disks do not count', () => {
  const [{ reasons }] = JSON.parse(plan(casePath('disk-kinds.offers.json'), casePath('disk-kinds.pools.json')).stdout).waiting;
  assert.match(reasons[0].message, /the most free on one agent is .*MOUNT and PATH disks .*do not count/);
});

test('a port that no agent offers is said once, with the ports that they have', async (t) => {
  const gateway = await start(t);
  await gateway.call('POST', '/v1/pools', caseJson('port-never-offered.pool.json'));
  const [{ message, reason }] = await gateway.waitForWorkers('p', 'failed', 1);
  assert.equal(message, 'not placed within pending_timeout (3s): no agent offers port 18790; their ports are [18630-18649]');
  assert.equal(reason, 'pending_timeout');
});

test('a ZooKeeper address with a path for each server is refused', () => {
  const result = offergate(['check', '--config', casePath('zk-path-per-host.settings.yaml')]);
  assert.match(result.stderr, /line 1: master: .*like zk:\/\/zk-1:2181,zk-2:2181\/mesos/);
  assert.equal(result.status, 2);
});

test('a bad health check or log request gets a 400 with the field and the cure', async (t) => {
  const gateway = await start(t);
  for (const [health_check, expected] of [
    [{ http: { port: 'web' } }, /^health_check\.http\.port: the pool has no port 'web'; add .* or use one of: http/],
    [{ tcp: { port: 8080 } }, /^health_check\.tcp\.port: takes the name/],
    [{ http: { port: 'http', path: 'ping' } }, /^health_check\.http\.path: must begin with '\/'/],
    [{ argv: ['true'], interval: 0 }, /^health_check\.interval: is too short; use at least 100ms/],
    [{ argv: ['true'], failures: 0 }, /^health_check\.failures: .*from 1 to/],
    [{ argv: [] }, /^health_check\.argv: must begin with a program/],
    [{ argv: ['true'], tcp: { port: 'http' } }, /^health_check: give exactly one of/],
    [{}, /^health_check: give exactly one of/],
  ]) {
    assertRefused(await gateway.request('POST', '/v1/pools', sleepers('p', { ports: [{ name: 'http' }], health_check })), 400, expected);
  }
  const [{ id }] = await gateway.run(sleepers('p'));
  for (const [query, expected] of [
    ['offset=-1', /^offset: .*from 0 to/],
    ['before=x', /^before: .*whole number/],
    ['offset=1&before=2', /^before: .*remove one/],
    ['stream=../secret', /^stream: .*use stdout, stderr/],
  ]) {
    assertRefused(await gateway.request('GET', `/v1/workers/${id}/logs?${query}`), 400, expected);
  }
});
