import assert from 'node:assert/strict';
import { test } from 'node:test';
import { setTimeout as pause } from 'node:timers/promises';
import { startChecked } from '../support/checked_gateway.js';
import { until } from '../support/lifetime.js';
import { onEachMaster } from '../support/mesos.js';
import { AGENTS, idsOf } from '../support/pools.js';
import { processesUnder, Starts } from '../support/processes.js';
import { randomFrom } from '../support/random.js';
import { startTap } from '../support/tap.js';

const KILLS = 50;
// A slow machine would otherwise get more workers than the agents hold.
const MOST_IN_STREAM = 50;
const SEED = Number(process.env.CRASH_SEED ?? 1);
const SMALL = { cpus: 0.02 };

/** A lasting pool, a pool that runs once, or one more worker; each is due exactly one start. */
function submission(starts, number) {
  const id = `s${number}`;
  if (number % 3 === 0) return ['/v1/pools', starts.pool(id, SMALL)];
  if (number % 3 === 1) return ['/v1/pools', starts.pool(id, { ...SMALL, restart: 'never' }, 'true')];
  return ['/v1/pools/grown/workers', { id }];
}

onEachMaster(
  `${KILLS} SIGKILLs of the gateway under a stream of submissions lose and double nothing`,
  {},
  async (t, cluster) => {
    const starts = new Starts(t);
    const gateway = await startChecked(t, { master: cluster.address, args: ['--placement-patience', '0s'] });
    const { framework_id } = await gateway.get('/v1/status');
    await gateway.call('POST', '/v1/pools', starts.pool('grown', { ...SMALL, count: 0 }));
    const [killDelay, submitDelay] = [randomFrom(SEED), randomFrom(SEED + 1)];
    const due = {};
    let [kills, number, cutOff] = [0, 0, 0];

    // Only a request that got no reply is repeated, so an acknowledged one that vanished stays missing.
    const submit = async () => {
      const [path, body] = submission(starts, number++);
      const attempt = () => gateway.request('POST', path, body);
      const reply = await attempt().catch(() => ++cutOff && until('a reply', attempt));
      // A 409 is for a repeated worker whose first launch was lost and has been replaced.
      assert.ok([200, 201, 409].includes(reply.status), JSON.stringify(reply.body));
      const pool = path === '/v1/pools' ? body.id : 'grown';
      due[pool] = (due[pool] ?? 0) + 1;
    };
    const crash = async () => {
      for (; kills < KILLS; ++kills) {
        await pause(killDelay() * 250);
        // A request in flight makes the kill fall around its commit, its ACCEPT or its first updates.
        const submitted = submit();
        await pause(killDelay() ** 2 * 60);
        await gateway.stop('SIGKILL');
        await gateway.start({ ready: false });
        await submitted;
      }
    };
    const stream = async () => {
      for (let sent = 0; sent < MOST_IN_STREAM && kills < KILLS && !t.signal.aborted; ++sent) {
        await submit();
        await pause(submitDelay() * 600);
      }
    };
    await Promise.all([crash(), stream()]);

    await gateway.waitFor(
      '/v1/pools',
      ({ pools }) => pools.every(({ count, status }) => status.running + status.done === count),
      240,
    );
    const { pools } = await gateway.waitFor('/v1/pools', (page) =>
      page.pools.every(({ restart, status }) => restart === 'always' || status.done === 1),
    );
    assert.deepEqual(Object.fromEntries(pools.map(({ id, count }) => [id, count])), due);
    await starts.waitForExactly(await gateway.workers('', 'running'));
    const started = {};
    for (const { pool } of starts.all()) started[pool] = (started[pool] ?? 0) + 1;
    assert.deepEqual(started, due);
    const status = await gateway.get('/v1/status');
    assert.deepEqual([status.framework_id, status.orphans], [framework_id, 0]);
    const unsent = (await gateway.workers('', 'lost')).length;
    t.diagnostic(
      `CRASH_SEED=${SEED}: ${number} submissions, ${cutOff} without a first reply, ${unsent} launches stored but lost`,
    );
  },
);

onEachMaster(
  'SIGTERM returns held offers and leaves the workers, which the next start knows',
  {},
  async (t, cluster) => {
    const starts = new Starts(t);
    const tap = await startTap(t, cluster.address);
    const gateway = await startChecked(t, { master: tap.address, args: ['--offers-idle-hold', '10m'] });
    const workers = await gateway.run(starts.pool('p', { count: 2 }));
    await gateway.waitFor('/v1/offers', ({ totals }) => totals.agents_held === 2);
    const declines = tap.count('DECLINE');
    const asked = Date.now();
    assert.equal(await gateway.stop(), 0);
    t.diagnostic(`it exited after ${Date.now() - asked} ms`);
    assert.ok(tap.count('DECLINE') > declines);
    assert.equal(tap.count('KILL') + tap.count('TEARDOWN'), 0);

    await gateway.start();
    const later = await gateway.run(starts.pool('later'));
    assert.deepEqual(await gateway.workers('p'), workers);
    await starts.waitForExactly([...workers, ...later]);
  },
);

onEachMaster(
  'a worker that ended while the gateway was away is replaced, and shows its exit',
  {},
  async (t, cluster) => {
    const starts = new Starts(t);
    const gateway = await startChecked(t, { master: cluster.address });
    await starts.waitForExactly(await gateway.run(starts.pool('p', { count: 2 })));
    await gateway.stop('SIGKILL');
    const [victim, survivor] = starts.all();
    process.kill(victim.pid, 'SIGKILL');
    await starts.waitForExactly([survivor]);
    await gateway.start();
    await gateway.waitFor(
      `/v1/workers/${victim.id}`,
      ({ state, message }) => state === 'failed' && message.includes('signal Killed'),
    );
    await starts.waitForExactly(await gateway.waitForWorkers('p', 'running', 2));
    assert.equal(starts.all().length, 3);
  },
);

for (const signal of ['SIGTERM', 'SIGKILL']) {
  test(`in process, workers end at the gateway's ${signal} and are replaced at its next start`, async (t) => {
    const starts = new Starts(t);
    const gateway = await startChecked(t, { agents: AGENTS });
    const before = await gateway.run(starts.pool('p', { count: 2 }, "trap '' TERM; setsid sleep 600 & exec sleep 600"));
    await until('the workers and their children', () => processesUnder(gateway.dataDir).length === 4);
    await gateway.stop(signal);
    await until('every process to end', () => processesUnder(gateway.dataDir).length === 0);

    await gateway.start();
    assert.deepEqual(idsOf(await gateway.waitForWorkers('p', 'lost', 2)), idsOf(before));
    await starts.waitForExactly(await gateway.waitForWorkers('p', 'running', 2));
    assert.equal((await gateway.get('/v1/pools/p')).status.failures, 0);
  });
}
