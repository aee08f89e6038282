// What one team uses up leaves the others their part.
import assert from 'node:assert/strict';
import test from 'node:test';
import { startLocalMaster } from '../support/gateway.js';
import { atEnd, until } from '../support/lifetime.js';
import { AGENTS, scripts, sleepers } from '../support/pools.js';
import { startWithTeams } from '../support/teams.js';

const times = (count, make) => Array.from({ length: count }, make);

test("a pool of 10,001 that comes and goes leaves another team's ended workers, logs and events", async (t) => {
  const { gateway, as } = await startWithTeams(t, {}, { agents: AGENTS });
  await as('fraud')('POST', '/v1/pools', scripts('once', 'echo done', { restart: 'never' }));
  const [{ id }] = await gateway.waitForWorkers('once', 'finished', 1);
  const paths = [`/v1/workers/${id}`, `/v1/workers/${id}/logs`, '/v1/events?pool=once'];
  const history = async () => {
    const [worker, logs, { events }] = await Promise.all(paths.map(async (path) => (await as('fraud')('GET', path)).body));
    return { state: worker.state, stdout: logs.stdout, events };
  };
  const before = await history();
  assert.deepEqual([before.stdout, before.events[0].type], ['done\n', 'pool.created']);

  await as('ads')('POST', '/v1/pools', sleepers('flood', { count: 10_001, cpus: 64 }));
  await as('ads')('DELETE', '/v1/pools/flood');
  await until('the oldest to be forgotten', async () => (await gateway.workers('flood')).length < 10_000);
  assert.equal((await gateway.get('/v1/events?pool=flood&after=0&limit=1')).truncated, true);
  assert.equal((await gateway.get('/v1/events?pool=once&after=0')).truncated, false);
  assert.deepEqual(await history(), before);
  await gateway.stop();
  await gateway.start();
  assert.deepEqual((await history()).events, before.events);
  assert.equal((await history()).state, 'finished');
});

test("one team's 20 log reads from an agent that hangs leave another its turn", async (t) => {
  const master = await startLocalMaster(t, { agents: [AGENTS[0]] });
  const { gateway, as } = await startWithTeams(t, {}, { master: master.address });
  const reads = {};
  for (const team of ['ads', 'fraud']) {
    await as(team)('POST', '/v1/pools', sleepers(team));
    const [{ id }] = await gateway.waitForWorkers(team, 'running', 1);
    reads[team] = async () => (await as(team)('GET', `/v1/workers/${id}/logs`)).status;
  }
  master.child.process.kill('SIGSTOP');
  atEnd(t, () => master.child.process.kill('SIGCONT'));
  let refused = 0;
  const flood = times(20, () => reads.ads().then((status) => (refused += Number(status === 503))));
  await until("the agent's slots to be taken", () => refused === 4);

  // Each team is sure of four, so the refusal of the fifth shows that they are under way.
  const own = times(5, reads.fraud);
  assert.equal(await Promise.race(own), 503);
  master.child.process.kill('SIGCONT');
  assert.deepEqual((await Promise.all(own)).sort(), [200, 200, 200, 200, 503]);
  await Promise.all(flood);
});

test("one team's plans and usage reports on 20 connections leave another its turn", async (t) => {
  const { as } = await startWithTeams(t, {}, { agents: AGENTS });
  for (const request of [['POST', '/v1/plan', sleepers('p', { count: 20_000 })], ['GET', '/v1/usage?by=pool']]) {
    let isOver = false;
    let answered = 0;
    const flood = times(20, async () => {
      for (; !isOver; ++answered) await as('ads')(...request);
    });
    await until('the first answers', () => answered >= 2);
    const statuses = [];
    for (const name of ['fraud', 'wall', 'ops']) statuses.push((await as(name)(...request)).status);
    isOver = true;
    await Promise.all(flood);
    assert.deepEqual(statuses, [200, 200, 200], request[1]);
  }
});
