import assert from 'node:assert/strict';
import { test } from 'node:test';
import { assertRefused, startChecked } from '../support/checked_gateway.js';
import { AGENTS, emptyFlinkPool, sleepers } from '../support/pools.js';

const command = (fields) => sleepers('p', { count: 0, ...fields });
const flink = (fields, inFlink) => emptyFlinkPool('p', fields, inFlink);
const constrained = (...constraint) => command({ placement: { constraints: [constraint] } });
const numbered = (count, make) => Array.from({ length: count }, (_, i) => make(i));

// Each pattern has the field, and then the cure.
const BAD_POOLS = [
  ['malformed JSON', '{"id": "p", "memory": "1g",}', /not valid JSON: .*line 1, column \d+.*; check the/],
  ['JSON cut short', '{"id": "p', /not valid JSON/],
  ['a form', 'id=p&memory=1g', /not valid JSON/],
  ['UTF-16', Buffer.from(JSON.stringify(command()), 'utf16le'), /save it as UTF-8/],
  ['bytes that are not UTF-8', Buffer.from('{"id": "\xe9"}', 'latin1'), /UTF-8/],
  ['no body', '', /^flink: a pool needs something to run; add/],
  ['text in place of a pool', '"p"', /must be an object/],
  ['a repeated field', '{"id": "p", "count": 1, "count": 2}', /^count: .*twice; keep one/],
  ['an unknown field', command({ memroy: '1g' }), /^memroy: unknown field; did you mean 'memory'/],
  ['an unknown nested field', flink({}, { slot: 2 }), /^flink\.slot: unknown field; did you mean 'slots'/],
  ['text for a number', command({ count: '2' }), /^count: must be a number without quotes/],
  [
    'a number for text',
    command({ command: { argv: ['sleep', 60] } }),
    /^command\.argv\[1\]: must be text in double quotes/,
  ],
  ['text for a command', command({ command: 'sleep 60' }), /^command: write it like/],
  ['a list for a map', command({ env: ['A=1'] }), /^env: must be an object/],
  ['text for a boolean', command({ placement: { gang: 'true' } }), /^placement\.gang: must be true or false/],
  ['half a GPU', command({ gpus: 0.5 }), /^gpus: 0\.5 is a fraction; use a whole number/],
  ['a negative count', command({ count: -1 }), /^count: -1 is out of range; use a number from 0 to 50000/],
  ['negative CPUs', command({ cpus: -1 }), /^cpus: .*; use a number from/],
  ['no CPUs', command({ cpus: 0 }), /^cpus: must be above 0/],
  ['negative GPUs', command({ gpus: -1 }), /^gpus: .*; use a number from 0/],
  ['negative memory', command({ memory: '-1g' }), /^memory: .*negative; write it like/],
  ['a negative resource', command({ resources: { network: -1 } }), /^resources\.network: .*; use a number from 0/],
  ['a huge count', command({ count: 2 ** 32 + 1 }), /^count: .*; use a number from 0 to 50000/],
  ['huge CPUs', command({ cpus: 1e308 }), /^cpus: .*; use a number from/],
  ['a number beyond a double', '{"id": "p", "cpus": 1e999}', /1e999/],
  ['huge memory', command({ memory: '99999999999999999999g' }), /^memory: .*too large; write it like/],
  ['a huge port', command({ ports: [{ port: 65536 }] }), /^ports\[0\]\.port: .*; use a number from 0 to 65535/],
  ['a size without a unit', command({ memory: 4096 }), /^memory: .*no unit; write it like/],
  ['a duration without a unit', command({ kill_grace: 30 }), /^kill_grace: .*no unit; write it like/],
  ['a command without memory', command({ memory: null }), /^memory: .*add it/],
  ['an unknown role', command({ role: 'nobody' }), /^role: .*'nobody'; use one of: \*/],
  ['too little memory for Flink', flink({ memory: '512m' }), /^memory: .*982m/],
  [
    'memory that disagrees with flink.conf',
    flink({}, { conf: { 'taskmanager.memory.process.size': '2g' } }),
    /^memory: .*keep only one/,
  ],
  [
    'a JobManager that is a URL',
    flink({}, { jobmanager: 'http://jm.example:8081/' }),
    /^flink\.jobmanager: .*host:port/,
  ],
  ['both Flink and a command', flink({ command: { argv: ['true'] } }), /^command: .*remove one/],
  ['a slash in the id', command({ id: 'a/b' }), /^id: .*; use 1 to 128 letters/],
  ['a NUL in a variable', command({ env: { A: 'a\0b' } }), /^env\.A: .*NUL.*; remove it/],
  ['an unknown restart policy', command({ restart: 'on_failure' }), /^restart: .*did you mean 'on-failure'/],
  ['an unknown strategy', command({ placement: { strategy: 'sprad' } }), /^placement\.strategy: .*spread/],
  ['an unknown operator', constrained('rack', 'LIEK', 'r1'), /^placement\.constraints.*LIKE/],
  ['a broken pattern', constrained('rack', 'LIKE', '(r1'), /^placement\.constraints.*\(r1/],
  ['a user that is not allowed', command({ user: 'nobody' }), /^user: .*allow\.users/],
  [
    'a host path that is not allowed',
    command({ container: { volumes: ['/srv:/data'] } }),
    /^container\.volumes: .*allow\.host_paths/,
  ],
  [
    'a Docker parameter that is not allowed',
    command({ container: { type: 'docker', image: 'i', parameters: { init: true } } }),
    /^container\.parameters: .*allow\.docker_parameters/,
  ],
  [
    'GPUs under Docker',
    command({ gpus: 1, container: { type: 'docker', image: 'i' } }),
    /^container\.type: .*use "mesos"/,
  ],
  ['a file that is not served', command({ files: ['job.jar'] }), /^files: .*artifacts\.files/],
  ['deep nesting', '['.repeat(1e6), /nested more than 32 levels/],
  ['a long id', command({ id: 'p'.repeat(129) }), /^id: .*1 to 128/],
  ['a long value', command({ env: { A: 'a'.repeat(32769) } }), /^env\.A: .*; use at most 32768/],
  [
    'a long map',
    command({ labels: Object.fromEntries(numbered(1001, (i) => [i, ''])) }),
    /^labels: .*; use at most 1000/,
  ],
  ['a long list', command({ ports: numbered(101, () => ({})) }), /^ports: .*; use at most 100/],
];

test('a bad pool gets a 400 with the field and the cure from every route, and stores nothing', async (t) => {
  const gateway = await startChecked(t, { agents: AGENTS });
  const stored = await gateway.call('POST', '/v1/pools', command());
  const events = await gateway.events();
  for (const [name, body, pattern] of BAD_POOLS) {
    await t.test(name, async () => {
      for (const route of ['POST /v1/pools', 'PUT /v1/pools/p', 'POST /v1/plan', 'POST /v1/specs/resolve']) {
        assertRefused(await gateway.request(...route.split(' '), body), 400, pattern);
      }
    });
  }
  await gateway.stop();
  await gateway.start();
  assert.deepEqual((await gateway.get('/v1/pools')).pools, [stored]);
  assert.deepEqual(
    await gateway.events('pool'),
    events.filter((event) => event.pool),
  );
});

test('one reply names every faulty field', async (t) => {
  const gateway = await startChecked(t);
  const { body } = await gateway.request(
    'POST',
    '/v1/pools',
    command({ count: -1, gpus: 0.5, memory: 7, colour: 'red' }),
  );
  assert.deepEqual(body.errors.map((error) => error.split(':')[0]).sort(), ['colour', 'count', 'gpus', 'memory']);
});

test('the other routes refuse bad bodies and queries likewise', async (t) => {
  const gateway = await startChecked(t, { agents: AGENTS });
  const stored = await gateway.call('POST', '/v1/pools', command());
  const cases = [
    ['POST /v1/pools', flink({ id: 'q' }, { jobmanager: null }), /^flink\.jobmanager: .*give "host:6123"/],
    ['PUT /v1/pools/p', command({ id: 'q' }), /^id: .*make them agree/],
    ['PATCH /v1/pools/p', {}, /^count: is missing/],
    ['PATCH /v1/pools/p', { count: 1.5 }, /^count: .*whole number/],
    ['PATCH /v1/pools/p', { count: 1, memory: '1g' }, /^memory: unknown field/],
    ['POST /v1/pools/p/workers', { id: '../w' }, /^id: .*is not an id/],
    ['POST /v1/pools/p/workers', { count: 2 }, /^count: unknown field/],
    ['POST /v1/orphans/w/adopt', {}, /^pool: is missing/],
    ['POST /v1/framework/teardown', {}, /^framework_id: .*confirm it/],
    ['POST /v1/plan', [command(), command({ id: 'q', gpus: 0.5 })], /^\[1\]\.gpus: /],
    ['POST /v1/plan', [command(), command()], /^\[1\]: .*appears twice/],
    ['GET /v1/workers?state=runing', undefined, /^state: .*running/],
    ['GET /v1/workers?pol=p', undefined, /pol.*unknown query parameter; did you mean 'pool'/],
    ['DELETE /v1/pools/p?dry_run=1', undefined, /^dry_run: unknown value/],
    ['GET /v1/pools/p?dry_run=true', undefined, /dry_run.*takes none/],
    ['GET /v1/pools?limit=0', undefined, /^limit: .*from 1 to 10000/],
    ['GET /v1/pools?limit=10001', undefined, /^limit: .*from 1 to 10000/],
    ['GET /v1/events?after=-1', undefined, /^after: /],
    ['GET /v1/container-sizes?memory=4096', undefined, /^memory: .*no unit/],
    ['GET /v1/container-sizes?cpus=nan', undefined, /^cpus: /],
  ];
  for (const [route, body, pattern] of cases) {
    await t.test(route, async () => assertRefused(await gateway.request(...route.split(' '), body), 400, pattern));
  }
  assert.deepEqual((await gateway.get('/v1/pools')).pools, [stored]);
});

test("the operator's limits admit what is at them, and refuse what is past them", async (t) => {
  const gateway = await startChecked(t, {
    agents: AGENTS,
    args: ['--limits-pools', '2', '--limits-workers', '5', '--limits-body', '1m'],
  });
  const create = (id, count) => gateway.request('POST', '/v1/pools', sleepers(id, { count, cpus: 64 }));
  assert.equal((await create('a', 3)).status, 201);
  assertRefused(await create('b', 3), 400, /^count: there is room for 2 more workers, since limits\.workers is 5/);
  assert.equal((await create('b', 2)).status, 201);
  assertRefused(await gateway.request('PATCH', '/v1/pools/a', { count: 4 }), 400, /limits\.workers/);
  assertRefused(await gateway.request('POST', '/v1/pools/a/workers'), 400, /limits\.workers/);
  assertRefused(await create('c', 0), 400, /limits\.pools/);
  assert.equal((await create('b', 2)).status, 200);

  const padded = (bytes) => '{"count": 1}'.padEnd(bytes);
  assertRefused(await gateway.request('PATCH', '/v1/pools/a', padded(2 ** 20 + 1)), 413, /larger than 1048576 bytes/);
  const chunked = { 'content-length': undefined, 'transfer-encoding': 'chunked' };
  assertRefused(
    await gateway.request('PATCH', '/v1/pools/a', padded(2 ** 20 + 1), chunked),
    413,
    /larger than 1048576 bytes/,
  );
  assert.equal((await gateway.get('/v1/pools/a')).count, 3);
  assert.equal((await gateway.call('PATCH', '/v1/pools/a', padded(2 ** 20))).count, 1);
});

test("the operator's lists open users, host paths and Docker parameters", async (t) => {
  const args = ['--allow-users', 'nobody', '--allow-host-paths', '/srv/data', '--allow-docker-parameters', 'init'];
  const gateway = await startChecked(t, { args });
  const mounting = (path) =>
    command({
      user: 'nobody',
      container: { type: 'docker', image: 'i', volumes: [`${path}:/in:RO`], parameters: { init: true } },
    });
  for (const path of ['/srv/database', '/srv/data/../other']) {
    assertRefused(await gateway.request('POST', '/v1/pools', mounting(path)), 400, /allow\.host_paths/);
  }
  const { container } = await gateway.call('POST', '/v1/pools', mounting('/srv/data/set'));
  assert.deepEqual(container.volumes, [{ host_path: '/srv/data/set', container_path: '/in', mode: 'RO' }]);
  assert.deepEqual(container.parameters, [{ key: 'init', value: 'true' }]);
});
