import assert from 'node:assert/strict';
import { resolve } from 'node:path';
import test from 'node:test';
import { CheckedGateway } from '../support/checked_gateway.js';
import { FLINK_2_2 } from '../support/flink.js';
import { startGateway } from '../support/gateway.js';
import { temporaryFolder } from '../support/lifetime.js';
import { startBuiltIn } from '../support/mesos.js';
import { flinkFlags } from '../support/quick_java.js';
import { agentsWith, gatewayFlags, LedgerApplication, ledgerJar } from './ledger_application.js';

const RELEASED = process.env.OFFERGATE_RELEASED_BIN;
const skip = FLINK_2_2.skip || (!RELEASED && 'set OFFERGATE_RELEASED_BIN to the offergate of an earlier release, with its jar beside it');

test("an earlier release's database, folders and running JobManagers go on", { skip }, async (t) => {
  const cluster = await startBuiltIn(t, agentsWith(0, 1, 2));
  const earlier = await startGateway(t, { binary: resolve(RELEASED), master: cluster.address, args: flinkFlags(FLINK_2_2.home) });
  const jar = await ledgerJar();
  const jobs = ['suspended', 'upgraded', 'crashed'].map((id) => new LedgerApplication(earlier, { id, jar, folder: temporaryFolder(t), sandboxes: cluster.folder }));
  const [suspended, upgraded, crashed] = jobs;
  for (const job of jobs) await job.create();
  const before = await Promise.all(jobs.map((job) => job.commits(({ stable }) => stable)));
  const savepoint = await suspended.suspendAndAudit();

  await earlier.stop();
  const gateway = new CheckedGateway(t, { master: cluster.address, dataDir: earlier.dataDir, args: gatewayFlags(FLINK_2_2.home) });
  gateway.url = earlier.url;
  await gateway.start();
  for (const job of jobs) job.gateway = gateway;

  await t.test('its JobManagers run on undisturbed', async () => {
    for (const job of [upgraded, crashed]) {
      const { jobmanager, health } = await job.commits();
      assert.deepEqual([jobmanager, health, job.ledger.attempts()], [before[jobs.indexOf(job)].jobmanager, 'ok', 1]);
    }
  });

  await t.test('one of them stops with a savepoint for an upgrade', async () => {
    await upgraded.apply({ label: 'two' });
    const status = await upgraded.commits(({ version }) => version === 2);
    assert.equal(status.restored_from, status.savepoints.at(-1).path);
    await upgraded.suspendAndAudit();
  });

  await t.test('the successor of another begins from its last checkpoint, not from a savepoint that Flink has abandoned', async () => {
    await crashed.takeLastSavepoint();
    await crashed.trip();
    await crashed.kill('jobmanager');
    await crashed.until('the next run', () => crashed.ledger.starts() === 2);
    crashed.ledger.clear('hold');
    assert.match((await crashed.commits()).restored_from, /\/run-1\/checkpoints\//);
    await crashed.suspendAndAudit();
  });

  await t.test('a suspended job goes on from its savepoint', async () => {
    await suspended.patch({ suspended: false });
    assert.equal((await suspended.commits()).restored_from, savepoint);
    await suspended.suspendAndAudit();
  });
});
