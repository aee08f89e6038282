// Ways in which the status could say that all is well, or blame the wrong thing.
import assert from 'node:assert/strict';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { join } from 'node:path';
import test from 'node:test';
import { compileJar, FLINK_2_2, WITHOUT_FULL_MATRIX } from '../support/flink.js';
import { atEnd, temporaryFile, until } from '../support/lifetime.js';
import { startPrometheus } from '../support/prometheus.js';
import { agentsWith, ledgerJar, NO_PERIODIC_CHECKPOINTS, startLedgers } from './ledger_application.js';

const skip = FLINK_2_2.skip || WITHOUT_FULL_MATRIX;
const QUICK_RETRIES = ['--workers-backoff-initial', '100ms', '--workers-backoff-max', '1s'];

const typesOf = async (job) => (await job.events()).map(({ type }) => type);

async function listen(t, port, handler) {
  const server = createServer(handler);
  await once(server.listen(port, '127.0.0.1'), 'listening');
  atEnd(t, () => server.close().closeAllConnections());
  return server.address().port;
}

/** A gateway whose applications belong to "ops", and Prometheus with the sample alerts. */
async function startWatched(t) {
  const token = 'token-1234';
  const ledgers = await startLedgers(t, { token, args: ['--token-file', temporaryFile(t, 'tokens', `ops write ${token}\n`)] });
  const prometheus = await startPrometheus(t, ledgers.gateway, token);
  const labels = '{application="ledger",owner="ops"}';
  return {
    ...ledgers,
    metric: (name, test) => prometheus.waitForSeries(`offergate_application_${name}${labels} ${test}`, 1),
    // An alert is listed from the moment that its condition holds, which is minutes before it fires.
    alerted: () => until('an alert that names the application and its owner', async () => (await prometheus.query(`ALERTS${labels}`)).length > 0, 180),
    quiet: async () => {
      await prometheus.waitForSeries(`offergate_application_up${labels} == 1`, 1);
      await prometheus.waitForSeries(`ALERTS${labels}`, 0);
    },
  };
}

test('a version is stable only after a checkpoint of its own, which the gateway asks for', { skip }, async (t) => {
  const job = (await startLedgers(t)).application('ledger', { conf: NO_PERIODIC_CHECKPOINTS });
  await job.create();
  assert.ok((await job.reaches('running', ({ stable }) => stable)).checkpoints.completed >= 1);
  await job.apply({ label: 'bad', flags: ['bad-snapshot'] });
  const status = await job.reaches('running', ({ rolled_back, version, stable }) => rolled_back || (version === 2 && stable));
  assert.deepEqual([status.version, status.rolled_back], [1, true]);
  assert.match(status.message, /cannot write its state/);
  await job.suspendAndAudit();
});

test('a job whose checkpoints all fail is degraded, with an event, a metric and an alert', { skip }, async (t) => {
  const { application, metric, alerted, quiet } = await startWatched(t);
  const conf = { 'execution.checkpointing.timeout': '5 s', 'execution.checkpointing.tolerable-failed-checkpoints': '1000' };
  const job = application('ledger', { conf });
  job.ledger.cue('hold', 1);
  await job.create();
  const status = await job.reaches('running', ({ health, checkpoints }) => health === 'degraded' && checkpoints.failed_in_a_row > 0);
  assert.deepEqual([status.stable, status.checkpoints.completed], [false, 0]);
  assert.match(status.message, /checkpoint/);
  assert.ok((await typesOf(job)).includes('application.degraded'));
  await metric('degraded', '== 1');
  await metric('checkpoint_failures', '> 0');
  await alerted();

  job.ledger.clear('hold');
  await job.commits(({ health, stable, checkpoints }) => health === 'ok' && stable && checkpoints.failed_in_a_row === 0);
  assert.ok((await typesOf(job)).includes('application.recovered'));
  await quiet();
});

test('restarts inside Flink and the death of a TaskManager are counted and shown', { skip }, async (t) => {
  const { application, metric, alerted } = await startWatched(t);
  const job = application('ledger', { stable_after: '30m' });
  await job.create();
  await job.commits();
  for (let trips = 0; trips < 8; trips++) await job.trip();
  const status = await job.reaches('running', ({ restarts }) => restarts >= 8);
  assert.deepEqual([status.restarts, status.failures, status.health], [8, 8, 'degraded']);
  assert.match(status.last_exception, /the task was tripped/);
  assert.ok((await typesOf(job)).includes('application.job_restarted'));
  await metric('restarts_total', '== 8');
  await alerted();

  const killed = await job.kill('taskmanager');
  await job.commits(({ restarts }) => restarts > 8);
  assert.ok((await job.events()).some(({ type, worker }) => type === 'worker.failed' && worker === killed));
});

