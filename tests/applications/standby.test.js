import assert from 'node:assert/strict';
import { FLINK_2_2, JVM_SECONDS, WITHOUT_FULL_MATRIX } from '../support/flink.js';
import { startGroup } from '../support/group.js';
import { temporaryFolder, until } from '../support/lifetime.js';
import { onEachMaster } from '../support/mesos.js';
import { startPostgres } from '../support/postgres.js';
import { agents, committed, Counting, countingJar } from './counting.js';
import { startReportRelay } from './report_relay.js';

onEachMaster('an upgrade finishes under the next leader', { agents, skip: FLINK_2_2.skip || WITHOUT_FULL_MATRIX }, async (t, cluster) => {
  const database = await (await startPostgres(t)).createDatabase();
  // JVMs that start can starve a leader of the default lease.
  const args = ['--flink-home', FLINK_2_2.home, '--leader-lease', '10s'];
  const group = await startGroup(t, database, { master: cluster.address, count: 0, args });
  // Each relay leads to one gateway only, so the JobManager must turn to another by itself.
  const relays = new Map();
  while (relays.size < 4) {
    const relay = await startReportRelay(t);
    const member = await group.add({ args: ['--advertise-url', relay.url] });
    relay.target = member.url;
    relays.set(member, relay);
  }
  const job = new Counting(group.client, await countingJar(FLINK_2_2.home), temporaryFolder(t));
  await job.create();
  await job.counts('one');

  /** Upgrades to `label`, while `setTrap` has the leader killed for good. Gives the status afterwards. */
  async function upgradeAcrossKill(label, setTrap) {
    const leader = await group.leader();
    setTrap(relays.get(leader), () => leader.stop('SIGKILL'));
    await job.put(label);
    await until('the trap to kill the leader', () => leader.child.ended, JVM_SECONDS);
    const status = await job.reaches('running');
    assert.equal(status.rolled_back, false, status.message);
    await job.counts(label);
    assert.deepEqual([status.savepoints.at(-1).cause, status.savepoints.at(-1).path], ['upgrade', status.restored_from]);
    return status;
  }

  await t.test('the leader dies before it hears of the savepoint', async () => {
    const status = await upgradeAcrossKill('two', (relay, kill) => relay.at('before', (report) => report.savepoint, kill));
    assert.deepEqual([status.version, status.run], [2, 2]);
  });

  await t.test("the leader dies while an agent fetches the new JobManager's files from it", async () => {
    // Agents have this leader's files in their caches, but not those of the next.
    await (await group.leader()).stop();
    const status = await upgradeAcrossKill('three', (relay, kill) => relay.atDownload(kill));
    assert.equal(status.version, 3);
  });

  await job.assertEachNumberOnce();
  assert.deepEqual([...new Set(committed(job.folder).map(({ label }) => label))], ['one', 'two', 'three']);
});
