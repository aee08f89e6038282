// Room that other frameworks want, or that is theirs.
import assert from 'node:assert/strict';
import test from 'node:test';
import { startChecked } from '../support/checked_gateway.js';
import { runCure, startContest } from '../support/greedy.js';
import { until } from '../support/lifetime.js';
import { onEachMaster, startMesos, WITHOUT_MESOS } from '../support/mesos.js';
import { AGENTS, sleepers } from '../support/pools.js';

test('Mesos: the smaller user keeps its room through an upgrade and a killed JobManager', { skip: WITHOUT_MESOS }, async (t) => {
  const contest = await startContest(t, { cpus: 4, masterFlags: { allocation_interval: '2secs' } });
  await contest.waitUntilIdle();
  await contest.upgrade();
  assert.ok(await contest.keepsRoom());
  await contest.waitUntilIdle();
  // No gateway can beat a round that falls between the JobManager's end and its REVIVE, so one has just passed.
  const offers = () => contest.rival.events.filter((event) => event.offers).length;
  const before = offers();
  await until('a round of offers', () => offers() > before);
  await contest.killJobManager();
  assert.ok(await contest.keepsRoom());
});

test('Mesos: the larger user is told who has its room, and the command that it is given keeps the room', { skip: WITHOUT_MESOS }, async (t) => {
  const contest = await startContest(t, { cpus: 2, masterFlags: { weights: 'greedy=1000' } });
  await contest.waitUntilIdle();
  await contest.upgrade();
  assert.equal(await contest.keepsRoom(), false);
  const reasons = await until('the reason', async () => {
    const all = await contest.reasons();
    return /^its room on localhost has gone to another framework/.test(all[0].message) && all;
  });
  await runCure(reasons);
  await contest.giveBack();
  await contest.waitUntilIdle();
  await contest.upgrade();
  assert.ok(await contest.keepsRoom());
  await contest.waitUntilIdle();
  await contest.killJobManager();
  assert.ok(await contest.keepsRoom());
});

test("Mesos: an operator's reservation is used, and a labelled one is left alone", { skip: WITHOUT_MESOS }, async (t) => {
  const cluster = await startMesos(t, [AGENTS[0]]);
  const [{ agent_info }] = (await cluster.operate('GET_AGENTS')).agents;
  const reserve = (value, fields) => {
    const resources = [{ name: 'cpus', type: 'SCALAR', scalar: { value }, reservations: [{ type: 'DYNAMIC', role: 'flink', ...fields }] }];
    return cluster.operate('RESERVE_RESOURCES', { agent_id: agent_info.id, resources });
  };
  await reserve(2, { principal: 'marathon', labels: { labels: [{ key: 'marathon_task_id', value: 'db.1' }] } });
  await reserve(1, { principal: 'operator' });
  const gateway = await startChecked(t, { master: cluster.address, args: ['--role', 'flink'] });
  await gateway.call('POST', '/v1/pools', sleepers('p', { cpus: 1, count: 3 }));
  await gateway.waitFor('/v1/pools/p', ({ status }) => status.running === 2 && status.reasons[0]?.reason === 'cpus');
  const [{ allocated_resources }] = (await cluster.operate('GET_AGENTS')).agents;
  const owners = allocated_resources.filter(({ name }) => name === 'cpus').map(({ reservations }) => reservations?.[0]?.principal ?? 'nobody');
  assert.deepEqual(owners.sort(), ['nobody', 'operator']);
});

onEachMaster('an agent that is marked gone leaves the view, with or without a worker', {}, async (t, cluster) => {
  const gateway = await startChecked(t, { master: cluster.address });
  await gateway.run(sleepers('p', { gpus: 1 }));
  const lists = (hostnames) => gateway.waitFor('/v1/offers', ({ agents }) => `${agents.map(({ hostname }) => hostname).sort()}` === hostnames);
  await lists('cpu-1,gpu-1');
  await cluster.operateOnAgent('MARK_AGENT_GONE', 'cpu-1');
  await lists('gpu-1');
  await cluster.operateOnAgent('MARK_AGENT_GONE', 'gpu-1');
  assert.equal((await lists('')).totals.agents, 0);
  await gateway.waitForWorkers('p', 'pending', 1);
});
