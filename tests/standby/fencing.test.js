import assert from 'node:assert/strict';
import { test } from 'node:test';
import { assertRefused } from '../support/checked_gateway.js';
import { until } from '../support/lifetime.js';
import { onEachMaster } from '../support/mesos.js';
import { idsOf, sleepers } from '../support/pools.js';
import { Starts } from '../support/processes.js';
import { startTap } from '../support/tap.js';
import { epochOf, LONG_LEASE, postgres, SHORT_LEASE, startGateways, storedPools } from './setup.js';

// Where a lease must run out, the successor joins only after the fault and has a long one. So a slow machine
// cannot change who leads.

const refusedCommits = () => postgres.child.log.split(/ERROR: +this gateway no longer leads/).length - 1;
const create = (gateway, pool) => gateway.request('POST', '/v1/pools', pool);

async function addSuccessor(group, { args = [], ...options } = {}) {
  await group.add({ ...options, args: [...LONG_LEASE, ...args], ready: false });
  return group.leader(group.members[0]);
}

function assertInDoubt(reply) {
  assertRefused(reply, 503, /may or may not have been made/);
  assert.equal(reply.headers.get('offergate-in-doubt'), '1');
}

const DECISIONS = {
  launch: { pool: 'newcomer', request: (starts) => ['POST', '/v1/pools', starts.pool('newcomer')], left: ['kept', 'newcomer', 'victim'] },
  kill: { pool: 'victim', request: () => ['DELETE', '/v1/pools/victim'], left: ['kept'] },
};

for (const [decision, { pool, request, left }] of Object.entries(DECISIONS)) {
  onEachMaster(`a leader that froze between a commit and its ${decision} wakes as a standby, and tells the master nothing`, {}, async (t, cluster) => {
    const starts = new Starts(t);
    const tap = await startTap(t, cluster.address);
    const group = await startGateways(t, { count: 1, master: tap.address, args: [...SHORT_LEASE, '--offers-idle-hold', '10m'] });
    const [former] = group.members;
    const [kept] = await group.client.run(starts.pool('kept'));
    await group.client.run(starts.pool('victim'));
    // With offers in hand, the commit of a new pool also holds its launch.
    await group.client.waitFor('/v1/offers', ({ totals }) => totals.agents_held === 2);

    const caught = former.relay.silenceAt(pool, 1);
    const answered = group.client.request(...request(starts));
    await caught;
    former.freeze();
    // The database's yes now waits in its socket.
    former.relay.restore();
    const successor = await addSuccessor(group, { master: cluster.address, args: ['--offers-idle-hold', '0s'] });
    const running = await successor.waitForWorkers('', 'running', left.length);
    const calls = () => ['SUBSCRIBE', 'ACCEPT', 'KILL', 'ACKNOWLEDGE'].map((type) => tap.count(type));
    const [callsBefore, epoch] = [calls(), await epochOf(group.database)];
    assert.ok(tap.count('ACCEPT') > 0);

    former.thaw();
    await answered;
    await former.child.logged(new RegExp(`standing by for the leader at ${successor.url}, in epoch ${epoch}`));
    const [later] = await former.run(starts.pool('later'));
    assert.deepEqual([await former.leads(), await successor.leads(), await epochOf(group.database)], [false, true, epoch]);
    assert.deepEqual(calls(), callsBefore);
    assert.equal(successor.child.log.match(/master\.subscribed/g).length, 1);
    assert.deepEqual(idsOf(await successor.workers('kept')), [kept.id]);
    assert.deepEqual(await storedPools(group.database), [...left, 'later'].sort());
    await starts.waitForExactly([...running, later]);
  });
}

for (const fault of ['frozen', 'cut off']) {
  test(`a leader that is ${fault} halfway through sending a commit holds nobody up, and the rest comes too late`, async (t) => {
    const group = await startGateways(t, { count: 1, args: SHORT_LEASE });
    const [former] = group.members;
    const caught = former.relay.silenceAt('halfway', 0.5);
    const answered = create(former, sleepers('halfway'));
    await caught;
    if (fault === 'frozen') former.freeze();
    const successor = await addSuccessor(group);
    await successor.run(sleepers('next'));
    if (fault === 'cut off') assertInDoubt(await answered);

    const refused = refusedCommits();
    former.relay.restore();
    await until('the database to refuse the commit', () => refusedCommits() > refused);
    former.thaw();
    assert.equal((await answered).status, 503);
    assert.deepEqual(await storedPools(group.database), ['next']);
    await former.waitFor('/v1/status', ({ ready, leader, pools }) => ready && !leader && pools === 1);
  });
}

test("when the database's clock jumps, the epoch stops a leader that still trusts its lease", async (t) => {
  const starts = new Starts(t);
  const group = await startGateways(t, { args: LONG_LEASE });
  const [former, successor] = group.members;
  const workers = await former.run(starts.pool('victim'));
  const caught = former.relay.silenceAt('victim', 0);
  const answered = former.request('DELETE', '/v1/pools/victim');
  await caught;
  await group.database.sql('UPDATE leadership SET until = 0');
  assert.equal(await group.leader(former), successor);

  former.relay.restore();
  assertRefused(await answered, 503, /no longer leads/);
  assert.equal((await answered).headers.get('offergate-in-doubt'), null);
  const later = await group.client.run(starts.pool('later'));
  assert.deepEqual([await former.leads(), await storedPools(group.database)], [false, ['later', 'victim']]);
  assert.equal(successor.child.log.match(/master\.subscribed/g).length, 1);
  await starts.waitForExactly([...workers, ...later]);
});

for (const [outcome, share, stored] of [['was made', 1, ['doubted']], ['never arrived', 0, []]]) {
  test(`a commit without a reply is in doubt, and reloading shows that it ${outcome}`, async (t) => {
    const starts = new Starts(t);
    const group = await startGateways(t, { args: LONG_LEASE });
    const [leader, standby] = group.members;
    const caught = leader.relay.silenceAt('doubted', share);
    const answered = create(standby, starts.pool('doubted'));
    await caught;
    await until('the commit', async () => (await storedPools(group.database)).length === stored.length);
    leader.relay.reset();
    assertInDoubt(await answered);

    leader.relay.restore();
    assert.deepEqual((await group.client.get('/v1/pools')).pools.map(({ id }) => id), stored);
    assert.equal((await create(group.client, starts.pool('doubted'))).status, stored.length > 0 ? 200 : 201);
    await starts.waitForExactly(await group.client.waitForWorkers('doubted', 'running', 1));
    assert.equal(starts.all().length, 1);
  });
}

test('a standby does not repeat a change that it had passed to a leader that then died', async (t) => {
  const group = await startGateways(t, { args: LONG_LEASE });
  const [leader, standby] = group.members;
  await leader.call('POST', '/v1/pools', sleepers('grown', { count: 0 }));
  const caught = leader.relay.silenceAt('grown-', 1);
  const answered = standby.request('POST', '/v1/pools/grown/workers');
  await caught;
  await leader.stop('SIGKILL');
  await group.database.sql('UPDATE leadership SET until = 0');
  assertInDoubt(await answered);
  assert.equal((await group.client.get('/v1/pools/grown')).count, 1);
});
