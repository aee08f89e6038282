import assert from 'node:assert/strict';
import { userInfo } from 'node:os';
import { assertRefused, startChecked } from '../support/checked_gateway.js';
import { BINARY } from '../support/gateway.js';
import { onEachMaster } from '../support/mesos.js';
import { idsOf, sleepers } from '../support/pools.js';
import { Starts } from '../support/processes.js';
import { mountSmallDisk, WITHOUT_SMALL_DISK } from '../support/small_disk.js';

const NO_ROOM = /cannot be stored: database or disk is full; check the disk/;

/** The database's files may have room left inside. Gives the ids of the pools that still went in. */
async function createUntilRefused(gateway, prefix) {
  const acknowledged = [];
  for (;;) {
    const pool = sleepers(`${prefix}-${acknowledged.length}`, { count: 0 });
    const reply = await gateway.request('POST', '/v1/pools', pool);
    if (reply.status !== 201) {
      assertRefused(reply, 503, NO_ROOM);
      return acknowledged;
    }
    acknowledged.push(pool.id);
  }
}

onEachMaster('a disk that is really full', { skip: WITHOUT_SMALL_DISK }, async (t, cluster) => {
  const starts = new Starts(t);
  const disk = await mountSmallDisk(t);
  // In the disk's namespace, the gateway takes itself for root.
  const args = ['--mesos-user', userInfo().username];
  const gateway = await startChecked(t, { master: cluster.address, binary: disk.wrap(BINARY), dataDir: disk.folder, args });
  const poolIds = async () => idsOf((await gateway.get('/v1/pools')).pools);
  const [survivor, victim] = await gateway.run(starts.pool('kept', { count: 2 }));
  await starts.waitForExactly([survivor, victim]);
  await gateway.call('POST', '/v1/pools', starts.pool('waiting', { cpus: 64 }));
  disk.fill();
  const acknowledged = ['kept', 'waiting', ...(await createUntilRefused(gateway, 'early'))].sort();

  await t.test('refuses changes with the cause, and leaves the workers running', async () => {
    assertRefused(await gateway.request('PATCH', '/v1/pools/kept', { count: 0 }), 503, NO_ROOM);
    assertRefused(await gateway.request('DELETE', `/v1/workers/${survivor.id}`), 503, NO_ROOM);
    assertRefused(await gateway.request('PUT', '/v1/agents/cpu-1/cordon'), 503, NO_ROOM);
    assert.deepEqual(await poolIds(), acknowledged);
    assert.deepEqual(idsOf(await gateway.workers('kept', 'running')), idsOf([survivor, victim]));
    assert.deepEqual(idsOf(starts.alive()), idsOf([survivor, victim]));
  });

  await t.test('is named as the fault, in place of the master', async () => {
    assertRefused(await gateway.request('GET', '/readyz'), 503, NO_ROOM);
    const { ready, storage } = await gateway.get('/v1/status');
    assert.deepEqual([ready, storage.writable], [false, false]);
    assert.match(storage.problem, NO_ROOM);
    assert.equal((await gateway.get('/v1/pools/waiting')).status.reasons[0].reason, 'storage');
  });

  await t.test('lets a killed gateway start again, with all that it acknowledged', async () => {
    await gateway.stop('SIGKILL');
    await gateway.start({ ready: false });
    disk.fill();
    const more = await createUntilRefused(gateway, 'late');
    assert.deepEqual(await poolIds(), [...acknowledged, ...more].sort());
  });

  await t.test('ends by itself once there is room, and what happened meanwhile is made up for', async () => {
    process.kill(starts.all().find(({ id }) => id === victim.id).pid, 'SIGKILL');
    await starts.waitForExactly([survivor]);
    disk.makeRoom();
    await gateway.waitFor('/v1/status', ({ ready, storage }) => ready && storage.writable);
    assert.deepEqual(idsOf(await gateway.waitForWorkers('kept', 'failed', 1)), [victim.id]);
    const later = await gateway.run(starts.pool('later'));
    await starts.waitForExactly([...(await gateway.waitForWorkers('kept', 'running', 2)), ...later]);
    assert.equal(starts.all().length, 4);
    assert.deepEqual((await gateway.get('/v1/offers')).cordons, []);
  });

  // A clean stop removes SQLite's side files, and a start has to make them again.
  await t.test('is named when it prevents a start, and does no harm', async () => {
    const before = await poolIds();
    await gateway.stop();
    disk.fill();
    await assert.rejects(gateway.start(), /cannot open .*check that its disk has room/);
    disk.makeRoom();
    await gateway.start();
    assert.deepEqual(await poolIds(), before);
  });
});
