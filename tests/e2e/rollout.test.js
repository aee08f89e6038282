import assert from 'node:assert/strict';
import { startChecked } from '../support/checked_gateway.js';
import { Gates } from '../support/gates.js';
import { onEachMaster } from '../support/mesos.js';
import { idsOf } from '../support/pools.js';
import { Starts } from '../support/processes.js';

onEachMaster("a rollout waits for each new worker's check, and goes on where a killed gateway left it", {}, async (t, cluster) => {
  const [starts, gates] = [new Starts(t), new Gates(t)];
  const gateway = await startChecked(t, { master: cluster.address, args: ['--workers-rollout-settle', '0s'] });
  const version = (VERSION) => starts.pool('p', { count: 2, rollout_batch: 1, env: { VERSION }, health_check: gates.check }, 'echo "version $VERSION"; exec sleep 900');
  const nextWorker = async () => {
    const isNew = ({ revision, ready }) => revision === 2 && !ready;
    return (await gateway.waitFor('/v1/workers?pool=p&state=running', ({ workers }) => workers.some(isNew))).workers.find(isNew);
  };
  const old = await gateway.run(version('one'));
  gates.open(old);
  await gateway.waitForReady('p', 2);

  await gateway.call('PUT', '/v1/pools/p', version('two'));
  const first = await nextWorker();
  await gateway.stop('SIGKILL');
  await gateway.start();
  const serving = await gateway.waitForReady('p', 1);
  await starts.waitForExactly([...serving, first]);
  assert.equal((await gateway.get('/v1/pools/p')).status.outdated, 1);

  gates.open([first]);
  await gateway.waitFor(`/v1/workers/${first.id}`, ({ ready }) => ready);
  const second = await nextWorker();
  gates.open([second]);
  assert.deepEqual(idsOf(await gateway.waitForReady('p', 2)), idsOf([first, second]));
  await starts.waitForExactly([first, second]);
  for (const { id } of [first, second]) await gateway.waitFor(`/v1/workers/${id}/logs`, ({ stdout }) => stdout.includes('version two'));
  assert.deepEqual((await gateway.waitForWorkers('p', 'stopped', 2)).map(({ reason }) => reason), ['replaced', 'replaced']);
  assert.equal(starts.all().length, 4);
});
