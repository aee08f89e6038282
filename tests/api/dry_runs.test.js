import assert from 'node:assert/strict';
import { test } from 'node:test';
import { startChecked } from '../support/checked_gateway.js';
import { startLocalMaster } from '../support/gateway.js';
import { temporaryFile } from '../support/lifetime.js';
import { OPERATIONS } from '../support/openapi.js';
import { PlayedJob } from '../support/played_jobmanager.js';
import { AGENTS, sleepers } from '../support/pools.js';
import { dataDirWithKnownKey } from '../support/stand_in.js';

const CHANGES = OPERATIONS.filter(({ method, scope }) => method !== 'GET' && ['team', 'write'].includes(scope));

const job = (id, fields) => ({ id, jar: '/job.jar', state_dir: `/state/${id}`, stable_after: '100ms', ...fields });

async function stateOf(gateway) {
  const { cordons, drains } = await gateway.get('/v1/offers');
  const { framework_id: framework, master } = await gateway.get('/v1/status');
  const lists = await Promise.all(['pools', 'workers', 'orphans', 'events'].map((list) => gateway.get(`/v1/${list}`)));
  // The JobManager goes on reporting.
  const applications = (await gateway.get('/v1/applications')).applications.map((one) => ({ ...one, status: { ...one.status, checkpoints: null, reported_at: null } }));
  return { cordons, drains, framework, link: master.state, lists, applications };
}

test('every changing route answers a dry run with a preview, and changes nothing', async (t) => {
  const master = await startLocalMaster(t, { agents: AGENTS, args: ['--no-processes'] });
  const superseded = await startChecked(t, { master: master.address });
  const [orphan] = await superseded.run(sleepers('forgotten'));
  const { framework_id: framework } = await superseded.get('/v1/status');
  const args = ['--mesos-framework-id', framework, '--artifacts-driver', temporaryFile(t, 'driver.jar', '')];
  const gateway = await startChecked(t, { master: master.address, args, dataDir: dataDirWithKnownKey(t) });
  await gateway.waitFor('/v1/orphans', ({ orphans }) => orphans.length === 1);
  await superseded.waitFor('/v1/status', (status) => status.master.state === 'superseded');
  await gateway.call('PUT', '/v1/agents/gpu-1/drain');
  await gateway.run(sleepers('web', { count: 2, lease: '1h' }));
  const [worker] = await gateway.waitForReady('web', 2);
  new PlayedJob(t, gateway, 'clicks');
  for (const version of [1, 2]) {
    await gateway.call(...(version === 1 ? ['POST', '/v1/applications'] : ['PUT', '/v1/applications/clicks']), job('clicks', { parallelism: version }));
    await gateway.waitFor('/v1/applications/clicks', ({ status }) => status.version === version && status.phase === 'running' && status.stable);
  }

  const ids = { pools: 'web', workers: worker.id, applications: 'clicks', agents: 'cpu-1', orphans: orphan.id };
  /** By operation, where the request needs more than its path. */
  const requests = {
    createPool: { body: sleepers('new') },
    replacePool: { body: sleepers('web', { env: { MODE: 'b' } }) },
    scalePool: { body: { count: 1 } },
    createApplication: { body: job('views') },
    replaceApplication: { body: job('clicks', { args: ['b'] }) },
    patchApplication: { body: { suspended: true } },
    rollBackApplication: { body: { version: 1 } },
    endDrain: { id: 'gpu-1' },
    uncordonAgent: { id: 'gpu-1' },
    clearAvoidance: { isIdle: true },
    adoptOrphan: { body: { pool: 'web' } },
    registerFramework: { to: superseded },
    tearDownFramework: { body: { framework_id: framework } },
  };
  assert.deepEqual(Object.keys(requests).filter((name) => !CHANGES.some(({ definition }) => definition.operationId === name)), []);
  for (const { method, path, definition } of CHANGES) {
    await t.test(`${method} ${path}`, async () => {
      const { body, id = ids[path.split('/')[2]], to = gateway, isIdle = false } = requests[definition.operationId] ?? {};
      const before = await stateOf(to);
      for (const query of ['dry_run=true', 'dry_run=check', 'dry_run=true&force=true']) {
        const reply = await to.request(method, `${path.replace('{id}', id)}?${query}`, body);
        assert.equal(reply.status, 200, JSON.stringify(reply.body));
        assert.match(reply.body.effect, /\w/);
        assert.equal(reply.body.action === 'none', isIdle, reply.body.action);
      }
      assert.deepEqual(await stateOf(to), before);
    });
  }
});
