// Changes and their waits: the exit status tells what really happened.
import assert from 'node:assert/strict';
import test from 'node:test';
import { Child } from '../support/child.js';
import { BINARY, startGateway } from '../support/gateway.js';
import { AGENTS, idsOf, scripts, sleepers } from '../support/pools.js';
import { assertEnds, clientFor } from './client.js';

const QUICK = ['--workers-backoff-initial', '200ms', '--workers-rollout-settle', '100ms'];

test('waits', { concurrency: true }, async (t) => {
  const agents = [...AGENTS, { hostname: 'spare-1', resources: 'cpus:1;mem:1024', attributes: 'rack:spare' }];
  const gateway = await startGateway(t, { agents, args: QUICK });
  const client = clientFor(gateway.url);
  const onRack = (rack) => ({ placement: { constraints: [['rack', 'IS', rack]] } });
  const sleeping = (id, fields) => sleepers(id, { ...onRack('r1'), ...fields });
  const scripted = (id, text, fields) => scripts(id, text, { ...onRack('r1'), ...fields });

  const cases = {
    'a rollout is awaited to its end, and one that halts fails with the output': async () => {
      assertEnds(await client.apply(sleeping('roll', { count: 2 }), '--wait'), 0, /pool roll: 2 of 2 ready\n$/);
      assert.equal(assertEnds(await client.apply(sleeping('roll', { count: 2, env: { V: '2' } }), '--wait'), 0), 'pool roll updated\n');
      assert.deepEqual((await gateway.workers('roll', 'active,stopping')).map((worker) => [worker.revision, worker.ready]), [[2, true], [2, true]]);
      const broken = scripted('roll', 'echo no such table >&2; exit 7', { count: 2, health_check: { argv: ['false'] } });
      assertEnds(await client.apply(broken, '--wait'), 1, /the rollout has halted: .*7[^]*no such table/);
      assert.match(await client.ok('why', 'roll'), /rollout halted[^]*Last output:\n(.*\n)* {2}no such table/);
      assert.match(await client.ok('restart', 'roll'), /^pool roll tries again now; cleared: .*rollout.*\n$/);
    },

    'workers that crash soon after their start are not ready': async () => {
      assertEnds(await client.apply(scripted('crash', 'sleep 0.5; exit 3'), '--wait'), 1, /its workers keep failing: .*3/);
    },

    'a pool that runs to completion is awaited until it has finished': async () => {
      assertEnds(await client.apply(scripted('job', 'sleep 1', { count: 2, restart: 'never' }), '--wait'), 0, /2 of 2 done\n$/);
      const finished = await gateway.workers('job', 'finished');
      assert.equal(finished.length, 2);
      assertEnds(await client('delete', finished[0].id), 1, /was finished \(completed\) already, so nothing was done/);
      assertEnds(await client('restart', finished[0].id), 1);
      assertEnds(await client('restart', 'job'), 1, /nothing was done/);
      assertEnds(await client.apply(scripted('bad-job', 'exit 4', { restart: 'never' }), '--wait'), 1, /did not finish.*4/);
    },

    'what can never be placed ends the wait at once, and the rest at the timeout': async () => {
      assertEnds(await client.apply(sleepers('huge', { gpus: 8 }), '--timeout', '0'), 3, /cannot be placed: .*8 GPUs/);
      assertEnds(await client.apply(sleepers('crowd', { count: 2, gpus: 3 }), '--timeout', '2s'), 3, /timed out at 1 of 2 ready, 1 pending: .*3 GPUs/);
      const [pending] = await gateway.workers('crowd', 'pending');
      assert.match(await client.ok('why', pending.id), /: pending\nWaiting in crowd: 1 worker.*\n {2}gpus/);
    },

    "a wait fails when the spec is no longer the caller's": async (t) => {
      const unready = sleeping('taken', { health_check: { argv: ['false'] } });
      await gateway.call('POST', '/v1/pools', unready);
      const waiting = new Child(t, [BINARY, 'scale', 'taken', '1', '--wait'], { env: client.env });
      await waiting.logged(/0 of 1 ready/);
      await gateway.call('PUT', '/v1/pools/taken', sleeping('taken'));
      await waiting.logged(/someone else has changed its spec/);
      assert.equal(await waiting.exited, 1);
    },

    'restart replaces one worker, or those of a pool in turns': async () => {
      await gateway.call('POST', '/v1/pools', sleeping('again', { count: 2 }));
      const [one, other] = await gateway.waitForWorkers('again', 'running', 2);
      assert.match(await client.ok('restart', one.id, '--wait'), /is being replaced by again-/);
      const before = idsOf(await gateway.workers('again', 'running'));
      assert.deepEqual([before.length, before.includes(one.id), before.includes(other.id)], [2, false, true]);
      await client.ok('restart', 'pool/again', '--wait');
      const { events } = await client.json('events', 'again');
      const turns = events.map(({ type }) => type).filter((type) => /stopping|running/.test(type));
      assert.deepEqual(turns.slice(-4), ['worker.stopping', 'worker.running', 'worker.stopping', 'worker.running']);
      assert.deepEqual(idsOf(await gateway.workers('again', 'running')).map((id) => before.includes(id)), [false, false]);
      assertEnds(await client('delete', 'again/backoff'), 2, /is not an id/);
      assertEnds(await client('delete', 'nothing'), 1, /there is no application, pool or worker 'nothing'/);
    },

    'a drain says what cannot move, and uncordon ends it': async () => {
      await gateway.call('POST', '/v1/pools', sleepers('pinned', { restart: 'never', ...onRack('spare') }));
      const [worker] = await gateway.waitForWorkers('pinned', 'running', 1);
      assert.equal(assertEnds(await client('drain', 'spare-1', '--no-wait'), 3, /cannot move: .*never/), 'agent spare-1 is draining\n');
      const blocked = new RegExp(`1 worker cannot move.*\n {2}${worker.id} is blocked: .`);
      assert.equal(assertEnds(await client('drain', 'spare-1', '--wait'), 3, blocked), 'agent spare-1 was draining already\n');
      assert.equal(await client.ok('uncordon', 'spare-1'), 'agent spare-1 uncordoned\n');
      assert.equal(await client.ok('uncordon', 'spare-1'), 'agent spare-1 was not cordoned\n');
      assert.equal(await client.ok('cordon', 'spare-1'), 'agent spare-1 cordoned\n');
      assertEnds(await client('cordon', 'spare-2'), 1, /no agent 'spare-2'/);
    },
  };
  await Promise.all(Object.entries(cases).map(([name, body]) => t.test(name, body)));
});