for (const [cause, message] of [['its jar gives 404', /ledger\.jar/], ['its main throws', /main is broken/]]) {
  test(`a job that once ran raises an alert with its owner when ${cause}`, { skip }, async (t) => {
    const { application, metric, alerted, quiet } = await startWatched(t);
    const job = application('ledger');
    const bytes = readFileSync(await ledgerJar());
    const isGone = () => cause.includes('404') && job.ledger.isCued('broken');
    const port = await listen(t, 0, (request, response) => (isGone() ? response.writeHead(404).end() : response.end(bytes)));
    await job.create({ jar: `http://127.0.0.1:${port}/ledger.jar` });
    await job.commits(({ stable }) => stable);
    await quiet();
    job.ledger.cue('broken');
    await job.kill('jobmanager');
    await job.reaches('starting', (status) => message.test(status.message));
    await metric('up', '== 0');
    await alerted();
  });
}

test("a program's end is told from the end of a job", { skip }, async (t) => {
  const { application } = await startLedgers(t, { args: QUICK_RETRIES });
  const jar = await compileJar('Endings', FLINK_2_2.home);
  const withoutState = { state_dir: undefined, upgrade: 'stateless' };
  const attached = (isAttached) => ({ 'execution.attached': String(isAttached) });

  /** Runs a program to its end, and gives the status and what its jobs did. */
  const run = async (id, label, { conf, ...fields }) => {
    const job = application(id, { jar, label, ...fields, conf: { 'restart-strategy.type': 'none', ...conf } });
    job.ledger.cue('effects');
    const effects = () => readFileSync(join(job.folder, 'effects'), 'utf8').split('\n').filter(Boolean);
    await job.create();
    const status = await job.until('its end', ({ phase }) => ['finished', 'failed'].includes(phase) || effects().length > 5);
    await job.delete();
    return { ...status, effects: effects() };
  };

  await t.test('two jobs in turn both run', async () => {
    const { phase, effects } = await run('in-turn', 'in-turn', { ...withoutState, conf: attached(true) });
    assert.deepEqual([phase, effects], ['finished', ['first', 'second']]);
  });

  await t.test('with a state_dir, the second fails with the cause', async () => {
    const { phase, message, effects } = await run('in-turn-kept', 'in-turn', { conf: attached(true) });
    assert.deepEqual([phase, effects], ['failed', ['first']]);
    assert.match(message, /state_dir/);
  });

  await t.test('the failure of either of two streams shows', async () => {
    const { phase, message } = await run('side-by-side', 'side-by-side', { ...withoutState, retries: 0 });
    assert.equal(phase, 'failed');
    assert.match(message, /a row is bad/);
  });

  for (const isAttached of [true, false]) {
    await t.test(`System.exit(0) after ${isAttached ? 'an attached' : 'a detached'} job lets it run once`, async () => {
      const { phase, effects } = await run(`exits-${isAttached}`, 'exits', { ...withoutState, flags: ['0'], conf: attached(isAttached) });
      assert.deepEqual([phase, effects], ['finished', ['only']]);
    });
  }

  await t.test('System.exit with another status is named, and repeats no output', async () => {
    const { phase, message, effects } = await run('exits-badly', 'exits', { ...withoutState, flags: ['3'], conf: attached(true) });
    assert.deepEqual([phase, effects], ['failed', ['only']]);
    assert.match(message, /System\.exit/);
  });

  await t.test('a batch job that always fails is given up after its retries', async () => {
    const { phase, message, effects } = await run('bad-batch', 'bad-batch', {});
    assert.deepEqual([phase, effects.length], ['failed', 4]);
    assert.match(message, /a row is bad/);
  });
});

test("a JobManager's port that is taken outside Mesos is not the version's fault", { skip }, async (t) => {
  const agents = agentsWith(0, 1);
  const { gateway, application } = await startLedgers(t, { agents, args: QUICK_RETRIES });
  const job = application('ledger');
  await job.create();

  /** Takes ports of the last JobManager's agent, and upgrades. Gives that JobManager, the next, and those that failed. */
  const upgradeWithout = async (t, label, portsOf) => {
    const before = await gateway.get(`/v1/workers/${(await job.commits(({ stable }) => stable)).jobmanager}`);
    const { rest_url } = await job.status();
    await job.suspendAndAudit();
    const known = (await gateway.workers('ledger')).map(({ id }) => id);
    for (const port of portsOf(before, Number(new URL(rest_url).port))) await listen(t, port, (request, response) => response.end());
    await job.apply({ label });
    const status = await job.commits();
    assert.deepEqual([status.rolled_back, job.ledger.entries().at(-1).label], [false, label]);
    const failed = (await gateway.workers('ledger', 'failed')).filter(({ id }) => !known.includes(id));
    return { before, after: await gateway.get(`/v1/workers/${status.jobmanager}`), failed };
  };

  await t.test('one port costs one try', async (t) => {
    const { failed } = await upgradeWithout(t, 'two', (worker, restPort) => [restPort]);
    assert.equal(failed.length, 1);
    assert.match(failed[0].message, /port/);
  });

  await t.test('an agent without a free one is left for another', async (t) => {
    const allPorts = ({ hostname }) => {
      const first = Number(agents.find((agent) => agent.hostname === hostname).resources.match(/ports:\[(\d+)/)[1]);
      return Array.from({ length: 10 }, (_, index) => first + index);
    };
    const { before, after, failed } = await upgradeWithout(t, 'three', allPorts);
    assert.notEqual(after.hostname, before.hostname);
    assert.ok(failed.length <= 3, `${failed.length} JobManagers failed`);
  });
});
