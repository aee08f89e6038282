// Versions, rollbacks, deletion and health, with played JobManagers.
import assert from 'node:assert/strict';
import test from 'node:test';
import { assertRefused } from '../support/checked_gateway.js';
import { temporaryFile } from '../support/lifetime.js';
import { PlayedJob, PlayedJobManager, startForPlaying } from '../support/played_jobmanager.js';
import { AGENTS } from '../support/pools.js';
import { asJobManager } from '../support/stand_in.js';

const PATH = '/v1/applications/job';
const READER = { authorization: 'Bearer reader-1234' };
const spec = (fields = {}) => ({ id: 'job', jar: '/job.jar', state_dir: '/state/job', stable_after: '100ms', ...fields });

async function start(t) {
  const tokens = temporaryFile(t, 'tokens', 'ops write writer-1234\nwall read reader-1234\n');
  return startForPlaying(t, { agents: AGENTS, token: 'writer-1234', args: ['--token-file', tokens] });
}

async function run(t, fields) {
  const gateway = await start(t);
  const job = new PlayedJob(t, gateway, 'job');
  const reaches = async (check) => (await gateway.waitFor(PATH, ({ status }) => check(status))).status;
  await gateway.call('POST', '/v1/applications', spec(fields));
  await reaches(({ stable }) => stable);
  return { gateway, job, reaches };
}

test('a job without state is the choice of its user', async (t) => {
  const gateway = await start(t);
  const bare = spec({ state_dir: undefined });
  for (const query of ['', '?dry_run=check']) {
    assertRefused(await gateway.request('POST', `/v1/applications${query}`, bare), 400, /^state_dir: .*"upgrade": "stateless"/);
  }
  await gateway.call('POST', '/v1/applications', { ...bare, upgrade: 'stateless' });
  await gateway.call('PUT', PATH, bare);
});

test("what comes from Flink's Kubernetes operator is refused with what takes its place", async (t) => {
  const gateway = await start(t);
  for (const [fields, pattern] of [
    [{ jarURI: 'local:///job.jar' }, /^jarURI: unknown field; use jar$/],
    [{ entryClass: 'Job' }, /use class$/],
    [{ flinkConfiguration: {} }, /use conf$/],
    [{ upgradeMode: 'last-state' }, /use upgrade, .*checkpoint/],
    [{ allowNonRestoredState: true }, /ignore-unclaimed-state/],
    [{ conf: { 'high-availability.type': 'kubernetes' } }, /needs Kubernetes; .*state_dir/],
    [{ conf: { 'kubernetes.operator.periodic.savepoint.interval': '1h' } }, /use the field savepoints/],
    [{ conf: { 'execution.state-recovery.path': ' ' } }, /is empty; name the savepoint/],
    [{ state_dir: '' }, /^state_dir: /],
  ]) {
    assertRefused(await gateway.request('POST', '/v1/applications', spec(fields)), 400, pattern);
  }
});

test('a report may have unknown fields, and must come in order', async (t) => {
  const gateway = await start(t);
  const { jobmanager } = (await gateway.call('POST', '/v1/applications', spec())).status;
  await gateway.waitForWorkers('job', 'running', 1);
  const played = new PlayedJobManager(gateway, jobmanager);
  assert.equal((await played.report({ later: { release: true } })).body.action, 'claim');
  for (const status of ['running', 'finished']) assertRefused(await played.report({ status, run: 1 }), 409, /report found first/);
  const { status } = await gateway.get(PATH);
  assert.deepEqual([status.phase, status.rest_url], ['starting', '']);
});

test('versions are listed, and a rollback goes to any', async (t) => {
  const { gateway, job, reaches } = await run(t);
  await gateway.call('PUT', PATH, spec({ args: ['two'], taskmanager: { env: { GREETING: 'hush' } } }));
  await reaches(({ version, stable }) => version === 2 && stable);
  const [first, second] = (await gateway.get(`${PATH}/versions`)).versions;
  assert.deepEqual([first.outcome, first.restored_from, second.outcome, second.actor], ['replaced', 'empty', 'current', 'ops']);
  assert.equal(second.restored_from, first.savepoint);
  assert.deepEqual(second.changes[0], { path: 'args', to: ['two'] });
  assert.doesNotMatch(JSON.stringify((await gateway.request('GET', `${PATH}/versions`, undefined, READER)).body), /hush/);
  assertRefused(await gateway.request('POST', `${PATH}/rollback`, {}, READER), 403, /./);
  assertRefused(await gateway.request('POST', `${PATH}/rollback`, { version: 7 }), 409, /there is no version 7/);

  const { effect } = await gateway.call('POST', `${PATH}/rollback?dry_run=true`, { from: 'savepoint' });
  assert.ok(effect.startsWith(`the job stops with a savepoint; it starts from ${first.savepoint};`), effect);
  await gateway.call('POST', `${PATH}/rollback`, { from: 'savepoint' });
  await reaches(({ version, phase }) => version === 1 && phase === 'running');
  assert.equal(job.starts.at(-1).origin.path, first.savepoint);
});

test('DELETE answers once the job has stopped with a savepoint', async (t) => {
  const { gateway, job, reaches } = await run(t);
  job.savepointError = 'no space';
  assertRefused(await gateway.request('DELETE', PATH), 409, /the job runs on, because its savepoint failed: no space/);
  await reaches(({ phase }) => phase === 'running');
  job.savepointError = '';
  assert.match((await gateway.call('DELETE', `${PATH}?dry_run=true&force=true`)).effect, /without a savepoint; the application is deleted/);
  const { status, body } = await gateway.request('DELETE', PATH);
  assert.deepEqual([status, body.deleted], [200, true]);
  assert.match(body.savepoint, /run-1\/savepoints\/2\//);
  assert.equal((await gateway.request('GET', PATH)).status, 404);
});

test('health shows in the status, the events and the metrics', async (t) => {
  const { gateway, job, reaches } = await run(t);
  const metric = (name) => gateway.metric(`application_${name}{application="job",owner="ops"}`);
  assert.deepEqual([await metric('up'), await metric('degraded'), await metric('parallelism')], [1, 0, 1]);
  job.says = { restarts: 1, last_exception: 'boom', checkpoints: { failed_in_a_row: 4, last_error: 'expired' } };
  const status = await reaches(({ health }) => health === 'degraded');
  assert.deepEqual([status.message, status.restarts, status.last_exception], ['4 checkpoints in a row have failed: expired', 1, 'boom']);
  assert.deepEqual([await metric('degraded'), await metric('checkpoint_failures'), await metric('restarts_total')], [1, 4, 1]);

  await gateway.request('POST', '/driver/v1/pools/job-taskmanager/workers', { id: 'tm' }, asJobManager(status.jobmanager));
  const { events } = await gateway.get('/v1/events?application=job');
  for (const type of ['application.degraded', 'application.job_restarted']) assert.ok(events.some((event) => event.type === type), type);
  assert.ok(events.some(({ worker }) => worker === 'tm'));
});
