import assert from 'node:assert/strict';
import { writeFileSync } from 'node:fs';
import { test } from 'node:test';
import { assertRefused, startChecked } from '../support/checked_gateway.js';
import { temporaryFile } from '../support/lifetime.js';
import { OPERATIONS } from '../support/openapi.js';
import { AGENTS, emptyFlinkPool, scripts, sleepers } from '../support/pools.js';
import { startWithTeams, TOKEN_LINES } from '../support/teams.js';

const TEAMS = { fraud: { guaranteed_gpus: 2, max_gpus: 3, max_priority: 100 }, ads: { guaranteed_gpus: 1 } };
const start = (t, settings = {}) => startWithTeams(t, { teams: TEAMS, ...settings }, { agents: AGENTS });
// Too large to start, so that no JVM does.
const application = (id, fields) => ({ id, jar: '/job.jar', upgrade: 'stateless', jobmanager: { cpus: 64 }, ...fields });

test('every route with every scope, on its own work and on that of another team', async (t) => {
  const { gateway, as } = await start(t);
  const makers = {
    pools: (id) => gateway.call('POST', '/v1/pools', sleepers(id, { count: 0, owner: 'fraud' })),
    applications: (id) => gateway.call('POST', '/v1/applications', application(id, { owner: 'fraud' })),
    workers: async (id) => {
      await gateway.call('POST', '/v1/pools', sleepers(id, { count: 0, cpus: 64, owner: 'fraud' }));
      await gateway.call('POST', `/v1/pools/${id}/workers`, { id });
    },
  };
  let number = 0;
  for (const { method, path, scope } of OPERATIONS) {
    await t.test(`${method} ${path}`, async () => {
      const kind = path.match(/^\/v1\/(\w+)\/\{id\}/)?.[1];
      const verdicts = {};
      for (const name of ['wall', 'ads', 'fraud', 'ops']) {
        const id = `subject-${++number}`;
        await makers[kind]?.(id);
        const last = (await gateway.get('/v1/events?limit=1')).last;
        const { status } = await as(name)(method, path.replace(/\{\w+\}/g, id), {});
        verdicts[name] = status === 401 || status === 403 ? status : 'in';
        if (makers[kind]) assert.notEqual(status, 404);
        if (status === 403) assert.deepEqual((await gateway.get(`/v1/events?after=${last}`)).events.filter(({ actor }) => actor), []);
      }
      const expected = {
        none: ['in', 'in', 'in', 'in'],
        read: ['in', 'in', 'in', 'in'],
        team: [403, path.includes('{') ? 403 : 'in', 'in', 'in'],
        write: [403, 403, 403, 'in'],
        jobmanager: [401, 401, 401, 401],
      };
      assert.deepEqual(Object.values(verdicts), expected[scope]);
    });
  }
});

test("a team may make only pools and applications, and the rest of the changes are the operator's", () => {
  const paths = (filter) => [...new Set(OPERATIONS.filter(filter).map(({ path }) => path.split('/')[2]))];
  assert.deepEqual(paths(({ scope }) => scope === 'team'), ['pools', 'workers', 'applications']);
  assert.deepEqual(paths(({ scope }) => scope === 'write'), ['agents', 'orphans', 'framework']);
});

test("a team sees its own hidden values and output, and on no route another's", async (t) => {
  const { gateway, as } = await start(t);
  const conf = { 's3.secret-key': 'hush-1' };
  await as('fraud')('POST', '/v1/pools', emptyFlinkPool('flink', { env: { KEY: 'hush-2' } }, { conf }));
  await as('fraud')('POST', '/v1/applications', application('app', { conf, taskmanager: { env: { KEY: 'hush-3' } } }));
  const failing = scripts('p', 'echo "$KEY" >&2; exit 3', { env: { KEY: 'hush-4' }, restart: 'never' });
  await as('fraud')('POST', '/v1/pools', failing);
  await gateway.waitFor('/v1/pools/p', ({ status }) => status.last_output);
  const [worker] = await gateway.workers('p');

  const seenBy = async (name) => {
    const replies = [await as(name)('POST', '/v1/plan', sleepers('p')), await as(name)('POST', '/v1/pools', failing)];
    for (const { path } of OPERATIONS.filter(({ method }) => method === 'GET')) {
      const target = path.replace('workers/{id}', `workers/${worker.id}`).replace('applications/{id}', 'applications/app');
      replies.push(await as(name)('GET', target.replace(/\{\w+\}/g, 'p')));
    }
    return [...new Set(JSON.stringify(replies.map(({ body }) => body)).match(/hush-\d/g))].sort();
  };
  assert.deepEqual(await seenBy('ads'), []);
  assert.deepEqual(await seenBy('fraud'), ['hush-1', 'hush-2', 'hush-3', 'hush-4']);
  // A right guess at a hidden value gets the same answer as a wrong one.
  const guesses = await Promise.all(['hush-4', 'other'].map((KEY) => as('ads')('POST', '/v1/pools', { ...failing, env: { KEY } })));
  assertRefused(guesses[0], 409, /^id: pool 'p' exists, and does not belong to 'ads'/);
  assert.deepEqual(guesses[0].body, guesses[1].body);
});

