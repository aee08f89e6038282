// What PostgreSQL's operators do to a database.
import assert from 'node:assert/strict';
import { describe, test } from 'node:test';
import { setTimeout as pause } from 'node:timers/promises';
import { run } from '../cli/client.js';
import { assertRefused, startChecked } from '../support/checked_gateway.js';
import { BINARY, startLocalMaster } from '../support/gateway.js';
import { startGroup } from '../support/group.js';
import { temporaryFolder, until } from '../support/lifetime.js';
import { AGENTS, idsOf, sleepers } from '../support/pools.js';
import { startPgBouncer, startPostgres, WITHOUT_PGBOUNCER } from '../support/postgres.js';
import { Starts } from '../support/processes.js';
import { assertOneLine, epochOf, LONG_LEASE, postgres, startGateways, storedPools } from './setup.js';

const startOn = (t, url, args = LONG_LEASE) => startChecked(t, { agents: AGENTS, args: ['--database', url, ...args] });

/** From now on, a commit of a pool fails unless the server is about to flush it. */
const demandFlush = (database) =>
  database.sql(`
    CREATE FUNCTION flushed() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
      IF current_setting('synchronous_commit') = 'off' THEN RAISE 'not flushed'; END IF; RETURN NULL; END $$;
    CREATE CONSTRAINT TRIGGER flushed AFTER INSERT ON pools INITIALLY DEFERRED FOR EACH ROW EXECUTE FUNCTION flushed()`);

