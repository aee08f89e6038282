import assert from 'node:assert/strict';
import { describe, test } from 'node:test';
import { setTimeout as pause } from 'node:timers/promises';
import { clientFor } from '../cli/client.js';
import { assertRefused } from '../support/checked_gateway.js';
import { WITHOUT_FULL_MATRIX } from '../support/flink.js';
import { until } from '../support/lifetime.js';
import { onEachMaster } from '../support/mesos.js';
import { idsOf, sleepers } from '../support/pools.js';
import { Starts } from '../support/processes.js';
import { epochOf, LONG_LEASE, startGateways } from './setup.js';

const LOST_MASTER = /no longer leads, because it has lost the master, and a standby has not/;

async function startWithMasterRelays(t, options = {}) {
  const group = await startGateways(t, { count: 0, args: LONG_LEASE, ...options });
  return { group, leader: await group.addWithMasterRelay(), standby: await group.addWithMasterRelay() };
}

// Each mostly waits.
describe('a leader', { concurrency: true }, () => {
  for (const [cut, skip] of [['reset', false], ['silence', WITHOUT_FULL_MATRIX]]) {
    onEachMaster(`that alone loses the master, by ${cut}, hands over`, { skip }, async (t, cluster) => {
      const starts = new Starts(t);
      const { group, leader, standby } = await startWithMasterRelays(t, { master: cluster.address });
      const kept = await leader.run(starts.pool('kept'));
      leader.masterRelay[cut]();
      await leader.child.logged(LOST_MASTER);
      assert.equal(await group.leader(leader), standby);
      const later = await leader.run(starts.pool('later'));
      assert.deepEqual(idsOf(await leader.workers('kept', 'running')), idsOf(kept));
      assert.equal((await leader.request('GET', '/v1/pools')).headers.get('offergate-stale'), null);
      assert.equal(await epochOf(group.database), 2);
      await starts.waitForExactly([...kept, ...later]);
      leader.masterRelay.reset();
    });
  }

  test('stays while no gateway reaches the master, and says how old its answers are', async (t) => {
    const { group, leader, standby } = await startWithMasterRelays(t);
    await leader.run(sleepers('p', { count: 2 }));
    const client = clientFor(standby.url);
    assert.equal((await client('why', 'p')).stderr, '');
    assert.equal((await standby.get('/v1/status')).stale, undefined);
    for (const { masterRelay } of [standby, leader]) masterRelay.reset();

    await until('the leader to ask for relief', async () => (await group.database.sql('SELECT lost_master_in FROM leadership')) === '1');
    // A standby that got through would have relieved it by then.
    await pause(4000);
    const reply = await standby.request('GET', '/v1/pools/p');
    assert.equal(reply.headers.get('offergate-stale'), 'master');
    assert.ok(Number(reply.headers.get('offergate-age')) >= 7);
    const { stale } = await standby.get('/v1/status');
    assert.ok(stale.source === 'master' && stale.age_seconds >= 7, JSON.stringify(stale));
    const why = await client('why', 'p');
    assert.match(why.stdout, /2 of 2 ready/);
    assert.match(why.stderr, /^offergate: the gateway is not hearing from the Mesos master, so what it says is \d+ seconds old.*\n$/);

    for (const { masterRelay } of [leader, standby]) masterRelay.restore();
    await standby.waitFor('/v1/status', (status) => status.ready && !status.stale);
    assert.equal(await epochOf(group.database), 1);
  });

  test('whose scheduler hangs in a commit is replaced', async (t) => {
    const starts = new Starts(t);
    const group = await startGateways(t, { count: 1, args: ['--leader-lease', '8s'] });
    const [leader] = group.members;
    const standby = await group.add({ args: LONG_LEASE });
    const kept = await leader.run(starts.pool('kept'));
    const thaw = await group.database.freezeCommits(t);
    assertRefused(await leader.request('POST', '/v1/pools', starts.pool('stuck')), 503, /may or may not have been made/);
    await leader.child.logged(/no longer leads, because its scheduler has not finished a round in 10s/);
    assert.equal(await group.leader(leader), standby);
    thaw();
    await starts.waitForExactly([...kept, ...(await leader.run(starts.pool('later')))]);
    assert.deepEqual(idsOf((await leader.get('/v1/pools')).pools), ['kept', 'later']);
  });

  test('whose log is not read works on, and loses no line', async (t) => {
    const group = await startGateways(t, { count: 1, args: [...LONG_LEASE, '--log-level', 'debug'] });
    const [leader] = group.members;
    const id = 'x'.repeat(40);
    leader.child.process.stderr.pause();
    // Its lines are more than the pipe holds.
    await leader.call('POST', '/v1/pools', sleepers(id, { count: 4000, cpus: 64 }));
    await leader.run(sleepers('later'));
    assert.doesNotMatch(leader.child.log, /worker\.running/);
    leader.child.process.stderr.resume();
    await leader.child.logged(/worker\.running later/);
    assert.equal(leader.child.log.split(`worker.pending ${id}`).length - 1, 4000);
  });
});
