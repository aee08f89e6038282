import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import test from 'node:test';
import { setTimeout as pause } from 'node:timers/promises';
import { FLINK_2_2, Probe } from '../support/flink.js';
import { startGateway, startLocalMaster } from '../support/gateway.js';
import { until } from '../support/lifetime.js';
import { agent, idsOf, launch, needs, poolOf } from './cluster.js';
import { startRelay } from './relay.js';

const LEASE_SECONDS = 8;

test('a job outlives failures around it', needs(), async (t) => {
  const master = await startLocalMaster(t, { agents: [agent('gpu-1', 1), agent('gpu-2', 1)] });
  const gateway = await startGateway(t, { master: master.address, args: ['--flink-home', FLINK_2_2.home] });
  const relay = await startRelay(t, gateway);
  const conf = {
    'offergate.lease': `${LEASE_SECONDS} s`,
    'external-resource.gpu.amount': 1,
    'restart-strategy.type': 'fixed-delay',
    'restart-strategy.fixed-delay.attempts': 100,
  };
  const jobManager = await launch(t, relay.url, { conf }).ready();
  const pool = await poolOf(jobManager);
  const probe = new Probe(t, { parallelism: 1, hold: true });
  const job = await jobManager.submit(probe);
  await probe.started();
  let [worker] = await gateway.waitForWorkers(pool, 'running', 1);
  const everRan = [worker];

  /** Waits until Flink has been told why the worker is gone, and runs the job on another. @param {string} why */
  async function expectReplacement(why) {
    await jobManager.child.logged(new RegExp(`Worker ${worker.id} is terminated. Diagnostics: ${why}`));
    const known = idsOf(everRan);
    const report = await until('the job to run again', () => probe.reports().find((r) => !known.includes(r.worker)), 300);
    [worker] = await gateway.waitForWorkers(pool, 'running', 1);
    assert.equal(report.worker, worker.id);
    everRan.push(worker);
    assert.deepEqual(idsOf(await gateway.workers(pool)), idsOf(everRan));
  }

  await t.test('the gateway is killed and stays away for longer than the lease: no task restarts', async () => {
    await gateway.stop('SIGKILL');
    await pause((LEASE_SECONDS + 2) * 1000);
    const mark = jobManager.child.log.length;
    await gateway.start();
    await until('the driver to be back', () => jobManager.child.log.includes('The gateway answers again', mark));
    const workers = await gateway.workers(pool);
    assert.deepEqual(workers.map(({ id, state }) => [id, state]), [[worker.id, 'running']]);
    await jobManager.waitForJob(job, 'RUNNING');
    assert.equal(probe.reports().length, 1);
    assert.doesNotMatch(jobManager.child.log, /RESTARTING|declared again/);
  });

  await t.test('a TaskManager is killed', async () => {
    const pid = execFileSync('pgrep', ['-f', `^\\S*java .*resource-id=${worker.id}\\b`], { encoding: 'utf8' });
    process.kill(Number(pid), 'SIGKILL');
    await expectReplacement('failed: ');
  });

  await t.test('its agent becomes unreachable while Flink still hears from it: no task restarts', async () => {
    // The built-in master never loses an agent, so the gateway's word for it is put in on the way.
    const { id } = worker;
    const reports = probe.reports().length;
    let told = 0;
    relay.tamper = async (_request, forward) => {
      const reply = await forward();
      const listed = reply.body.workers?.find((one) => one.id === id);
      if (listed) {
        listed.state = 'unreachable';
        ++told;
      }
      return reply;
    };
    await until('the driver to have heard it four times', () => told > 3);
    assert.deepEqual([idsOf(await gateway.workers(pool, 'active')), probe.reports().length], [[id], reports]);
  });

  await t.test('its agent is due for maintenance', async () => {
    const { hostname } = worker;
    const window = { machine_ids: [{ hostname }], unavailability: { start: { nanoseconds: (Date.now() + 600_000) * 1e6 } } };
    const call = { type: 'UPDATE_MAINTENANCE_SCHEDULE', update_maintenance_schedule: { schedule: { windows: [window] } } };
    const headers = { 'content-type': 'application/json' };
    assert.ok((await fetch(`${master.url}/api/v1`, { method: 'POST', headers, body: JSON.stringify(call) })).ok);
    await expectReplacement(`its agent ${hostname} is about to go down for maintenance`);
    assert.notEqual(worker.hostname, hostname);
  });

  probe.release();
  await jobManager.waitForJob(job);
});
