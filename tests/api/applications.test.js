// No JVM starts here. tests/applications has the runs with Flink.
import assert from 'node:assert/strict';
import test from 'node:test';
import { assertRefused, startChecked } from '../support/checked_gateway.js';
import { startLocalMaster } from '../support/gateway.js';
import { temporaryFile } from '../support/lifetime.js';
import { DESCRIPTION } from '../support/openapi.js';
import { AGENTS, sleepers } from '../support/pools.js';
import { asJobManager, dataDirWithKnownKey } from '../support/stand_in.js';

const job = (id, fields = {}) => ({ id, jar: '/job.jar', state_dir: `/state/${id}`, ...fields });

async function start(t) {
  const master = await startLocalMaster(t, { agents: AGENTS, args: ['--no-processes'] });
  const tokens = temporaryFile(t, 'tokens', 'ops write writer-1234\nwall read reader-1234\n');
  const args = ['--token-file', tokens, '--artifacts-driver', temporaryFile(t, 'driver.jar', '')];
  return startChecked(t, { master: master.address, token: 'writer-1234', args, dataDir: dataDirWithKnownKey(t) });
}

test('an application is created once, read, edited and deleted', async (t) => {
  const gateway = await start(t);
  const { example } = DESCRIPTION.components.requestBodies.Application.content['application/json'];
  const spec = { ...example, conf: { 's3.secret-key': 'hush' }, jobmanager: { env: { KEY: 'hush' } } };
  const path = '/v1/applications/clicks';
  const created = await gateway.request('POST', '/v1/applications', spec);
  assert.deepEqual([created.status, created.body.upgrade, created.body.status.phase], [201, 'savepoint', 'starting']);
  assert.equal((await gateway.request('POST', '/v1/applications', spec)).status, 200);
  assertRefused(await gateway.request('POST', '/v1/applications', { ...spec, parallelism: 1 }), 409, /exists with another spec/);
  for (const seen of ['/v1/applications', path, '/v1/pools', '/v1/events']) {
    const { body } = await gateway.request('GET', seen, undefined, { authorization: 'Bearer reader-1234' });
    assert.doesNotMatch(JSON.stringify(body), /hush/, seen);
  }

  const ifMatch = { 'if-match': created.headers.get('etag') };
  assert.equal((await gateway.request('PUT', path, await gateway.get(path), ifMatch)).headers.get('etag'), ifMatch['if-match']);
  assert.equal((await gateway.request('PATCH', path, { parallelism: 2 }, ifMatch)).body.status.version, 2);
  for (const [method, body] of [['PUT', spec], ['PATCH', { suspended: true }], ['DELETE']]) {
    assertRefused(await gateway.request(method, path, body, ifMatch), 412, /application 'clicks' has changed/);
  }
  assert.equal(await gateway.metric('applications{phase="starting"}'), 1);
  assert.equal(await gateway.metric('application_events_total{type="application.deployed"}'), 1);
  assert.equal((await gateway.get('/v1/events?application=clicks')).events.find(({ type }) => type === 'application.patched').actor, 'ops');
  await gateway.call('DELETE', path);
  assert.deepEqual((await gateway.get('/v1/pools')).pools, []);
  assertRefused(await gateway.request('GET', path), 404, /there is no application 'clicks'/);
});

