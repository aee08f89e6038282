// Healthy pools stop only where they can start again. tests/applications/room.test.js has the same for a Flink job.
import assert from 'node:assert/strict';
import { assertRefused, startChecked } from '../support/checked_gateway.js';
import { onEachMaster } from '../support/mesos.js';
import { idsOf, sleepers } from '../support/pools.js';
import { startTap } from '../support/tap.js';

const agentsOf = (count) => Array.from({ length: count }, (_, i) => ({ hostname: `node-${i}`, resources: 'cpus:1;mem:1024;disk:1000;ports:[31000-31099]' }));

onEachMaster('a change waits for the master and for an agent', { agents: agentsOf(1) }, async (t, cluster) => {
  const tap = await startTap(t, cluster.address);
  const gateway = await startChecked(t, { master: tap.address });
  const path = '/v1/pools/web';
  await gateway.run(sleepers('web'));

  async function waitsUntil(version, reason, mend) {
    const before = await gateway.waitForReady('web', 1);
    const spec = sleepers('web', { env: { VERSION: version } });
    const preview = await gateway.call('PUT', `${path}?dry_run=true`, spec);
    assert.match(preview.waits[0], reason);
    assert.deepEqual(preview.stopping, []);
    assert.deepEqual((await gateway.call('PUT', `${path}?dry_run=true&force=true`, spec)).stopping, idsOf(before));
    await gateway.call('PUT', path, spec);
    await gateway.waitFor(path, ({ status }) => reason.test(status.waits_for_room));
    assert.deepEqual(idsOf(await gateway.workers('web', 'running')), idsOf(before));
    await mend();
    await gateway.waitFor(path, ({ status }) => status.outdated === 0 && status.ready === 1 && status.waits_for_room === '');
  }

  await t.test('while the master is away', async () => {
    tap.cut();
    await gateway.waitFor('/v1/status', ({ master }) => !master.connected);
    await waitsUntil('2', /master is away/, () => (tap.target = cluster.address));
  });

  await t.test('while the only agent is deactivated', async () => {
    await cluster.operateOnAgent('DEACTIVATE_AGENT', 'node-0');
    await gateway.waitFor('/v1/offers', ({ agents }) => agents[0].withdrawn);
    await waitsUntil('3', /would wait/, () => cluster.operateOnAgent('REACTIVATE_AGENT', 'node-0'));
  });
});

onEachMaster('a drain leaves a gang running until it has room elsewhere', { agents: agentsOf(3) }, async (t, cluster) => {
  const gateway = await startChecked(t, { master: cluster.address });
  await gateway.waitFor('/v1/offers', ({ agents }) => agents.length === 3);
  await gateway.call('PUT', '/v1/agents/node-2/cordon');
  await gateway.run(sleepers('train', { count: 2, cpus: 0.6, placement: { gang: true, restart_together: true } }));
  const gang = idsOf(await gateway.waitForReady('train', 2));
  const drain = '/v1/agents/node-0/drain';

  const { waits, stopping } = await gateway.call('PUT', `${drain}?dry_run=true`);
  assert.match(waits[0], /^train runs on/);
  assert.deepEqual(stopping, []);
  assert.equal((await gateway.get(drain)).cannot_move, 1);
  assert.equal((await gateway.call('PUT', drain)).cannot_move, 1);
  await gateway.waitFor('/v1/pools/train', ({ status }) => status.waits_for_room);
  const [left] = (await gateway.get(drain)).workers;
  assert.deepEqual([left.progress, /runs on until/.test(left.message)], ['blocked', true]);
  assertRefused(await gateway.request('POST', `/v1/workers/${gang[0]}/restart`), 409, /could not start again/);
  assert.deepEqual(idsOf(await gateway.workers('train', 'running')), gang);

  await gateway.call('DELETE', '/v1/agents/node-2/cordon');
  await gateway.waitFor(drain, ({ empty }) => empty);
  await gateway.waitFor('/v1/workers?pool=train&state=running', ({ workers }) => workers.map(({ hostname }) => hostname).sort().join() === 'node-1,node-2');
});
