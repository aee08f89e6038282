import assert from 'node:assert/strict';
import { spawnSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { parse } from 'yaml';
import { startChecked } from '../support/checked_gateway.js';
import { FLINK_1_20, FLINK_2_2, JVM_SECONDS, startJobManager, TEST_CONF, WITHOUT_FULL_MATRIX } from '../support/flink.js';
import { ROOT } from '../support/gateway.js';
import { temporaryFile, until } from '../support/lifetime.js';
import { PlayedJob, startForPlaying } from '../support/played_jobmanager.js';
import { AGENTS, AGENTS_WITH_REAL_PORTS as agents, sleepers } from '../support/pools.js';
import { ALERTS, FLINK_METRICS_PORT, FLINK_REPORTER, installSamples, startPrometheus } from '../support/prometheus.js';
import { startWithTeams, TOKEN_LINES, TOKENS } from '../support/teams.js';

const RULE_TESTS = join(ROOT, 'tests/data/prometheus-alerts.test.yaml');
const RULES = parse(readFileSync(ALERTS, 'utf8')).groups.flatMap((group) => group.rules);

const EXPORTER = `require('http').createServer((q, r) => r.writeHead(200, {'content-type': 'text/plain; version=0.0.4'})
  .end('answer{said_by="' + process.env.OFFERGATE_WORKER_ID + '",authorization="' + (q.headers.authorization ?? 'none') + '"} 42\\n'))
  .listen(process.env.PORT1, '127.0.0.1')`;

function promtool(...args) {
  const { status, stdout, stderr, error } = spawnSync('promtool', args, { encoding: 'utf8' });
  assert.equal(status, 0, error?.message ?? stdout + stderr);
  return stdout;
}

const isOnApplications = ({ expr }) => expr.includes('offergate_application_');

async function assertSelectorsMatch(prometheus, rules) {
  await prometheus.waitForSeries('offergate_build_info', 1);
  for (const { alert, expr } of rules) {
    for (const selector of expr.match(/\b(offergate_\w+|up)\b(\{.*?\})?/g)) {
      // Over a range, since the latest scrape may have timed out on a busy machine.
      assert.notDeepEqual(await prometheus.query(`last_over_time(${selector}[1h])`), [], `${alert} names ${selector}`);
    }
  }
}

test('promtool accepts the sample jobs with their rules', (t) => {
  const report = promtool('check', 'config', '--lint-fatal', installSamples(t, '127.0.0.1:8470', 'token'));
  assert.match(report, new RegExp(`SUCCESS: ${RULES.length} rules found`));
});

test('every alert fires in one case of promtool, is quiet in another, and is documented', () => {
  promtool('test', 'rules', RULE_TESTS);
  const cases = parse(readFileSync(RULE_TESTS, 'utf8')).tests.flatMap((group) => group.alert_rule_test);
  const namesOf = (some) => [...new Set(some.map(({ alertname }) => alertname))].sort();
  const all = RULES.map(({ alert }) => alert).sort();
  assert.deepEqual(namesOf(cases.filter((one) => one.exp_alerts)), all);
  assert.deepEqual(namesOf(cases.filter((one) => !one.exp_alerts)), all);
  assert.deepEqual(readFileSync(join(ROOT, 'docs/monitoring.md'), 'utf8').match(/(?<=^\| `)Offergate\w+/gm).sort(), all);
});

test("the rules on applications pick out each one in trouble from the gateway's metrics", async (t) => {
  const tokens = temporaryFile(t, 'tokens', TOKEN_LINES);
  const gateway = await startForPlaying(t, { agents: AGENTS, args: ['--token-file', tokens], token: TOKENS.ops });
  const small = { cpus: 0.1, memory: '1g' };
  const create = (id, fields) =>
    gateway.call('POST', '/v1/applications', { id, jar: '/job.jar', state_dir: `/state/${id}`, jobmanager: small, ...fields });
  const reaches = (id, phase) => gateway.waitFor(`/v1/applications/${id}`, ({ status }) => status.phase === phase);
  new PlayedJob(t, gateway, 'well');
  new PlayedJob(t, gateway, 'stuck').says = { checkpoints: { failed_in_a_row: 5, last_error: 'no space' } };
  new PlayedJob(t, gateway, 'broken').onStart = () => ({ status: 'cannot_start', message: 'no such class' });
  for (const id of ['well', 'stuck', 'broken', 'silent']) await create(id);
  await create('idle', { suspended: true });
  await Promise.all([reaches('well', 'running'), reaches('stuck', 'running'), reaches('broken', 'failed')]);

  const prometheus = await startPrometheus(t, gateway, TOKENS.wall);
  await assertSelectorsMatch(prometheus, RULES.filter(isOnApplications));
  for (const [name, application] of Object.entries({ Failed: 'broken', Down: 'silent', NotCheckpointing: 'stuck' })) {
    const { expr } = RULES.find(({ alert }) => alert === `OffergateApplication${name}`);
    const [{ labels }] = await prometheus.waitForSeries(expr, 1);
    assert.deepEqual([labels.application, labels.owner], [application, 'ops'], name);
  }
});

test('Prometheus, with the shipped sample and a read token', async (t) => {
  const { gateway, as } = await startWithTeams(t, { teams: { fraud: { guaranteed_gpus: 1 } } }, { agents });
  const exporting = { ports: [{ name: 'http' }, { name: 'metrics' }], command: { argv: [process.execPath, '-e', EXPORTER] } };
  await as('fraud')('POST', '/v1/pools', sleepers('web', { count: 2, placement: { constraints: 'rack:r1' }, ...exporting }));
  const [leaving, staying] = await gateway.waitForWorkers('web', 'running', 2);
  await gateway.run(sleepers('silent', { ports: [{ name: 'http' }] }));
  // Only a drained host has a series.
  await gateway.call('PUT', '/v1/agents/gpu-1/drain');
  const prometheus = await startPrometheus(t, gateway, TOKENS.wall);

  await t.test('scrapes each worker that has a metrics port, and keeps the token from it', async () => {
    const series = await prometheus.waitForSeries('answer == 42', 2);
    for (const { id, hostname, ports } of [leaving, staying]) {
      assert.deepEqual(series.find(({ labels }) => labels.said_by === id).labels, {
        ...{ __name__: 'answer', said_by: id, authorization: 'none' },
        ...{ job: 'offergate-workers', instance: `127.0.0.1:${ports.metrics}`, pool: 'web', worker: id, hostname, owner: 'fraud' },
      });
    }
    assert.equal((await prometheus.query('up{job="offergate-workers"}')).length, 2);
  });

  await t.test('has a series for every selector in the rules on the gateway and its workers', () =>
    assertSelectorsMatch(prometheus, RULES.filter((rule) => !isOnApplications(rule))));

  await t.test('forgets a worker that has stopped', async () => {
    await gateway.call('DELETE', `/v1/workers/${leaving.id}`);
    const scraped = async () => (await prometheus.get('targets')).activeTargets.flatMap(({ labels }) => labels.worker ?? []);
    await until('the target to go', async () => !(await scraped()).includes(leaving.id));
    assert.ok((await scraped()).includes(staying.id));
  });
});

for (const { version, home, skip } of [FLINK_2_2, FLINK_1_20]) {
  test(`Prometheus scrapes a TaskManager of Flink ${version}`, { skip: skip || WITHOUT_FULL_MATRIX }, async (t) => {
    const jobManager = await startJobManager(t, { home });
    const gateway = await startChecked(t, { agents, args: ['--flink-home', home] });
    const flink = { jobmanager: jobManager.rpc, conf: { ...TEST_CONF, ...FLINK_REPORTER } };
    const [{ id }] = await gateway.run({ id: 'train', memory: '1g', ports: [{ name: FLINK_METRICS_PORT }], flink });
    const prometheus = await startPrometheus(t, gateway);
    const [{ labels }] = await prometheus.waitForSeries('flink_taskmanager_Status_JVM_Memory_Heap_Used > 0', 1, JVM_SECONDS);
    assert.deepEqual([labels.pool, labels.worker, labels.tm_id], ['train', id, id.replaceAll(/\W/g, '_')]);
  });
}