test('bad input names the field and the cure', async (t) => {
  const gateway = await start(t);
  await gateway.call('POST', '/v1/applications', job('taken'));
  await gateway.call('POST', '/v1/pools', sleepers('pool'));
  for (const [fields, status, pattern] of [
    [{ paralelism: 2 }, 400, /did you mean 'parallelism'/],
    [{ parallelism: 0 }, 400, /^parallelism: /],
    [{ jar: ' ' }, 400, /^jar: is empty/],
    [{ jar: null, class: 'Job' }, 400, /^class: this needs a jar/],
    [{ args: '--topic clicks' }, 400, /^args: /],
    [{ state_dir: 'state/job' }, 400, /^state_dir: .* neither a URI nor a full path/],
    [{ state_dir: 'file://mnt/flink' }, 400, /^state_dir: .* write file:\/\/\//],
    [{ state_dir: null, upgrade: 'savepoint' }, 400, /^upgrade: this needs a state_dir/],
    [{ state_dir: null, conf: { 'state.checkpoints.dir': 'file:///x' } }, 400, /set state_dir in its place/],
    [{ conf: { 'execution.checkpointing.dir': 'file:///x' } }, 400, /follows from state_dir/],
    [{ conf: { 'rest.port': 8081 } }, 400, /rest\.port comes from the offer/],
    [{ conf: { 'offergate.role': 'other' } }, 400, /use the fields of taskmanager/],
    [{ jobmanager: { memory: '400m' } }, 400, /^jobmanager: memory: too little memory for a JobManager/],
    [{ jobmanager: { slots: 2 } }, 400, /^jobmanager\.slots: /],
    [{ taskmanager: { count: 2 } }, 400, /^taskmanager\.count: Flink asks/],
    [{ taskmanager: { memory: '512m' } }, 400, /^taskmanager: memory: too little/],
    [{ taskmanager: { user: 'somebody' } }, 400, /^taskmanager: user: .* not allowed/],
    [{ taskmanager: [] }, 400, /^taskmanager: /],
    [{ stable_after: '10m' }, 400, /^upgrade_timeout: /],
    [{ id: 'pool' }, 409, /needs the id 'pool' for a pool/],
    ...['file:///state/taken/', 'file:/state//taken', ' /state/taken'].map((state_dir) => [{ state_dir }, 409, /application 'taken' keeps its state there/]),
  ]) {
    assertRefused(await gateway.request('POST', '/v1/applications', job('new', fields)), status, pattern);
  }
  for (const [method, path, body, status, pattern] of [
    ['PUT', '/v1/applications/taken', job('taken', { state_dir: null }), 400, /would lose its state/],
    ['PUT', '/v1/applications/taken', job('taken', { jar: null }), 409, /cannot turn into each other/],
    ['PATCH', '/v1/applications/taken', {}, 400, /nothing to change/],
    ['POST', '/v1/applications/taken/restart', { from: '' }, 400, /^from: /],
    ['POST', '/v1/applications/taken/savepoints', {}, 409, /the application is starting/],
    ['DELETE', '/v1/pools/taken', {}, 409, /part of an application/],
    ['PATCH', '/v1/pools/taken-taskmanager', { count: 3 }, 409, /part of an application/],
    ['POST', '/v1/pools/taken/workers', {}, 409, /part of an application/],
    ['POST', '/v1/pools', sleepers('mine', { application: 'taken' }), 400, /^application: /],
  ]) {
    assertRefused(await gateway.request(method, path, body), status, pattern);
  }
  assert.deepEqual((await gateway.get('/v1/applications')).applications.map(({ id, status }) => [id, status.version]), [['taken', 1]]);
});

test("a JobManager's credential is good for its own TaskManagers, and only while it is the JobManager", async (t) => {
  const gateway = await start(t);
  await gateway.call('POST', '/v1/applications', job('other'));
  const [stranger] = await gateway.run(sleepers('p'));
  const { jobmanager } = (await gateway.call('POST', '/v1/applications', job('mine'))).status;
  await gateway.waitForWorkers('mine', 'running', 1);
  const send = (method, path, body) => gateway.request(method, path, body, asJobManager(jobmanager));

  assert.equal((await send('POST', '/driver/v1/report', { status: 'found', run: 1 })).body.action, 'run');
  assert.equal((await send('POST', '/driver/v1/pools/mine-taskmanager/workers', { id: 'tm' })).status, 201);
  assert.equal((await send('GET', '/driver/v1/workers?pool=mine-taskmanager')).body.workers[0].owner, 'ops');
  for (const [method, path] of [
    ['GET', '/driver/v1/workers'],
    ['GET', '/driver/v1/workers?pool=p'],
    ['GET', '/driver/v1/pools/other-taskmanager'],
    ['POST', '/driver/v1/pools/other-taskmanager/workers'],
    ['POST', '/driver/v1/pools/mine/workers'],
    ['DELETE', `/driver/v1/workers/${stranger.id}`],
    ['DELETE', `/driver/v1/workers/${jobmanager}`],
  ]) {
    assertRefused(await send(method, path), 403, /good for the workers of pool 'mine-taskmanager' alone/);
  }
  assertRefused(await send('GET', '/v1/pools'), 401, /not known/);
  const forged = asJobManager(jobmanager).authorization.replace(jobmanager, stranger.id);
  assertRefused(await gateway.request('POST', '/driver/v1/report', { status: 'asking' }, { authorization: forged }), 401, /own JobManager/);
  await gateway.waitForWorkers('mine-taskmanager', 'running', 1);
  const asTaskManager = (method, path, body) => gateway.request(method, path, body, asJobManager('tm'));
  assert.deepEqual((await asTaskManager('GET', '/driver/v1/drain')).body, { id: 'tm', draining: false });
  assertRefused(await asTaskManager('POST', '/driver/v1/report', { status: 'asking' }), 410, /JobManager/);
  assertRefused(await asTaskManager('DELETE', '/driver/v1/workers/tm'), 410, /JobManager/);

  await gateway.call('POST', '/v1/applications/mine/restart', { from: 'empty' });
  assertRefused(await asTaskManager('GET', '/driver/v1/drain'), 410, /must exit/);
  assertRefused(await send('POST', '/driver/v1/report', { status: 'running' }), 410, /must exit/);
  assertRefused(await send('POST', '/driver/v1/pools/mine-taskmanager/workers'), 410, /must exit/);
});
