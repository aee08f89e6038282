import assert from 'node:assert/strict';
import { existsSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { temporaryFile, temporaryFolder, until } from '../support/lifetime.js';
import { onEachMaster } from '../support/mesos.js';
import { idsOf, scripts, sleepers } from '../support/pools.js';
import { Starts } from '../support/processes.js';
import { LONG_LEASE, SHORT_LEASE, startGateways, storedPools } from './setup.js';

// The lease is longer than the test may take, so only a handover explains the next leader.
onEachMaster('SIGTERM hands over, so gateways restart in turn while the workers run on', {}, async (t, cluster) => {
  const starts = new Starts(t);
  const group = await startGateways(t, { master: cluster.address, args: LONG_LEASE });
  const workers = await group.client.run(starts.pool('p', { count: 2 }));
  const { framework_id } = await group.client.get('/v1/status');
  for (const leader of group.members) {
    assert.equal(await group.leader(), leader);
    assert.equal(await leader.stop(), 0);
    const successor = await group.leader();
    assert.deepEqual(await successor.workers('p'), workers);
    assert.equal((await successor.get('/v1/status')).framework_id, framework_id);
    await leader.start();
    assert.equal((await leader.get('/v1/status')).leader, false);
  }
  await starts.waitForExactly([...workers, ...(await group.client.run(starts.pool('later')))]);
});

test("a pool's lease starts afresh with the next leader, and still runs out", async (t) => {
  const group = await startGateways(t, { args: LONG_LEASE });
  const [leader, standby] = group.members;
  standby.freeze();
  const { status } = await leader.call('POST', '/v1/pools', sleepers('leased', { count: 0, lease: '2s' }));
  await leader.stop();
  assert.deepEqual(await storedPools(group.database), ['leased']);
  await until('the first lease to pass', () => Date.now() > Date.parse(status.lease_until));

  const thawedAt = Date.now();
  standby.thaw();
  await until('the lease to run out', async () => (await standby.request('GET', '/v1/pools/leased')).status === 404);
  assert.ok(Date.now() - thawedAt >= 2000);
});

const agents = ['gpu-1', 'gpu-2'].map((hostname) => ({ hostname, resources: 'cpus:4;mem:4096;gpus:2' }));

onEachMaster('a pre-emption under way finishes under the next leader, with no further victim', { agents }, async (t, cluster) => {
  const settings = temporaryFile(t, 'offergate.yaml', { teams: { fraud: { guaranteed_gpus: 4 }, ads: {} }, preemption: { max_grace: '10m' } });
  const group = await startGateways(t, { master: cluster.address, args: ['--config', settings, ...SHORT_LEASE] });
  const { client } = group;
  // The victims stay until the test lets them go, so the claim cannot end under the first leader.
  const release = join(temporaryFolder(t), 'release');
  const lingering = 'trap "touch asked" TERM; touch up; until [ -e asked ] && [ -e "$1" ]; do sleep 0.1; done';
  const borrowing = { owner: 'ads', count: 4, gpus: 1, preemptible: true, kill_grace: '10m' };
  const borrowers = await client.run(scripts('spare', lingering, borrowing, [release]));
  const has = (worker, file) => existsSync(join(cluster.sandboxOf(worker.id), file));
  await until('the traps', () => borrowers.every((worker) => has(worker, 'up')));

  await client.call('POST', '/v1/pools', sleepers('whole', { owner: 'fraud', gpus: 2 }));
  const victims = await client.waitForWorkers('spare', 'stopping', 2);
  await until('SIGTERM', () => victims.every((worker) => has(worker, 'asked')));
  await (await group.leader()).stop('SIGKILL');
  await group.leader();
  await client.waitFor('/v1/pools/whole', ({ status }) => String(status.claim.awaited) === String(idsOf(victims)));

  writeFileSync(release, '');
  const [owner] = await client.waitForWorkers('whole', 'running', 1);
  assert.equal(owner.hostname, victims[0].hostname);
  const gone = await client.workers('spare', 'stopped');
  assert.deepEqual([idsOf(gone), gone.map(({ reason }) => reason)], [idsOf(victims), ['preempted', 'preempted']]);
  const spared = borrowers.filter(({ hostname }) => hostname !== owner.hostname);
  assert.deepEqual(idsOf(await client.workers('spare', 'running')), idsOf(spared));
});
