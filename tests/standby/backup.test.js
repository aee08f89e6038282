import assert from 'node:assert/strict';
import { existsSync, readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { offergate } from '../cli/command.js';
import { startChecked } from '../support/checked_gateway.js';
import { startLocalMaster } from '../support/gateway.js';
import { temporaryFile, temporaryFolder } from '../support/lifetime.js';
import { AGENTS, emptyFlinkPool, sleepers } from '../support/pools.js';
import { Starts } from '../support/processes.js';
import { assertOneLine, LONG_LEASE, postgres, storedPools } from './setup.js';

/** An empty store of each kind: the flags that name it, and a gateway's options for it. */
const STORES = {
  SQLite(t) {
    const dataDir = temporaryFolder(t);
    return { flags: ['--data-dir', dataDir], options: { dataDir } };
  },
  async PostgreSQL() {
    const database = await postgres.createDatabase();
    return { database, flags: ['--database', database.url], options: { args: ['--database', database.url, ...LONG_LEASE] } };
  },
};

function succeed(...args) {
  const { status, stderr } = offergate(args);
  assert.equal(status, 0, stderr);
}

function backUp(t, store) {
  const file = join(temporaryFolder(t), 'backup.db');
  succeed('backup', file, ...store.flags);
  return file;
}

test('a backup of a running gateway moves between and within both kinds of database, and the workers run on', async (t) => {
  const starts = new Starts(t);
  const { address: master } = await startLocalMaster(t, { agents: AGENTS });
  let store = STORES.SQLite(t);
  let gateway = await startChecked(t, { master, ...store.options });
  const workers = await gateway.run(starts.pool('p', { count: 2, gpus: 1, env: { ODD: `'"\\{},é😀?` } }));
  await gateway.call('POST', '/v1/pools', emptyFlinkPool('flink', {}, { home: '/opt/flink', file_conf: { key: 'value' } }));
  await gateway.call('PUT', '/v1/agents/cpu-1/cordon');
  const usage = `/v1/usage?by=pool&until=${new Date().toISOString()}`;
  const stateOf = async (of) => ({
    framework: (await of.get('/v1/status')).framework_id,
    pools: (await of.get('/v1/pools')).pools,
    workers: await of.workers(''),
    events: await of.events('pool.'),
    usage: (await of.get(usage)).usage,
  });

  for (const [step, kind] of ['PostgreSQL', 'PostgreSQL', 'SQLite', 'SQLite'].entries()) {
    workers.push(...(await gateway.run(starts.pool(`step-${step}`))));
    const state = await stateOf(gateway);
    const file = backUp(t, store);
    assert.equal(statSync(file).mode & 0o077, 0, 'a backup holds secrets');
    await gateway.stop();
    store = await STORES[kind](t);
    succeed('restore', file, ...store.flags);
    gateway = await startChecked(t, { master, ...store.options });
    assert.deepEqual(await stateOf(gateway), state);
  }
  assert.deepEqual(workers.slice(2).map(({ hostname }) => hostname), Array(4).fill('gpu-1'), 'the cordon holds');
  await starts.waitForExactly(workers);
  assert.equal(starts.all().length, workers.length);
});

for (const kind of Object.keys(STORES)) {
  test(`${kind}: restore refuses a database in use or not empty, and changes nothing`, async (t) => {
    const [source, target] = [await STORES[kind](t), await STORES[kind](t)];
    const [from, to] = [await startChecked(t, source.options), await startChecked(t, target.options)];
    await from.call('POST', '/v1/pools', sleepers('theirs', { count: 0 }));
    await to.call('POST', '/v1/pools', sleepers('ours', { count: 0 }));
    const file = backUp(t, source);
    assertOneLine(offergate(['backup', file, ...target.flags]), /exists; name a new file/);

    assertOneLine(offergate(['restore', file, ...target.flags]), /is using|in use/);
    await to.stop();
    assertOneLine(offergate(['restore', file, ...target.flags]), /is not empty, and a restore replaces nothing/);
    await to.start();
    assert.deepEqual((await to.get('/v1/pools')).pools.map(({ id }) => id), ['ours']);
  });
}

test('a damaged backup is refused, and the database still takes a good one', async (t) => {
  const [source, target] = [STORES.SQLite(t), await STORES.PostgreSQL()];
  await (await startChecked(t, source.options)).call('POST', '/v1/pools', sleepers('p', { count: 0 }));
  const file = backUp(t, source);
  const whole = readFileSync(file);
  for (const content of [whole.subarray(0, whole.length / 2), 'PGDMP is what pg_dump writes', '']) {
    assertOneLine(offergate(['restore', temporaryFile(t, 'damaged.db', content), ...target.flags]), /damaged\.db cannot be restored/);
  }
  succeed('restore', file, ...target.flags);
  assert.deepEqual(await storedPools(target.database), ['p']);
});

test('a backup of a database that no gateway has used is refused, and leaves no file', async (t) => {
  const file = join(temporaryFolder(t), 'backup.db');
  assertOneLine(offergate(['backup', file, ...(await STORES.PostgreSQL()).flags]), /no gateway has used it/);
  assert.ok(!existsSync(file));
});