test("a team is held to its priority, roles, users and host paths, and the operator is not", async (t) => {
  const fraud = { max_priority: 100, roles: ['fraud'], users: ['etl'], host_paths: ['/data/fraud'] };
  const settings = { role: ['*', 'fraud'], allow: { users: ['etl', 'web'], host_paths: ['/data'] }, teams: { fraud } };
  const { gateway, as } = await start(t, settings);
  const mounting = (host_path) => ({ container: { volumes: [{ host_path, container_path: '/in' }] } });
  const { body: made } = await as('fraud')('POST', '/v1/pools', sleepers('p', { count: 0, priority: 100, ...mounting('/data/fraud/x') }));
  assert.deepEqual([made.role, made.user, made.status.owner], ['fraud', 'etl', 'fraud']);

  for (const [fields, message] of [
    [{ priority: 101 }, /priority: 101 is above the max_priority of team 'fraud'; use at most 100/],
    [{ role: '*' }, /role: team 'fraud' may not use '\*'; it may use fraud/],
    [{ user: 'web' }, /user: .*it may use etl/],
    [mounting('/data/ads'), /container\.volumes: .*'\/data\/ads'/],
    [mounting('/data/fraud/../ads'), /container\.volumes: /],
  ]) {
    const pool = sleepers('p', { count: 0, ...fields });
    for (const [method, path] of [['POST', '/v1/pools'], ['PUT', '/v1/pools/p'], ['POST', '/v1/plan']])
      assertRefused(await as('fraud')(method, path, pool), 403, message);
    assertRefused(await as('fraud')('POST', '/v1/applications', application('a', { taskmanager: fields })), 403, /^taskmanager\./);
  }
  const byOldKey = emptyFlinkPool('q', {}, { conf: { 'mesos.resourcemanager.tasks.container.volumes': '/data/ads:/in:RO' } });
  assertRefused(await as('fraud')('POST', '/v1/pools', byOldKey), 403, /^container\.volumes: /);
  assert.equal((await gateway.call('PUT', '/v1/pools/p', sleepers('p', { priority: 500 }))).role, 'fraud');
});

test('the operator makes work for a team, and hands work over', async (t) => {
  const { gateway, as } = await start(t);
  const [worker] = await gateway.run(sleepers('p', { gpus: 1, owner: 'fraud' }));
  await gateway.call('POST', '/v1/applications', application('a'));
  assert.equal(worker.owner, 'fraud');
  assertRefused(await as('ops')('POST', '/v1/pools', sleepers('q', { owner: 'frad' })), 400, /^owner: .*did you mean.*fraud/);
  assertRefused(await as('ads')('POST', '/v1/pools', sleepers('q', { owner: 'fraud' })), 403, /^owner: /);
  assertRefused(await as('fraud')('PATCH', '/v1/pools/p', { owner: 'ads' }), 403, /only the operator/);
  assertRefused(await as('ops')('PUT', '/v1/pools/p', sleepers('p', { owner: 'ads' })), 409, /PATCH/);
  assertRefused(await as('ops')('PATCH', '/v1/pools/p', { owner: 'ads', count: 2 }), 400, /nothing else/);
  assertRefused(await as('ops')('PATCH', '/v1/pools/a', { owner: 'ads' }), 409, /part of an application/);

  for (const path of ['/v1/pools/p', '/v1/applications/a'])
    assert.equal((await gateway.call('PATCH', path, { owner: 'ads' })).status.owner, 'ads');
  await gateway.stop('SIGKILL');
  await gateway.start();
  assert.deepEqual((await gateway.get('/v1/pools')).pools.map(({ status }) => status.owner), ['ads', 'ads', 'ads']);
  assertRefused(await as('fraud')('DELETE', '/v1/pools/p'), 403, /belongs to 'ads'/);
  assert.equal((await as('ads')('DELETE', '/v1/applications/a')).status, 200);
});

test('/v1/teams and the metrics show what each holds, borrows and waits for', async (t) => {
  const { gateway, as } = await start(t, { teams: { ...TEAMS, lab: { guaranteed_gpus: 2 } } });
  await as('fraud')('POST', '/v1/pools', sleepers('p', { count: 5, gpus: 1, preemptible: true }));
  await as('ads')('POST', '/v1/pools', sleepers('q', { count: 2, gpus: 1 }));
  const { teams, warnings } = await gateway.waitFor('/v1/teams', (body) => body.teams[0].used_gpus + body.teams[1].used_gpus === 4);
  assert.deepEqual(teams.slice(0, 2), [
    { name: 'ads', guaranteed_gpus: 1, weight: 1, used_gpus: 1, borrowed_gpus: 0, waiting_gpus: 1, used_cpus: 0.1, used_memory: '32m' },
    { name: 'fraud', ...TEAMS.fraud, weight: 1, used_gpus: 3, borrowed_gpus: 1, waiting_gpus: 2, used_cpus: 0.3, used_memory: '96m' },
  ]);
  assert.match(warnings[0], /guaranteed 5 GPUs, and the cluster has 4/);
  await gateway.child.logged(/warn.*teams\.overcommitted/);
  assert.equal(await gateway.metric('team_gpus_borrowed{team="fraud"}'), 1);
  assert.equal((await gateway.get('/v1/pools/p')).status.reasons[0].reason, 'max_gpus');
  assert.equal((await gateway.get('/v1/pools/q')).status.reasons[0].reason, 'guarantee');
});

