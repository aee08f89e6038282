import assert from 'node:assert/strict';
import { rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { startChecked } from '../support/checked_gateway.js';
import { temporaryFolder } from '../support/lifetime.js';
import { onEachMaster } from '../support/mesos.js';
import { AGENTS_WITH_REAL_PORTS as agents, idsOf, sleepers } from '../support/pools.js';
import { Starts } from '../support/processes.js';

const QUICK = { interval: '100ms', timeout: '5s', failures: 2 };
const SERVER = `require('http').createServer((q, r) => r.writeHead(q.url === '/ping' ? 200 : 500).end()).listen(process.env.PORT0, '127.0.0.1')`;
const servers = (id, check, fields = {}) =>
  sleepers(id, {
    command: { argv: [process.execPath, '-e', SERVER] },
    ports: [{ name: 'http' }],
    kill_grace: '100ms',
    health_check: { ...QUICK, ...check },
    ...fields,
  });

onEachMaster('a worker that hangs fails as unhealthy, and is replaced', { agents }, async (t, cluster) => {
  const gateway = await startChecked(t, { master: cluster.address });
  await gateway.call('POST', '/v1/pools', servers('p', { http: { port: 'http', path: '/ping' }, timeout: '2s' }));
  const [first] = await gateway.waitForReady('p', 1);
  process.kill(cluster.processes().find(({ argv }) => argv[2] === SERVER).pid, 'SIGSTOP');

  const [failed] = await gateway.waitForWorkers('p', 'failed', 1);
  assert.deepEqual([failed.id, failed.reason, failed.ready], [first.id, 'unhealthy', false]);
  assert.notEqual((await gateway.waitForReady('p', 1))[0].id, first.id);
  const events = (await gateway.events('worker.')).filter(({ worker }) => worker === first.id);
  assert.deepEqual(events.map(({ type }) => type.slice(7)).slice(-4), ['running', 'ready', 'unready', 'failed']);
});

onEachMaster('each kind of check passes and fails, and the restart policy applies', { agents }, async (t, cluster) => {
  const gateway = await startChecked(t, { master: cluster.address });
  const once = { restart: 'never', ports: [{ name: 'http' }, { name: 'unused' }] };
  const passing = { tcp: { tcp: { port: 'http' } }, argv: { argv: ['sh', '-c', 'test "$OFFERGATE_POOL" = argv -a -e stdout'] } };
  const failing = { status: { http: { port: 'http', path: '/other' } }, deaf: { tcp: { port: 'unused' } }, exit: { argv: ['false'] } };
  for (const [id, check] of Object.entries(passing)) await gateway.call('POST', '/v1/pools', servers(id, check, once));
  for (const [id, check] of Object.entries(failing)) await gateway.call('POST', '/v1/pools', servers(id, { ...check, grace: '1s' }, once));
  for (const id of Object.keys(passing)) await gateway.waitForReady(id, 1);
  for (const id of Object.keys(failing)) {
    const { status } = await gateway.waitFor(`/v1/pools/${id}`, (pool) => pool.status.done === 1);
    assert.equal(status.last_failure, 'killed by its health check: its health check fails');
    assert.deepEqual((await gateway.workers(id)).map(({ state, reason }) => [state, reason]), [['failed', 'unhealthy']]);
  }
});

onEachMaster('the check goes on while the gateway is away', {}, async (t, cluster) => {
  const starts = new Starts(t);
  const folder = temporaryFolder(t);
  const gateway = await startChecked(t, { master: cluster.address });
  const health_check = { ...QUICK, argv: ['sh', '-c', 'test -e "$0/$OFFERGATE_WORKER_ID"', folder] };
  const [sick, well] = await gateway.run(starts.pool('p', { count: 2, health_check }));
  const { status } = await gateway.get('/v1/pools/p');
  assert.deepEqual([status.ready, status.not_ready], [0, 'its health check has not passed yet']);
  writeFileSync(join(folder, sick.id), '');
  await gateway.waitForReady('p', 1);

  await gateway.stop('SIGKILL');
  rmSync(join(folder, sick.id));
  writeFileSync(join(folder, well.id), '');
  await starts.waitForExactly([well]);
  await gateway.start();
  assert.equal((await gateway.waitFor(`/v1/workers/${sick.id}`, ({ state }) => state === 'failed')).reason, 'unhealthy');
  assert.deepEqual(idsOf(await gateway.waitForReady('p', 1)), [well.id]);
});

onEachMaster('a rollout to a spec that starts but never turns ready halts after one batch', {}, async (t, cluster) => {
  const starts = new Starts(t);
  const args = ['--workers-rollout-settle', '0s', '--workers-backoff-initial', '50ms'];
  const gateway = await startChecked(t, { master: cluster.address, args });
  const version = (program, grace) => starts.pool('p', { count: 4, rollout_batch: 1, health_check: { ...QUICK, grace, argv: [program] } });
  await gateway.call('POST', '/v1/pools', version('true', '1m'));
  await gateway.waitForReady('p', 4);
  await gateway.call('PUT', '/v1/pools/p', version('false', '2s'));
  const { status } = await gateway.waitFor('/v1/pools/p', (pool) => pool.status.failures >= 2);
  assert.deepEqual([status.rollout_halted, status.outdated, status.ready], [true, 3, 3]);
  assert.deepEqual((await gateway.workers('p', 'stopped')).map(({ reason }) => reason), ['replaced']);
});
