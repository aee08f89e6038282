import assert from 'node:assert/strict';
import { test } from 'node:test';
import { assertRefused, startChecked } from '../support/checked_gateway.js';
import { AGENTS, emptyFlinkPool, idsOf, scripts, sleepers } from '../support/pools.js';

const start = (t, args = []) => startChecked(t, { agents: AGENTS, args });

test('creating is safe to repeat, and another spec under the same id is a conflict', async (t) => {
  const gateway = await start(t);
  const create = (pool) => gateway.request('POST', '/v1/pools', pool);
  const replies = await Promise.all([1, 2, 3, 4].map(() => create(sleepers('p', { count: 2 }))));
  assert.deepEqual(replies.map((reply) => reply.status).sort(), [200, 200, 200, 201]);
  assert.equal(new URL(replies[0].headers.get('location'), `${gateway.url}/v1/pools`).pathname, '/v1/pools/p');
  assert.equal((await create(sleepers('p', { count: 2, memory: '32 MiB' }))).status, 200);
  assertRefused(await create(sleepers('p', { count: 2, memory: '64m' })), 409, /^id: .*`offergate apply`/);
  assert.equal((await gateway.workers('p')).length, 2);

  const unnamed = [await create(sleepers(undefined, { count: 0 })), await create(sleepers(undefined, { count: 0 }))];
  assert.notEqual(unnamed[0].body.id, unnamed[1].body.id);
});

test('a pool with every field reads back as it was given, also after a restart, and can be sent back', async (t) => {
  const gateway = await start(t, ['--role', 'flink,batch']);
  const pool = emptyFlinkPool(
    'train',
    {
      ...{ cpus: 1.5, gpus: 1, memory: '4g', disk: '10g', resources: { network: 100 }, role: 'batch', priority: -3 },
      ...{
        restart: 'on-failure',
        managed_by: 'gateway',
        rollout_batch: 2,
        env: { A: 'ä "b"' },
        labels: { team: '<b>' },
      },
      ...{ pending_timeout: '90s', unreachable_grace: '2m', kill_grace: '1500ms', lease: '1h' },
      ports: [{ name: 'metrics.reporter.prom.port' }, { name: 'debug', port: 31005 }],
      placement: { strategy: 'spread', constraints: [['gpu_model', 'LIKE', 'T4|A10']], gang: true },
      uris: [
        { value: 'https://files.example/a.tgz', output_file: 'b.tgz', executable: false, extract: true, cache: true },
      ],
      container: {
        type: 'mesos',
        image: 'flink:2.2',
        force_pull: true,
        volumes: [{ container_path: 'scratch', mode: 'RW' }],
      },
    },
    { slots: 2, conf: { 'taskmanager.memory.managed.fraction': '0.2' }, home: '/srv/flink', java_home: '/srv/java' },
  );
  await gateway.call('POST', '/v1/pools', pool);
  await gateway.stop();
  await gateway.start();
  const read = await gateway.get('/v1/pools/train');
  assert.deepEqual(read, { ...pool, status: read.status });
  assert.deepEqual(read.status.scalars, { cpus: 1.5, mem: 4096, disk: 10240, gpus: 1, network: 100 });
  assert.equal((await gateway.call('PUT', '/v1/pools/train', read)).status.revision, 1);
  assert.equal((await gateway.call('PUT', '/v1/pools/train', { ...read, gpus: 2 })).status.revision, 2);
  assertRefused(
    await gateway.request('PUT', '/v1/pools/train', { ...read, managed_by: 'owner' }),
    409,
    /^managed_by: /,
  );
});

test('scaling, stopping one worker and deleting', async (t) => {
  const gateway = await start(t);
  const [first] = await gateway.run(sleepers('p', { gpus: 1 }));
  assert.deepEqual([first.hostname, first.cpus, first.mem, first.gpus], ['gpu-1', 0.1, 32, 1]);
  assert.deepEqual(await gateway.get(`/v1/workers/${first.id}`), first);

  await gateway.call('PATCH', '/v1/pools/p', { count: 6 });
  const running = await gateway.waitForWorkers('p', 'running', 4);
  const status = await gateway.get('/v1/status');
  assert.deepEqual([status.pools, status.workers.running, status.workers.pending, status.gpus_in_use], [1, 4, 2, 4]);
  await gateway.call('PATCH', '/v1/pools/p', { count: 4 });
  assert.deepEqual(idsOf(await gateway.workers('p', 'active')), idsOf(running));

  assert.equal((await gateway.call('DELETE', `/v1/workers/${first.id}`)).state, 'stopping');
  await gateway.call('DELETE', `/v1/workers/${first.id}`);
  assert.equal((await gateway.get('/v1/pools/p')).count, 3);
  await gateway.call('DELETE', '/v1/pools/p');
  await gateway.waitForWorkers('p', 'stopped', 6);
  assert.equal((await gateway.get('/v1/status')).gpus_in_use, 0);
});

