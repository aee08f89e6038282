import assert from 'node:assert/strict';
import { test } from 'node:test';
import { assertEnds, clientFor } from '../cli/client.js';
import { assertRefused } from '../support/checked_gateway.js';
import { WITHOUT_FULL_MATRIX } from '../support/flink.js';
import { until } from '../support/lifetime.js';
import { idsOf, sleepers } from '../support/pools.js';
import { Starts } from '../support/processes.js';
import { LONG_LEASE, postgres, SHORT_LEASE, startGateways, storedPools } from './setup.js';

const endSessions = ({ name }) => `SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE datname = '${name}'`;

const OUTAGES = {
  'is stopped': {
    begin: () => postgres.stop(),
    end: () => postgres.start(),
    cause: /connection to server .* failed/,
  },
  'has become read-only, as a replica is': {
    begin: ({ database }) => postgres.sql(`ALTER DATABASE ${database.name} SET default_transaction_read_only = on; ${endSessions(database)}`),
    end: ({ database }) => postgres.sql(`ALTER DATABASE ${database.name} RESET ALL`),
    cause: /read-only/,
  },
  'has another password': {
    begin: ({ database }) => postgres.sql(`ALTER ROLE ${database.role.name} PASSWORD 'other'; ${endSessions(database)}`),
    end: ({ database }) => postgres.sql(`ALTER ROLE ${database.role.name} PASSWORD '${database.role.password}'`),
    cause: /password authentication failed/,
  },
  'answers nothing': {
    begin: ({ members }) => members.forEach(({ relay }) => relay.silence()),
    end: ({ members }) => members.forEach(({ relay }) => relay.restore()),
    cause: /did not answer|timeout expired/,
    skip: WITHOUT_FULL_MATRIX,
  },
};

for (const [outage, { begin, end, cause, skip }] of Object.entries(OUTAGES)) {
  test(`while the database ${outage}, workers run on and every gateway says why; then all resumes`, { skip }, async (t) => {
    const starts = new Starts(t);
    const group = await startGateways(t, { args: SHORT_LEASE });
    await starts.waitForExactly(await group.client.run(starts.pool('p', { count: 2 })));
    const [victim, survivor] = starts.all();

    await begin(group);
    for (const gateway of group.members) await until('the term to end', async () => !(await gateway.leads()));
    const shown = [];
    for (const gateway of group.members) {
      const status = await gateway.waitFor('/v1/status', ({ problem }) => /^the database is away/.test(problem) && cause.test(problem));
      assert.deepEqual([status.ready, status.leader, status.storage.writable], [false, false, false]);
      const readiness = await gateway.request('GET', '/readyz');
      assertRefused(readiness, 503, cause);
      const change = await gateway.request('DELETE', '/v1/pools/p');
      assertRefused(change, 503, /the database is away/);
      assert.match(change.headers.get('retry-after'), /^\d+$/);
      assert.equal(change.headers.get('offergate-in-doubt'), null);
      assert.equal((await gateway.request('GET', '/healthz')).status, 200);
      shown.push(status, readiness.body, change.body, gateway.child.log);
    }
    assert.ok(!JSON.stringify(shown).includes(group.database.role.password));
    assert.equal(starts.alive().length, 2);
    process.kill(victim.pid, 'SIGKILL');

    await end(group);
    for (const gateway of group.members) {
      await gateway.waitFor('/v1/status', ({ ready, storage }) => ready && storage.writable);
      await gateway.child.logged(/the database is back/);
    }
    await group.client.waitFor(`/v1/workers/${victim.id}`, ({ state }) => state === 'failed');
    const running = await group.client.waitForWorkers('p', 'running', 2);
    assert.ok(running.some(({ id }) => id === survivor.id));
    await starts.waitForExactly(running);
    assert.deepEqual(await storedPools(group.database), ['p']);
  });
}

test('while the database is away, reads answer from what was stored and say how old that is', async (t) => {
  const group = await startGateways(t, { args: LONG_LEASE });
  const [leader] = group.members;
  const workers = await leader.run(sleepers('kept'));
  const caught = leader.relay.silenceAt('unstored', 0);
  const answered = leader.request('POST', '/v1/pools', sleepers('unstored'));
  await caught;
  for (const { relay } of group.members.toReversed()) relay.reset();
  assert.equal((await answered).status, 503);

  for (const gateway of group.members) {
    const { stale, leader: leads, pools } = await gateway.waitFor('/v1/status', (status) => status.stale && /database is away/.test(status.problem));
    assert.deepEqual([stale.source, leads, pools], ['storage', false, 1]);
    const reply = await gateway.request('GET', '/v1/pools');
    assert.deepEqual([idsOf(reply.body.pools), reply.headers.get('offergate-stale')], [['kept'], 'storage']);
    assert.match(reply.headers.get('offergate-age'), /^\d+$/);
    assert.deepEqual(idsOf(await gateway.workers('kept', 'running')), idsOf(workers));
    const missing = await gateway.request('GET', '/v1/pools/unstored');
    assert.deepEqual([missing.status, missing.headers.get('offergate-stale')], [404, 'storage']);
    assertRefused(await gateway.request('GET', '/v1/pools', undefined, { 'cache-control': 'no-cache' }), 503, /the database is away/);
  }
  const client = clientFor(group.urls);
  assert.match(assertEnds(await client('why', 'kept'), 0, /cannot use its database, so what it says is \d+ seconds? old/), /1 of 1 ready/);

  // Now the first address has only its memory, and the second has a leader.
  group.members[1].relay.restore();
  await group.database.sql('UPDATE leadership SET until = 0');
  await (await group.leader(leader)).call('POST', '/v1/pools', sleepers('newer', { count: 0 }));
  assert.match(assertEnds(await client('get', 'pools'), 0, /^$/), /newer/);
});

test('a standby that has lost the database is not ready, but still passes changes to the leader', async (t) => {
  const starts = new Starts(t);
  const [leader, standby] = (await startGateways(t, { args: LONG_LEASE })).members;
  standby.relay.reset();
  await standby.child.logged(/the database is away/);
  assertRefused(await standby.request('GET', '/readyz'), 503, /the database is away/);
  assert.equal((await leader.request('GET', '/readyz')).status, 200);
  await starts.waitForExactly(await standby.run(starts.pool('p')));
});

// As after a failover to a replica that lags. The epoch is the same there, so it alone stops nothing.
test('a database that comes back without its last commits loses those, and no more', async (t) => {
  const starts = new Starts(t);
  const group = await startGateways(t, { args: LONG_LEASE });
  const { client } = group;
  const kept = await client.run(starts.pool('kept'));
  const failOver = await postgres.takeReplica();
  await client.run(starts.pool('forgotten'));
  await failOver();

  assertRefused(await client.request('PATCH', '/v1/pools/forgotten', { count: 2 }), 404, /no pool/);
  await (await group.leader()).stop();
  assert.deepEqual(idsOf((await client.get('/v1/pools')).pools), ['kept']);
  assert.deepEqual(idsOf(await client.workers('kept', 'running')), idsOf(kept));
});