describe('PostgreSQL', { concurrency: 3 }, () => {
  test('stalls for 7 s, and the holder of a longer lease leads on', async (t) => {
    const starts = new Starts(t);
    const group = await startGateways(t, { count: 1, master: 'local', args: ['--leader-lease', '60s'] });
    const [leader] = group.members;
    const kept = await leader.run(starts.pool('kept'));
    leader.relay.silence();
    const answered = leader.request('POST', '/v1/pools', sleepers('late', { count: 0 }));
    await pause(7000);
    leader.relay.restore();
    assert.equal((await answered).status, 201);
    await starts.waitForExactly([...kept, ...(await leader.run(starts.pool('later')))]);
    assert.equal(await epochOf(group.database), 1);
    assert.doesNotMatch(leader.child.log, /database is away/);
  });

  test("keeps a gateway's old session, which it does not take for another gateway", async (t) => {
    const starts = new Starts(t);
    const group = await startGateways(t, { count: 1, master: 'local', args: LONG_LEASE });
    const [leader] = group.members;
    const kept = await leader.run(starts.pool('kept'));
    const pid = Number(await group.database.sql("SELECT pid FROM pg_locks WHERE locktype = 'advisory' AND database = (SELECT oid FROM pg_database WHERE datname = current_database())"));
    assert.ok(pid > 0);
    process.kill(pid, 'SIGSTOP');
    try {
      leader.relay.reset();
      leader.relay.restore();
      await leader.child.logged(/the database is away/);
      await leader.waitFor('/v1/status', ({ problem }) => /still has this gateway's last session/.test(problem));
    } finally {
      process.kill(pid, 'SIGCONT');
    }
    await starts.waitForExactly([...kept, ...(await group.client.run(starts.pool('later')))]);
  });

  test('switches over and leaves the old primary read-only, and the gateways find the new one', async (t) => {
    const starts = new Starts(t);
    const old = await startPostgres(t, { fsync: 'off' });
    const { server, takeOver } = old.successor();
    const database = await old.createDatabase();
    const url = database.urlAt([old, server].map(({ folder, port }) => `${encodeURIComponent(folder)}:${port}`).join(','));
    const { address } = await startLocalMaster(t, { agents: AGENTS });
    const group = await startGroup(t, { url }, { master: address, direct: true, args: LONG_LEASE });
    const kept = await group.client.run(starts.pool('kept'));
    await old.reloadWith('default_transaction_read_only', 'on');
    await takeOver();

    await starts.waitForExactly([...kept, ...(await group.client.run(starts.pool('later')))]);
    assert.deepEqual(await storedPools({ sql: (text) => server.sql(text, database.name) }), ['kept', 'later']);
    for (const gateway of group.members) await gateway.waitFor('/readyz', ({ status }) => status === 'ready');
  });

  test('publishes all tables, and each can still be changed', async (t) => {
    const database = await postgres.createDatabase();
    await database.sql('CREATE PUBLICATION everything FOR ALL TABLES');
    const gateway = await startOn(t, database.url);
    await gateway.run(sleepers('p'));
    await gateway.call('DELETE', '/v1/pools/p');
    await until('a stint', async () => (await database.sql('SELECT count(*) FROM stints')) === '1');
    // The server looks for a replica identity before it looks for rows.
    const deletions = await database.sql("SELECT format('DELETE FROM %I WHERE false;', tablename) FROM pg_publication_tables");
    assert.match(deletions, /stints/);
    await database.sql(deletions);
    assert.equal(await epochOf(database), 1);
  });

  for (const [kind, tables] of [['every write', 'pools events probe'], ['all but the probe', 'pools events']]) {
    test(`is full and refuses ${kind}, and the leader stays and names the cause`, async (t) => {
      const starts = new Starts(t);
      const group = await startGateways(t, { args: LONG_LEASE });
      const [leader, standby] = group.members;
      const kept = await leader.run(starts.pool('kept'));
      await group.database.sql(`
        CREATE SEQUENCE refusals; GRANT ALL ON refusals TO PUBLIC;
        CREATE FUNCTION no_room() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN PERFORM nextval('refusals');
          RAISE disk_full USING MESSAGE = 'could not extend file: No space left on device'; END $$;
        ${tables.split(' ').map((table) => `CREATE TRIGGER no_room BEFORE INSERT ON ${table} EXECUTE FUNCTION no_room();`).join('')}`);
      assertRefused(await standby.request('DELETE', '/v1/pools/kept'), 503, /No space left/);

      while (Number(await group.database.sql('SELECT last_value FROM refusals')) < 3) {
        for (const gateway of group.members) assertRefused(await gateway.request('GET', '/readyz'), 503, /No space left/);
        const reply = await standby.request('GET', '/v1/pools');
        assert.deepEqual([idsOf(reply.body.pools), reply.headers.get('offergate-stale')], [['kept'], 'storage']);
        await pause(100);
      }
      await group.database.sql('DROP FUNCTION no_room CASCADE');
      await starts.waitForExactly([...kept, ...(await group.client.run(starts.pool('later')))]);
      assert.equal(await epochOf(group.database), 1);
    });
  }

  test('stops flushing commits, and those of the gateway are still flushed', async (t) => {
    const server = await startPostgres(t, { fsync: 'off' });
    const database = await server.createDatabase();
    const gateway = await startOn(t, database.url);
    await demandFlush(database);
    await server.reloadWith('synchronous_commit', 'off');
    await gateway.call('POST', '/v1/pools', sleepers('p', { count: 0 }));
  });

  test("is behind PgBouncer, whose transaction mode is refused and whose session mode is durable", { skip: WITHOUT_PGBOUNCER }, async (t) => {
    const database = await postgres.createDatabase();
    await database.sql(`ALTER DATABASE ${database.name} SET synchronous_commit = off`);
    const pooled = await startPgBouncer(t, database, 'transaction');
    const argv = [BINARY, 'serve', '--listen', '127.0.0.1:0', '--master', 'local', '--data-dir', temporaryFolder(t), '--database', pooled];
    assertOneLine(await run(argv, {}), /a pooler in transaction mode/);

    const gateway = await startOn(t, await startPgBouncer(t, database, 'session'));
    await demandFlush(database);
    await gateway.run(sleepers('p'));
  });

  test("has a role with '@' in its name, which the URL gives as a parameter", async (t) => {
    await postgres.sql(`CREATE ROLE "me@corp" LOGIN PASSWORD 'hush'; CREATE DATABASE corp OWNER "me@corp"`);
    await startOn(t, `postgresql:///corp?host=${postgres.folder}&port=${postgres.port}&password=hush&user=me@corp`);
    assert.equal(await postgres.sql("SELECT DISTINCT usename FROM pg_stat_activity WHERE datname = 'corp' AND application_name = 'offergate'"), 'me@corp');
  });
});