test('what does not exist is a 404 that says where to look', async (t) => {
  const gateway = await start(t);
  await gateway.call('POST', '/v1/pools', sleepers('p', { count: 0 }));
  const requests = [
    ['GET /v1/pools/none'],
    ['PUT /v1/pools/none', sleepers('none')],
    ['PATCH /v1/pools/none', { count: 1 }],
    ['DELETE /v1/pools/none'],
    ['POST /v1/pools/none/workers'],
    ['POST /v1/pools/none/lease'],
    ['DELETE /v1/pools/none/backoff'],
    ['GET /v1/workers/none'],
    ['DELETE /v1/workers/none'],
    ['GET /v1/workers/none/logs'],
    ['PUT /v1/agents/none/cordon'],
    ['DELETE /v1/agents/none/avoidance'],
    ['POST /v1/orphans/none/adopt', { pool: 'p' }],
    ['DELETE /v1/orphans/none'],
  ];
  for (const [route, body] of requests)
    assertRefused(await gateway.request(...route.split(' '), body), 404, /'none'.*GET \/v1\//);
});

test("a client's worker id adds one worker however often it is sent, and is never used twice", async (t) => {
  const gateway = await start(t);
  for (const id of ['p', 'q']) await gateway.call('POST', '/v1/pools', sleepers(id, { count: 0 }));
  const add = (pool, id) => gateway.request('POST', `/v1/pools/${pool}/workers`, { id });
  assert.deepEqual(
    [(await add('p', 'w')).status, (await add('p', 'w')).status, (await add('p')).status],
    [201, 200, 201],
  );
  assertRefused(await add('q', 'w'), 409, /^id: .*choose another/);
  await gateway.waitForWorkers('p', 'running', 2);
  await gateway.call('DELETE', '/v1/workers/w');
  await gateway.waitForWorkers('p', 'stopped', 1);
  await gateway.stop();
  await gateway.start();
  assertRefused(await add('p', 'w'), 409, /is stopped/);
  assert.equal((await gateway.get('/v1/pools/p')).count, 1);
});

test('in a pool that its owner manages, a worker that ends lowers the count', async (t) => {
  const gateway = await start(t);
  await gateway.call('POST', '/v1/pools', scripts('p', 'exit 3', { count: 0, managed_by: 'owner' }));
  await gateway.call('POST', '/v1/pools/p/workers', { id: 'w' });
  await gateway.waitForWorkers('p', 'failed', 1);
  assert.equal((await gateway.get('/v1/pools/p')).count, 0);
  assert.deepEqual(idsOf(await gateway.workers('p')), ['w']);
});

test('renewing moves a lease on, and a pool goes with its lease', async (t) => {
  const gateway = await start(t);
  await gateway.run(sleepers('p'));
  assertRefused(await gateway.request('POST', '/v1/pools/p/lease'), 409, /^lease: /);
  const { status } = await gateway.call('PUT', '/v1/pools/p', sleepers('p', { lease: '1h' }));
  await gateway.run(sleepers('unleased'));
  assert.ok((await gateway.call('POST', '/v1/pools/p/lease')).status.lease_until > status.lease_until);
  await gateway.call('PUT', '/v1/pools/p', sleepers('p', { lease: '1s' }));
  const [worker] = await gateway.waitForWorkers('p', 'stopped', 1);
  assert.match(worker.message, /lease ran out/);
  assert.deepEqual(idsOf((await gateway.get('/v1/pools')).pools), ['unleased']);
});

test('a back-off is shown with its cause, and can be cleared', async (t) => {
  const gateway = await start(t, ['--workers-backoff-initial', '5m']);
  await gateway.call('POST', '/v1/pools', scripts('p', 'exit 3'));
  const { status } = await gateway.waitFor('/v1/pools/p', (pool) => pool.status.failures === 1);
  assert.equal(status.reasons[0].reason, 'backoff');
  assert.match(status.reasons[0].message, /status 3/);
  assert.ok(Date.parse(status.backoff_until) > Date.now());
  await gateway.call('DELETE', '/v1/pools/p/backoff');
  await gateway.waitForWorkers('p', 'failed', 2);
});

test("the end of a worker's output can be read", async (t) => {
  const gateway = await start(t);
  const [worker] = await gateway.run(scripts('p', String.raw`printf 'one\377two'; echo trouble >&2; exec sleep 600`));
  const logs = await gateway.waitFor(`/v1/workers/${worker.id}/logs`, ({ stderr }) => stderr);
  assert.deepEqual(logs, { stdout: 'one\uFFFDtwo', stderr: 'trouble\n' });
  assert.deepEqual(await gateway.get(`/v1/workers/${worker.id}/logs?bytes=3`), { stdout: 'two', stderr: 'le\n' });
  await gateway.call('POST', '/v1/pools', sleepers('big', { cpus: 64 }));
  const [pending] = await gateway.workers('big');
  assert.deepEqual(await gateway.get(`/v1/workers/${pending.id}/logs`), { stdout: '', stderr: '' });
});
