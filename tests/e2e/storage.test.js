import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { copyFileSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { assertRefused, startChecked } from '../support/checked_gateway.js';
import { Child } from '../support/child.js';
import { BINARY } from '../support/gateway.js';
import { temporaryFolder } from '../support/lifetime.js';
import { onEachMaster } from '../support/mesos.js';
import { AGENTS, idsOf, sleepers } from '../support/pools.js';
import { Starts } from '../support/processes.js';
import { startTap } from '../support/tap.js';

/** Starts another process with the gateway's flags and `args`, which must exit with that cause. */
async function assertStartRefused(t, gateway, pattern, args = []) {
  const child = new Child(t, [BINARY, 'serve', '--listen', '127.0.0.1:0', ...gateway.args, ...args]);
  await child.logged(pattern, 30);
  assert.equal(await child.exited, 2);
}

onEachMaster('a second gateway on the same data folder is refused, and the first goes on', {}, async (t, cluster) => {
  const gateway = await startChecked(t, { master: cluster.address });
  await assertStartRefused(t, gateway, /another gateway is using the data folder/);
  await gateway.run(sleepers('p'));
  assert.equal(await gateway.metric('subscriptions_total'), 1);
});

onEachMaster('another user, principal or framework id is refused at start-up', {}, async (t, cluster) => {
  const gateway = await startChecked(t, { master: cluster.address });
  const workers = await gateway.run(sleepers('p'));
  await gateway.stop();
  await assertStartRefused(t, gateway, /mesos\.user: .*not 'somebody-else'/, ['--mesos-user', 'somebody-else']);
  await assertStartRefused(t, gateway, /mesos\.principal: .*not 'another'/, ['--mesos-principal', 'another']);
  await assertStartRefused(t, gateway, /mesos\.framework_id: .*belongs to/, ['--mesos-framework-id', 'another']);
  await assertStartRefused(t, gateway, /master: .*would start them again/, ['--master', 'local']);
  await gateway.start();
  assert.deepEqual(await gateway.workers('p'), workers);
});

test('a damaged or newer database stops start-up with the cause, and is left as it is', async (t) => {
  const gateway = await startChecked(t, { agents: AGENTS });
  await gateway.call('POST', '/v1/pools', sleepers('p', { count: 0 }));
  await gateway.stop();
  const file = join(gateway.dataDir, 'offergate.db');
  const sound = readFileSync(file);
  const USER_VERSION_AT = 60;
  const cases = [
    [Buffer.from('not a database\n'.repeat(100)), /is damaged .*restore a backup/],
    [sound.subarray(0, sound.length / 2), /is damaged/],
    [Buffer.from(sound).fill(0xff, 4096, 4 * 4096), /is damaged/],
    [Buffer.from(sound).fill(99, USER_VERSION_AT + 3, USER_VERSION_AT + 4), /schema version 99, newer than/],
  ];
  for (const [bytes, pattern] of cases) {
    writeFileSync(file, bytes);
    await assertStartRefused(t, gateway, pattern);
    assert.ok(readFileSync(file).equals(bytes), `changed after ${pattern}`);
  }
  writeFileSync(file, sound);
  await gateway.start();
  assert.equal((await gateway.get('/v1/pools/p')).count, 0);
});

onEachMaster(
  'a full disk gives 503 and sends nothing that is not stored, and the gateway resumes by itself',
  {},
  async (t, cluster) => {
    const starts = new Starts(t);
    const tap = await startTap(t, cluster.address);
    const gateway = await startChecked(t, { master: tap.address, args: ['--offers-idle-hold', '10m'] });
    const workers = await gateway.run(starts.pool('kept', { count: 2 }));
    await starts.waitForExactly(workers);
    // With offers at hand, the launch is decided in the very transaction that fails.
    await gateway.waitFor('/v1/offers', ({ totals }) => totals.agents_held === 2);
    const accepts = tap.count('ACCEPT');
    const limitFiles = (bytes) => execFileSync('prlimit', [`--pid=${gateway.child.process.pid}`, `--fsize=${bytes}:`]);

    limitFiles(0);
    const full = /cannot be stored.*check the disk/;
    assertRefused(await gateway.request('POST', '/v1/pools', starts.pool('refused')), 503, full);
    assertRefused(await gateway.request('DELETE', '/v1/pools/kept'), 503, full);
    assertRefused(await gateway.request('GET', '/readyz'), 503, full);
    assert.deepEqual(idsOf((await gateway.get('/v1/pools')).pools), ['kept']);
    assert.equal(await gateway.metric('store_writable'), 0);
    const [victim, survivor] = starts.all();
    process.kill(victim.pid, 'SIGKILL');
    await starts.waitForExactly([survivor]);
    assert.deepEqual([tap.count('ACCEPT'), tap.count('KILL')], [accepts, 0]);

    limitFiles('unlimited');
    await gateway.waitFor(`/v1/workers/${victim.id}`, ({ state }) => state === 'failed');
    const later = await gateway.run(starts.pool('later'));
    await starts.waitForExactly([...(await gateway.waitForWorkers('kept', 'running', 2)), ...later]);
    assert.deepEqual(
      starts
        .all()
        .map(({ pool }) => pool)
        .sort(),
      ['kept', 'kept', 'kept', 'later'],
    );
  },
);

onEachMaster(
  'after a backup of a running gateway is restored, later workers are orphans to adopt or kill',
  {},
  async (t, cluster) => {
    const starts = new Starts(t);
    const lost = await startChecked(t, { master: cluster.address });
    const known = await lost.run(starts.pool('p'));
    const copy = join(temporaryFolder(t), 'backup.db');
    execFileSync(BINARY, ['backup', copy, '--data-dir', lost.dataDir]);
    const [adopted, killed] = await lost.run(starts.pool('later', { count: 2 }));
    await lost.stop('SIGKILL');

    const dataDir = temporaryFolder(t);
    copyFileSync(copy, join(dataDir, 'offergate.db'));
    const gateway = await startChecked(t, { master: cluster.address, dataDir });
    const { orphans } = await gateway.waitFor('/v1/orphans', (page) => page.orphans.length === 2);
    assert.deepEqual(idsOf(orphans), idsOf([adopted, killed]));
    assert.equal((await gateway.get('/v1/orphans?limit=1')).next, orphans[0].id);
    await starts.waitForExactly([...known, adopted, killed]);

    assert.equal((await gateway.call('POST', `/v1/orphans/${adopted.id}/adopt`, { pool: 'p' })).pool, 'p');
    await gateway.call('DELETE', `/v1/orphans/${killed.id}`);
    await starts.waitForExactly([...known, adopted]);
    const { count, status } = await gateway.get('/v1/pools/p');
    assert.deepEqual(
      [count, status.running, (await gateway.get('/v1/status')).orphans, starts.all().length],
      [2, 2, 0, 3],
    );
    await gateway.call('DELETE', '/v1/pools/p');
    await cluster.waitUntilEmpty();
  },
);
