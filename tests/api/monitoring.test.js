import assert from 'node:assert/strict';
import { spawnSync } from 'node:child_process';
import { test } from 'node:test';
import { startChecked } from '../support/checked_gateway.js';
import { AGENTS, scripts, sleepers } from '../support/pools.js';

async function assertPromtoolPasses(gateway) {
  const input = await gateway.get('/metrics');
  const { status, stdout, stderr, error } = spawnSync('promtool', ['check', 'metrics'], { input, encoding: 'utf8' });
  assert.equal(status, 0, error?.message ?? stdout + stderr);
}

test("events tell a worker's life in order, and resume from any point, also after a restart", async (t) => {
  const gateway = await startChecked(t, { agents: AGENTS });
  const [worker] = await gateway.run(sleepers('p'));
  await gateway.call('DELETE', '/v1/pools/p');
  await gateway.waitForWorkers('p', 'stopped', 1);
  const all = await gateway.events();
  assert.deepEqual(
    all.map((event) => event.id),
    all.map((_, index) => index + 1),
  );
  const life = all.filter((event) => event.pool === 'p' && event.type !== 'worker.pending');
  const steps = [
    'pool.created',
    'worker.launching',
    'worker.running',
    'pool.deleted',
    'worker.stopping',
    'worker.stopped',
  ];
  assert.deepEqual(
    life.map((event) => event.type),
    steps,
  );
  assert.equal(life.at(-1).worker, worker.id);

  assert.deepEqual(await gateway.get('/v1/events?after=1&limit=2'), {
    events: all.slice(1, 3),
    last: 3,
    next: 3,
    truncated: false,
  });
  assert.deepEqual((await gateway.get('/v1/events?limit=2')).events, all.slice(-2));
  assert.deepEqual(await gateway.get(`/v1/events?after=${all.length}`), {
    events: [],
    last: all.length,
    truncated: false,
  });
  await gateway.stop('SIGKILL');
  await gateway.start();
  assert.deepEqual((await gateway.events()).slice(0, all.length), all);
  const [next] = (await gateway.get(`/v1/events?after=${all.length}`)).events;
  assert.deepEqual([next.id, next.type], [all.length + 1, 'master.subscribed']);
});

test('events are filtered by pool and worker, and workers by agent', async (t) => {
  const gateway = await startChecked(t, { agents: AGENTS });
  const [first] = await gateway.run(sleepers('a'));
  const [second] = await gateway.run(sleepers('b', { gpus: 1 }));
  const all = await gateway.events();
  const ofPool = all.filter((event) => event.pool === 'a');
  assert.deepEqual((await gateway.get('/v1/events?pool=a&limit=2')).events, ofPool.slice(-2));
  assert.deepEqual((await gateway.get(`/v1/events?pool=a&after=${ofPool[0].id}`)).events, ofPool.slice(1));
  const ofWorker = await gateway.get(`/v1/events?worker=${second.id}&after=0`);
  assert.deepEqual([ofWorker.events, ofWorker.truncated], [all.filter((event) => event.worker === second.id), false]);
  assert.deepEqual((await gateway.get(`/v1/workers?agent_id=${first.agent_id}`)).workers, [first]);
});

test('a reader that fell behind the kept events is told so', async (t) => {
  const gateway = await startChecked(t, { agents: AGENTS });
  await gateway.call('POST', '/v1/pools', sleepers('p', { count: 10_001, cpus: 64 }));
  await gateway.call('DELETE', '/v1/pools/p');
  const { events, truncated } = await gateway.get('/v1/events?after=1&limit=1');
  assert.ok(truncated && events[0].id > 2);
  assert.equal((await gateway.get(`/v1/events?after=${events[0].id - 1}&limit=1`)).truncated, false);
});

test('the metrics pass promtool, count what happened, and keep an awkward label whole', async (t) => {
  const model = String.raw`Tesla "T4" \n ü} 9`;
  const gateway = await startChecked(t, { agents: [AGENTS[0], { ...AGENTS[1], attributes: `gpu_model:${model}` }] });
  await assertPromtoolPasses(gateway);
  await gateway.run(sleepers('train', { count: 2, gpus: 1, cpus: 2 }));
  await gateway.call('POST', '/v1/pools', scripts('broken', 'exit 1', { restart: 'never' }));
  await gateway.call('POST', '/v1/pools', sleepers('big', { gpus: 8 }));
  await gateway.waitForWorkers('broken', 'failed', 1);
  const { totals } = await gateway.waitFor('/v1/offers', ({ agents }) =>
    agents.some((row) => row.last_offer?.fate === 'too_small'),
  );
  await assertPromtoolPasses(gateway);

  const [shown] = Object.keys(totals.gpus_by_model);
  assert.match(shown, /"T4" ?\\n ?ü\}/);
  const expected = {
    [`gpus{model=${JSON.stringify(shown)}}`]: 4,
    [`gpus_free{model=${JSON.stringify(shown)}}`]: 2,
    'workers{state="running"}': 2,
    'workers{state="pending"}': 1,
    'workers_ended_total{state="failed"}': 1,
    ...{
      gpus_used: 2,
      gpus_stranded: 2,
      pools: 3,
      agents: 2,
      launches_total: 3,
      master_connected: 1,
      store_writable: 1,
    },
  };
  for (const [series, value] of Object.entries(expected)) assert.equal(await gateway.metric(series), value, series);
  assert.ok((await gateway.metric('offers_declined_total{reason="too_small"}')) >= 1);
  assert.ok((await gateway.metric('launch_latency_seconds_count')) >= 2);
});

for (const format of ['json', 'text']) {
  test(`in a ${format} log, a user's text cannot begin a line`, async (t) => {
    const gateway = await startChecked(t, { agents: AGENTS, args: ['--log-format', format, '--log-level', 'debug'] });
    // A program that is not found is named in the worker's message.
    const argv = ['missing "{}" %s\nforged\r\u001b[31m'];
    await gateway.call('POST', '/v1/pools', sleepers('p', { command: { argv }, restart: 'never' }));
    await gateway.child.logged(/worker\.failed .*forged/);
    await gateway.stop();
    await gateway.child.logged(/stopping.*\n/);
    const lines = gateway.child.log.trimEnd().split('\n');
    assert.ok(!gateway.child.log.includes('\u001b') && !gateway.child.log.includes('\r'));
    if (format === 'text') return lines.forEach((line) => assert.match(line, /^\d{4}-\d\d-\d\d /));
    const records = lines.map((line) => JSON.parse(line));
    assert.ok(records.every(({ time, level, message }) => Date.parse(time) > 0 && level && message));
    assert.match(records.find(({ message }) => message.startsWith('worker.failed')).level, /^warn/);
  });
}
