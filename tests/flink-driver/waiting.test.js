import assert from 'node:assert/strict';
import test from 'node:test';
import { JVM_SECONDS, Probe } from '../support/flink.js';
import { startGateway } from '../support/gateway.js';
import { temporaryFile, until } from '../support/lifetime.js';
import { agent, exitOf, idsOf, launch, needs, nothingLeft, poolOf } from './cluster.js';
import { startRelay } from './relay.js';

// No agent has eight GPUs, so no TaskManager ever starts.
test('requests that have to wait', needs(), async (t) => {
  const gateway = await startGateway(t, {
    agents: [agent('gpu-1', 4)],
    args: ['--token-file', temporaryFile(t, 'tokens', 'flink write writer-1234'), '--limits-workers', '2'],
    token: 'writer-1234',
  });
  const relay = await startRelay(t, gateway);
  const untouched = relay.tamper;
  const conf = {
    'offergate.token-file': temporaryFile(t, 'token', 'writer-1234'),
    'offergate.cluster-id': 'training',
    'external-resource.gpu.amount': 8,
    'resourcemanager.taskmanager-registration.timeout': '1 s',
    'slot.request.timeout': '1 h',
  };
  const waiting = async (/** @type {number} */ count) => idsOf(await gateway.waitForWorkers('training', 'pending', count));

  relay.tamper = async () => null;
  const first = launch(t, relay.url, { conf });
  await t.test('a JobManager that starts before the gateway waits for it', async () => {
    await first.child.logged(/The gateway cannot be used, and is tried again/, JVM_SECONDS);
    relay.tamper = untouched;
    assert.equal(await poolOf(await first.ready()), 'training');
  });

  await first.submit(new Probe(t, { parallelism: 1 }));
  await t.test("the reason shows in the JobManager's log", async () => {
    await first.child.logged(/Waiting for 1 TaskManager\(s\): .*needs 8 GPUs; the most on one agent is 4 in all \(gpu-1\)\n/);
  });

  await t.test("a silent gateway and Flink's registration timeout do not cost a request its turn", async () => {
    const before = await waiting(1);
    const mark = first.child.log.length;
    relay.tamper = async () => ({ status: 502, body: { message: 'Bad Gateway' } });
    await until('the timeout', () => first.child.log.includes(`Worker ${before[0]} did not register`, mark));
    relay.tamper = untouched;
    await until('the gateway', () => first.child.log.includes('The gateway answers again', mark));
    assert.deepEqual(idsOf(await gateway.workers('training')), before);
    assert.deepEqual(await waiting(1), before);
  });

  await t.test('a request over the limit on workers waits, and one cancelled during an outage is withdrawn after it', async () => {
    const job = await first.submit(new Probe(t, { parallelism: 2 }));
    await first.child.logged(/A TaskManager has to wait: .* gave 400: .*limits\.workers/);
    await waiting(2);
    const mark = first.child.log.length;
    relay.tamper = async () => null;
    await until('the outage', () => first.child.log.includes('The gateway cannot be used', mark));
    await first.call('PATCH', `/v1/jobs/${job}`);
    await first.child.logged(/need release 2 workers/);
    await waiting(2);
    relay.tamper = untouched;
    await waiting(1);
  });

  await t.test('a deleted pool is declared again, with a new request', async () => {
    const before = await waiting(1);
    await gateway.call('DELETE', '/v1/pools/training');
    assert.notDeepEqual(await waiting(1), before);
    await first.child.logged(/Pool training was deleted or its lease ran out/);
  });

  const second = launch(t, gateway.url, { conf: { ...conf, 'offergate.lease': '8 s' } });
  await t.test('a successor drops those requests, and its predecessor gives way', async () => {
    await poolOf(await second.ready());
    await first.child.logged(/Another JobManager has taken over pool training/);
    assert.notEqual(await exitOf(first), 0);
    await waiting(0);
  });

  await t.test('the requests of a killed JobManager go with its lease', async () => {
    await second.submit(new Probe(t, { parallelism: 2 }));
    const ids = await waiting(2);
    await second.child.stop('SIGKILL');
    const ended = (await nothingLeft(gateway)).filter((worker) => ids.includes(worker.id));
    assert.deepEqual(ended.map((worker) => worker.message), Array(2).fill("the pool's lease ran out"));
  });
});