test('users whom a proxy signs in map to teams by a header', async (t) => {
  const proxy = { trusted: ['127.0.0.2'], authenticates: true, team_header: 'X-Groups', operator_groups: ['sre'] };
  const settings = { teams: TEAMS, proxy, allowed_hosts: ['gateway.example'] };
  const withTokens = (await start(t, settings)).gateway;
  const without = await startChecked(t, { args: ['--config', temporaryFile(t, 'offergate.yaml', settings)] });
  for (const gateway of [withTokens, without]) {
    const signedIn = (groups, localAddress = '127.0.0.2') => (method, path, body) =>
      gateway.request(method, path, body, { authorization: undefined, 'x-forwarded-user': 'kim', 'x-groups': groups }, { localAddress });
    const caller = async (groups) => (await signedIn(groups)('GET', '/v1/status')).body.caller;
    assert.deepEqual(await caller('staff, ads,fraud'), { name: 'kim', scope: 'team', teams: ['ads', 'fraud'] });
    assert.deepEqual(await caller('ads,sre'), { name: 'kim', scope: 'write' });
    assert.deepEqual(await caller(undefined), { name: 'kim', scope: 'read' });
    assertRefused(await signedIn('staff')('POST', '/v1/pools', sleepers('p')), 403, /'kim' is in no team/);
    assert.ok([401, 403].includes((await signedIn('sre', '127.0.0.1')('GET', '/v1/status')).status), 'only the proxy is believed');

    const { body } = await signedIn('ads,fraud')('POST', '/v1/pools', sleepers('p', { count: 0, owner: 'fraud' }));
    assert.equal(body.status.owner, 'fraud');
    assert.equal((await gateway.events('pool.created'))[0].actor, 'kim');
    assert.equal((await signedIn('ads')('DELETE', '/v1/pools/p')).status, 403);
    assert.equal((await signedIn('fraud')('DELETE', '/v1/pools/p')).status, 200);
  }
});

test('SIGHUP reloads teams and tokens together, or neither', async (t) => {
  const { gateway, as, files } = await start(t);
  const reload = (teams, tokens, pattern) => {
    writeFileSync(files.settings, `teams:\n${teams}`);
    writeFileSync(files.tokens, tokens);
    gateway.child.process.kill('SIGHUP');
    return gateway.child.logged(pattern);
  };
  const guarantees = async () => (await gateway.get('/v1/teams')).teams.map((team) => [team.name, team.guaranteed_gpus]);
  const labsStatus = async () => (await gateway.request('GET', '/v1/status', undefined, { authorization: 'Bearer lab-91b3' })).status;
  await as('ads')('POST', '/v1/pools', sleepers('p', { count: 2, gpus: 1 }));
  await gateway.waitForWorkers('p', 'running', 1);

  const more = `${TOKEN_LINES}lab team lab-91b3\n`;
  await reload('  ads: {guaranteed_gpus: 2}\n  lab: {max_gpus: few}\n', more, /keeping the old tokens and teams: .*line 3: teams\.lab\.max_gpus/);
  await reload('  ads: {guaranteed_gpus: 2}\n', `${more}broken\n`, /keeping the old tokens and teams: .*line 6/);
  assert.deepEqual([await guarantees(), await labsStatus()], [[['ads', 1], ['fraud', 2]], 401]);

  await reload('  ads: {guaranteed_gpus: 2, max_priority: 0}\n  lab:\n', more, /reloaded the teams/);
  assert.deepEqual([await guarantees(), await labsStatus()], [[['ads', 2], ['lab', 0]], 200]);
  assert.match(gateway.child.log, /'fraud' has a team token but is not listed/);
  await gateway.waitForWorkers('p', 'running', 2);
  assertRefused(await as('ads')('POST', '/v1/pools', sleepers('q', { priority: 1 })), 403, /max_priority/);
});

test('an application is preemptible as a whole, wherever that is said', async (t) => {
  const { gateway, as } = await start(t);
  const made = await gateway.call('POST', '/v1/applications', application('a', { taskmanager: { preemptible: true } }));
  assert.deepEqual([made.preemptible, made.taskmanager.preemptible], [true, undefined]);
  assert.deepEqual((await gateway.get('/v1/pools')).pools.map((pool) => pool.preemptible), [true, true]);
  const torn = application('b', { preemptible: false, taskmanager: { preemptible: true } });
  assertRefused(await as('ops')('POST', '/v1/applications', torn), 400, /^preemptible: /);
  assertRefused(await as('ops')('POST', '/v1/pools', sleepers('p', { preemptible: 'yes' })), 400, /^preemptible: /);
});
