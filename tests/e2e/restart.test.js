import assert from 'node:assert/strict';
import { rmSync } from 'node:fs';
import { assertRefused, startChecked } from '../support/checked_gateway.js';
import { temporaryFile } from '../support/lifetime.js';
import { onEachMaster } from '../support/mesos.js';
import { idsOf } from '../support/pools.js';
import { Starts } from '../support/processes.js';

onEachMaster('restarting one worker', {}, async (t, cluster) => {
  const starts = new Starts(t);
  // A restart that counted as a failure would then never be made up for.
  const args = ['--workers-backoff-initial', '1h', '--workers-backoff-max', '1h'];
  const gateway = await startChecked(t, { master: cluster.address, args });
  const restart = ({ id }) => gateway.call('POST', `/v1/workers/${id}/restart`);

  await t.test("replaces it once, also on a full agent and across a retry and the gateway's SIGKILL", async () => {
    // The worker lingers, so that the gateway is killed before it can launch the replacement.
    const hold = temporaryFile(t, 'hold', '');
    const linger = `trap 'while test -e "$HOLD"; do sleep 0.1; done; exit' TERM; sleep 900 & wait`;
    const [chosen, other] = await gateway.run(starts.pool('p', { count: 2, gpus: 2, kill_grace: '2m', env: { HOLD: hold } }, linger));
    await starts.waitForExactly([chosen, other]);
    const { changed, replacement } = await restart(chosen);
    await gateway.stop('SIGKILL');
    await gateway.start();
    assert.deepEqual([changed, (await restart(chosen)).changed], [true, false]);

    rmSync(hold);
    const [stopped] = await gateway.waitForWorkers('p', 'stopped', 1);
    assert.deepEqual([stopped.id, stopped.reason], [chosen.id, 'restarted']);
    const running = await gateway.waitForWorkers('p', 'running', 2);
    assert.deepEqual(idsOf(running), [other.id, replacement].sort());
    await starts.waitForExactly(running);
    const { count, status } = await gateway.get('/v1/pools/p');
    assert.deepEqual([count, status.failures, starts.all().length], [2, 0, 3]);
  });

  await t.test('runs it again under restart: never, but not after it has ended by itself', async () => {
    const [first] = await gateway.run(starts.pool('once', { restart: 'never' }));
    const { replacement } = await restart(first);
    await starts.waitForExactly([...(await gateway.workers('p', 'running')), { id: replacement }]);
    process.kill(starts.all().find(({ id }) => id === replacement).pid, 'SIGKILL');
    await gateway.waitForWorkers('once', 'failed', 1);
    assertRefused(await gateway.request('POST', `/v1/workers/${replacement}/restart`), 409, /ended|failed/);
    assert.equal((await gateway.workers('once')).length, 2);
  });
});
