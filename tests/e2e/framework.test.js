import assert from 'node:assert/strict';
import { assertRefused, startChecked } from '../support/checked_gateway.js';
import { onEachMaster } from '../support/mesos.js';
import { idsOf } from '../support/pools.js';
import { Starts } from '../support/processes.js';

const waitForState = (gateway, state) => gateway.waitFor('/v1/status', ({ master }) => master.state === state);

onEachMaster(
  'an empty database takes over only when asked, and the superseded gateway does not fight',
  {},
  async (t, cluster) => {
    const starts = new Starts(t);
    const first = await startChecked(t, { master: cluster.address });
    const workers = await first.run(starts.pool('p'));
    const { framework_id } = await first.get('/v1/status');
    const unasked = await startChecked(t, { master: cluster.address });
    assert.notEqual((await unasked.get('/v1/status')).framework_id, framework_id);
    assertRefused(await first.request('POST', '/v1/framework/register'), 409, /reconnects by itself/);

    const successor = await startChecked(t, { master: cluster.address, args: ['--mesos-framework-id', framework_id] });
    await waitForState(first, 'superseded');
    assertRefused(await first.request('GET', '/readyz'), 503, /taken over.*POST \/v1\/framework\/register/);
    await first.call('POST', '/v1/pools', starts.pool('waiting'));
    await successor.waitFor('/v1/orphans', ({ orphans }) => `${idsOf(orphans)}` === `${idsOf(workers)}`);
    // Longer than the pause before a resubscription, which would evict the successor.
    await successor.call('POST', '/v1/pools', starts.pool('brief', { restart: 'never' }, 'sleep 2'));
    await successor.waitForWorkers('brief', 'finished', 1);
    assert.deepEqual(
      [await first.metric('subscriptions_total'), await successor.metric('subscriptions_total')],
      [1, 1],
    );

    await successor.stop();
    await first.call('POST', '/v1/framework/register');
    await starts.waitForExactly([...workers, ...(await first.waitForWorkers('waiting', 'running', 1))]);
    assert.equal((await first.get('/v1/status')).framework_id, framework_id);
  },
);

onEachMaster(
  'a framework that outstayed its failover timeout says so, and registers anew on request',
  {},
  async (t, cluster) => {
    const starts = new Starts(t);
    const gateway = await startChecked(t, { master: cluster.address, args: ['--mesos-failover-timeout', '1s'] });
    const before = await gateway.run(starts.pool('p', { count: 2 }));
    await starts.waitForExactly(before);
    const { framework_id } = await gateway.get('/v1/status');
    await gateway.stop('SIGKILL');
    await starts.waitForExactly([]);

    await gateway.start({ ready: false });
    assert.match(
      (await waitForState(gateway, 'removed')).problem,
      /removed this framework.*POST \/v1\/framework\/register/,
    );
    assert.deepEqual(idsOf(await gateway.workers('p', 'lost')), idsOf(before));
    assert.equal((await gateway.get('/v1/pools/p')).status.reasons[0].reason, 'disconnected');
    await gateway.call('POST', '/v1/framework/register');
    await starts.waitForExactly(await gateway.waitForWorkers('p', 'running', 2));
    assert.notEqual((await gateway.get('/v1/status')).framework_id, framework_id);
  },
);

onEachMaster('a teardown needs the framework id, and ends every worker for good', {}, async (t, cluster) => {
  const starts = new Starts(t);
  const gateway = await startChecked(t, { master: cluster.address });
  const workers = await gateway.run(starts.pool('p', { count: 2 }));
  const { framework_id } = await gateway.get('/v1/status');
  assertRefused(
    await gateway.request('POST', '/v1/framework/teardown', { framework_id: 'another' }),
    400,
    /^framework_id: /,
  );
  await starts.waitForExactly(workers);

  await gateway.call('POST', '/v1/framework/teardown', { framework_id });
  await cluster.waitUntilEmpty();
  assert.match((await waitForState(gateway, 'removed')).problem, /torn down/);
  await gateway.waitForWorkers('p', 'stopped', 2);
  await gateway.stop();
  await gateway.start({ ready: false });
  assert.equal((await waitForState(gateway, 'removed')).pools, 0);
  await gateway.call('POST', '/v1/framework/register');
  await starts.waitForExactly(await gateway.run(starts.pool('q')));
});
