import assert from 'node:assert/strict';
import { test } from 'node:test';
import { assertRefused, startChecked } from '../support/checked_gateway.js';
import { startLocalMaster } from '../support/gateway.js';
import { temporaryFile } from '../support/lifetime.js';
import { AGENTS, scripts, sleepers } from '../support/pools.js';
import { startWithTeams } from '../support/teams.js';

const HOUR = 3_600_000;

/** What the workers' own times give for one of their resources, up to `until`. */
function hoursOf(workers, resource, until) {
  const end = (worker) => Math.min(Date.parse(worker.reason ? worker.changed_at : until), Date.parse(until));
  const launched = workers.filter((worker) => Date.parse(worker.launched_at) < Date.parse(until));
  return launched.reduce((sum, worker) => sum + (worker[resource] * (end(worker) - Date.parse(worker.launched_at))) / HOUR, 0);
}

function assertClose(actual, expected) {
  assert.ok(expected > 0 && Math.abs(actual - expected) <= expected / 1000, `${actual} against ${expected}`);
}

test("usage agrees with the workers' own times to 0.1% across SIGKILLs", async (t) => {
  const master = await startLocalMaster(t, { agents: AGENTS });
  const settings = { teams: { fraud: { guaranteed_gpus: 2 } }, workers: { backoff_initial: '50ms', backoff_max: '50ms' } };
  const { gateway, as } = await startWithTeams(t, settings, { master: master.address });
  await as('fraud')('POST', '/v1/pools', sleepers('steady', { gpus: 2 }));
  await as('ads')('POST', '/v1/pools', scripts('brief', 'sleep 0.2', { count: 2, gpus: 1, cpus: 0.5 }));
  for (let ended = 2; ended <= 6; ended += 2) {
    await gateway.waitFor('/v1/workers?state=finished', ({ workers }) => workers.length >= ended);
    await gateway.stop('SIGKILL');
    await gateway.start();
  }
  await as('ads')('DELETE', '/v1/pools/brief');
  await gateway.waitFor('/v1/status', ({ workers }) => workers.stopping === 0);

  const { usage, until } = await gateway.get('/v1/usage?since=7d');
  const workers = await gateway.workers('');
  assert.deepEqual(usage.map((row) => row.team), ['ads', 'fraud']);
  for (const row of usage) {
    const own = workers.filter((worker) => worker.owner === row.team);
    assertClose(row.gpu_hours, hoursOf(own, 'gpus', until));
    assertClose(row.cpu_hours, hoursOf(own, 'cpus', until));
    assertClose(row.memory_gib_hours, hoursOf(own, 'mem', until) / 1024);
    assert.deepEqual(row.gpu_hours_by_model, { T4: row.gpu_hours });
  }

  // Two periods that meet add up to the whole, also once the worker that ran through both has ended.
  await as('fraud')('DELETE', '/v1/pools/steady');
  const [steady] = await gateway.waitForWorkers('steady', 'stopped', 1);
  const parts = await Promise.all([`until=${until}`, `since=${until}`].map((period) => gateway.get(`/v1/usage?team=fraud&by=pool&${period}`)));
  assert.deepEqual(parts[0].usage, [{ ...usage[1], pool: 'steady' }]);
  assertClose(parts[0].usage[0].gpu_hours + parts[1].usage[0].gpu_hours, hoursOf([steady], 'gpus', steady.changed_at));
});

test('a name that looks like a formula stays text in the CSV', async (t) => {
  const name = '=HYPERLINK("x",A1)';
  const agents = [{ hostname: 'gpu-1', resources: 'cpus:4;mem:8192;gpus:4', attributes: 'gpu_model:-2x' }];
  const gateway = await startChecked(t, { agents, token: 'a1', args: ['--token-file', temporaryFile(t, 'tokens', `${name} write a1\n`)] });
  await gateway.run(sleepers('p', { gpus: 1 }));
  const csv = await gateway.get('/v1/usage?by=pool&format=csv');
  assert.equal(
    csv.replace(/\d\.\d{9}/g, 'N'),
    'team,pool,gpu_model,gpu_hours,cpu_hours,memory_gib_hours\r\n"\'=HYPERLINK(""x"",A1)",p,"\'-2x",N,N,N\r\n',
  );
  assert.match((await gateway.request('GET', '/v1/usage', undefined, { accept: 'text/csv' })).body, /^team,gpu_model,/);
  assert.equal((await gateway.get('/v1/usage')).usage[0].team, name);

  for (const [query, message] of [
    ['since=7', /^since: .*unit/],
    ['since=-7d', /^since: /],
    ['since=2026-02-30', /^since: .*not a time/],
    ['since=1d&until=2d', /^since: .*after the report's end/],
    ['by=model', /^by: .*team or pool/],
    ['format=xml', /^format: .*json or csv/],
  ])
    assertRefused(await gateway.request('GET', `/v1/usage?${query}`), 400, message);
});
