import assert from 'node:assert/strict';
import { FLINK_2_2, JVM_SECONDS, WITHOUT_FULL_MATRIX } from '../support/flink.js';
import { onEachMaster } from '../support/mesos.js';
import { startTap } from '../support/tap.js';
import { agents, startCounting } from './counting.js';

const options = { agents: agents.slice(0, 1), skip: FLINK_2_2.skip || WITHOUT_FULL_MATRIX };

onEachMaster('a job runs on while it could not start again', options, async (t, cluster) => {
  const tap = await startTap(t, cluster.address);
  const job = await startCounting(t, { master: tap.address });
  const { gateway } = job;
  await job.create('one');
  const { jobmanager } = await job.counts('one');

  async function runsOn(reason) {
    const { status } = await gateway.waitFor(job.path, (one) => reason.test(one.status.waits_for_room), JVM_SECONDS);
    await job.commits('one');
    assert.deepEqual([status.jobmanager, (await gateway.get(job.path)).status.jobmanager], [jobmanager, jobmanager]);
  }

  await t.test('under a drain with no room elsewhere', async () => {
    assert.equal((await gateway.call('PUT', '/v1/agents/cpu-1/drain')).cannot_move, 2);
    await runsOn(/would wait/);
    assert.equal((await gateway.get('/v1/agents/cpu-1/drain')).cannot_move, 2);
    await gateway.call('DELETE', '/v1/agents/cpu-1/drain');
    await job.reaches('running', (status) => status.waits_for_room === '');
  });

  await t.test('under a change while the master is away, which the earlier spec withdraws', async () => {
    tap.cut();
    await gateway.waitFor('/v1/status', ({ master }) => !master.connected);
    await job.put('two');
    await runsOn(/master is away/);
    await job.put('one');
    tap.target = cluster.address;
    await gateway.waitFor('/v1/status', ({ master }) => master.connected);
    assert.equal((await job.counts('one')).jobmanager, jobmanager);
  });

  await t.test('under a change while its only agent is deactivated', async () => {
    await cluster.operateOnAgent('DEACTIVATE_AGENT', 'cpu-1');
    await gateway.waitFor('/v1/offers', (offers) => offers.agents[0].withdrawn);
    await job.put('three');
    await runsOn(/would wait/);
    await cluster.operateOnAgent('REACTIVATE_AGENT', 'cpu-1');
    await job.counts('three');
  });

  await job.assertEachNumberOnce();
});
