// From SQLite to PostgreSQL, by backup and restore.
import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { after, test } from 'node:test';
import { BINARY, ROOT, startGateway } from '../support/gateway.js';
import { startGroup } from '../support/group.js';
import { temporaryFile, temporaryFolder } from '../support/lifetime.js';
import { onEachMaster } from '../support/mesos.js';
import { idsOf, sleepers } from '../support/pools.js';
import { startPostgres } from '../support/postgres.js';
import { Starts } from '../support/processes.js';

const RELEASED = process.env.OFFERGATE_RELEASED_BIN;
const postgres = await startPostgres({ after });

const offergate = (...args) => execFileSync(BINARY, args, { stdio: 'pipe' });
const query = (file, sql) => JSON.parse(execFileSync('sqlite3', ['-json', file, sql], { encoding: 'utf8' }) || '[]');

/** The rows of each table of an SQLite file, but for the one that only tests the disk. @param {string} file */
function tablesOf(file) {
  const names = query(file, "SELECT name FROM sqlite_master WHERE type = 'table' AND name != 'probe'").map(({ name }) => name);
  const sorted = (rows) => rows.sort((a, b) => JSON.stringify(a).localeCompare(JSON.stringify(b)));
  return Object.fromEntries(names.map((name) => [name, sorted(query(file, `SELECT * FROM ${name}`))]));
}

/** `later` without the members that `earlier` lacks, since a newer release adds some. */
function narrowed(later, earlier) {
  if (!later || !earlier || typeof later !== 'object') return later;
  if (Array.isArray(later)) return later.map((item, index) => narrowed(item, earlier[index]));
  return Object.fromEntries(Object.keys(earlier).map((key) => [key, narrowed(later[key], earlier[key])]));
}

test('a database of format 1 comes back from PostgreSQL with the rows that it has in SQLite', async (t) => {
  // Even a reader leaves files beside the database.
  const original = temporaryFile(t, 'v1.db', readFileSync(join(ROOT, 'tests/data/store-v1.db')));
  const [database, dataDir] = [await postgres.createDatabase(), temporaryFolder(t)];
  const returned = join(temporaryFolder(t), 'returned.db');
  offergate('restore', original, '--database', database.url);
  offergate('backup', returned, '--database', database.url);
  offergate('restore', original, '--data-dir', dataDir);
  const tables = tablesOf(returned);
  assert.deepEqual(tables, tablesOf(join(dataDir, 'offergate.db')));

  // Both restores might lose the same thing. Since format 2, a pool's spec has a table of its own.
  tables.pools = tables.pools.map((pool) => ({ ...pool, spec: tables.specs.find((row) => row.pool === pool.serial).spec }));
  const written = tablesOf(original);
  assert.deepEqual(Object.keys(written).filter((name) => written[name].length === 0), []);
  assert.deepEqual(narrowed(tables, written), written);
});

/** What a move must not change. @param {import('../support/gateway.js').Gateway} gateway */
async function stateOf(gateway) {
  const get = (path) => gateway.call('GET', path);
  // A worker's message and time follow the master's latest word, which a new subscription asks for.
  const workers = (await gateway.workers('')).map(({ id, pool, state, agent_id, ports }) => ({ id, pool, state, agent_id, ports }));
  return { framework: (await get('/v1/status')).framework_id, pools: (await get('/v1/pools')).pools, workers };
}

for (const [writer, binary, skip] of [
  ['this release', BINARY, false],
  ['an earlier release', RELEASED && resolve(RELEASED), !RELEASED && 'set OFFERGATE_RELEASED_BIN to the offergate of an earlier release'],
]) {
  onEachMaster(`the workers of ${writer} run on after a move`, { skip }, async (t, cluster) => {
    const starts = new Starts(t);
    const old = await startGateway(t, { master: cluster.address, binary });
    await old.call('POST', '/v1/pools', starts.pool('web', { count: 2, ports: [{ name: 'http' }], env: { GREETING: "grüß 'dich'" } }));
    await old.call('POST', '/v1/pools', starts.pool('train', { gpus: 1 }));
    await old.call('POST', '/v1/pools', sleepers('done', { restart: 'never', command: { argv: ['true'] } }));
    await old.waitForWorkers('done', 'finished', 1);
    const running = await old.waitForWorkers('', 'running', 3);
    await starts.waitForExactly(running);
    await old.call('PUT', '/v1/agents/cpu-1/cordon');
    const before = await stateOf(old);
    const { events } = await old.call('GET', '/v1/events?after=0');
    await old.stop();

    const [database, backup] = [await postgres.createDatabase(), join(temporaryFolder(t), 'backup.db')];
    offergate('backup', backup, '--data-dir', old.dataDir);
    offergate('restore', backup, '--database', database.url);
    // No leader dies here, so none need lose its lease on a busy machine.
    const { client } = await startGroup(t, database, { master: cluster.address, args: ['--leader-lease', '1m'] });
    assert.deepEqual(narrowed(await stateOf(client), before), before);
    assert.deepEqual(narrowed((await client.events()).slice(0, events.length), events), events);

    await client.call('PATCH', '/v1/pools/web', { count: 3 });
    const all = await client.waitForWorkers('', 'running', 4);
    await starts.waitForExactly(all);
    assert.equal(starts.all().length, 4);
    assert.deepEqual(all.filter(({ id }) => !idsOf(running).includes(id)).map(({ hostname }) => hostname), ['gpu-1']);
    assert.equal((await client.get('/v1/agents/cpu-1')).cordoned, true);
    for (const pool of ['web', 'train']) await client.call('DELETE', `/v1/pools/${pool}`);
    await cluster.waitUntilEmpty();
  });
}
