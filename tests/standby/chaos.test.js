import assert from 'node:assert/strict';
import { setTimeout as pause } from 'node:timers/promises';
import { atEnd, until } from '../support/lifetime.js';
import { onEachMaster } from '../support/mesos.js';
import { idsOf } from '../support/pools.js';
import { Starts } from '../support/processes.js';
import { randomFrom } from '../support/random.js';
import { epochOf, postgres, startGateways } from './setup.js';
import { Writer } from './writer.js';

const SEED = Number(process.env.CHAOS_SEED ?? 1);

/** Each harms the leader, and resolves once the harm is mended. `carryOn` waits for writes to be acknowledged. */
const FAULTS = {
  async SIGKILL(leader, carryOn) {
    await leader.stop('SIGKILL');
    await carryOn();
    await leader.start({ ready: false });
  },
  async SIGSTOP(leader, carryOn) {
    leader.freeze();
    await carryOn();
    leader.thaw();
  },
  async SIGTERM(leader, carryOn) {
    assert.equal(await leader.stop(), 0);
    await carryOn();
    await leader.start({ ready: false });
  },
  async 'a reset link'(leader, carryOn) {
    leader.relay.reset();
    await carryOn();
    leader.relay.restore();
  },
  async 'a silent link'(leader, carryOn) {
    leader.relay.silence();
    await carryOn();
    leader.relay.restore();
  },
  async 'a restart of PostgreSQL'() {
    await postgres.stop('fast');
    await postgres.start();
  },
  async 'a crash of PostgreSQL'() {
    await postgres.stop('immediate');
    await postgres.start();
  },
};
const ROUNDS = process.env.FULL_MATRIX ? 50 : Object.keys(FAULTS).length;

/** Every fault once in a random order, and then again in another. */
function* faultsInTurn(random) {
  for (;;) {
    const left = Object.keys(FAULTS);
    while (left.length > 0) yield left.splice(Math.floor(random() * left.length), 1)[0];
  }
}

/** The master's own list, without the tasks that have ended. */
async function liveTasks(cluster) {
  const { tasks } = await (await fetch(`http://${cluster.address}/tasks?limit=100000`)).json();
  return tasks.filter(({ state }) => /STAGING|STARTING|RUNNING|KILLING/.test(state));
}

/** Waits until the gateways, the master and the processes all agree with what was acknowledged. */
function settled({ client }, cluster, starts, writer) {
  const check = async () => {
    const { pools } = await client.get('/v1/pools?limit=10000');
    assert.deepEqual(Object.fromEntries(pools.map(({ id, count }) => [id, count])), Object.fromEntries(writer.counts));
    const running = await client.workers('', 'running');
    for (const [id, count] of writer.counts) assert.equal(running.filter(({ pool }) => pool === id).length, count, id);
    assert.deepEqual(idsOf(await liveTasks(cluster)), idsOf(running));
    assert.deepEqual(idsOf(starts.alive()), idsOf(running));
    return running;
  };
  return until('the workers to match the acknowledged requests', check, 180);
}

onEachMaster(`${ROUNDS} faults under constant writes to three gateways lose and double nothing`, {}, async (t, cluster) => {
  const random = randomFrom(SEED);
  const starts = new Starts(t);
  const group = await startGateways(t, { count: 3, master: cluster.address, args: ['--leader-lease', '1500ms', '--placement-patience', '0s'] });
  const { framework_id } = await group.client.waitFor('/v1/status', ({ ready }) => ready);
  const writer = new Writer(group.client, starts, randomFrom(SEED + 1));
  atEnd(t, () => writer.pause());
  await writer.prepare();
  let before = await settled(group, cluster, starts, writer);

  const faults = faultsInTurn(random);
  for (let round = 1; round <= ROUNDS; ++round) {
    const fault = faults.next().value;
    writer.resume();
    await writer.acknowledges(3);
    const leader = await group.leader();
    await pause(random() * 100);
    await FAULTS[fault](leader, async () => {
      await group.leader(leader);
      await writer.acknowledges(5);
    });
    await writer.acknowledges(5);
    const shrunk = await writer.pause();

    const after = await settled(group, cluster, starts, writer);
    const due = before.filter(({ id, pool }) => !shrunk.has(pool) && !shrunk.has(id));
    const missing = idsOf(due).filter((id) => !after.some((worker) => worker.id === id));
    assert.deepEqual(missing, [], `round ${round}, ${fault}: workers that nobody stopped have gone`);
    before = after;
  }

  const started = idsOf(starts.all());
  assert.deepEqual(started, [...new Set(started)], 'a worker was started twice');
  const status = await group.client.waitFor('/v1/status', ({ ready }) => ready);
  assert.deepEqual([status.framework_id, status.orphans], [framework_id, 0]);
  for (const member of group.members) assert.doesNotMatch(member.child.log, /met a bug|a request failed/);
  const lost = idsOf(await group.client.workers('', 'lost'));
  assert.deepEqual(lost.filter((id) => started.includes(id)), [], 'a worker that had started was given up');
  t.diagnostic(
    `CHAOS_SEED=${SEED}: ${await epochOf(group.database)} epochs, ${writer.acknowledged} writes, ${writer.repeated} repeated after an ` +
      `unknown outcome, ${started.length} workers started, ${lost.length} launches stored but never sent`,
  );
});
