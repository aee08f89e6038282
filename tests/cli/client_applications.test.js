// The commands for applications. JobManagers are played, so no JVM starts.
import assert from 'node:assert/strict';
import test from 'node:test';
import { Child } from '../support/child.js';
import { BINARY } from '../support/gateway.js';
import { until } from '../support/lifetime.js';
import { digestOf, PlayedJob, startForPlaying } from '../support/played_jobmanager.js';
import { sleepers } from '../support/pools.js';
import { assertEnds, clientFor, isChange, startProxy } from './client.js';

// Each application has an agent to itself, since one that starts again keeps its agent from all others.
const IDS = ['versions', 'dry', 'nap', 'session', 'gone', 'forced', 'quiet', 'slow', 'slow-bad', 'sick', 'same', 'fate', 'way-in'];
const agents = IDS.map((hostname) => ({ hostname, resources: 'cpus:16;mem:32768;ports:[31000-31099]' }));

function specOf(id, fields) {
  const pinned = { placement: { constraints: [['hostname', 'IS', id]] } };
  return { kind: 'application', id, jar: '/one.jar', state_dir: `/state/${id}`, stable_after: '1s', jobmanager: pinned, taskmanager: pinned, ...fields };
}

test('applications', { concurrency: true }, async (t) => {
  const gateway = await startForPlaying(t, { agents, args: ['--workers-backoff-initial', '100ms'] });
  const client = clientFor(gateway.url);
  const pathOf = (id) => `/v1/applications/${id}`;
  const statusOf = async (id) => (await gateway.get(pathOf(id))).status;
  const waitFor = (id, check) => gateway.waitFor(pathOf(id), ({ status }) => check(status));
  const started = async (t, id, fields) => {
    const job = new PlayedJob(t, gateway, id);
    assertEnds(await client.apply(specOf(id, fields), '--timeout', '1m'), 0);
    return job;
  };
  const assertHas = (text, part) => assert.ok(part && text.includes(part), `${part} is not in:\n${text}`);

  const cases = {
    'access prints lines for a shell, with no header where the port is open': async (t) => {
      const job = await started(t, 'way-in');
      const variables = async () => assertEnds(await client.bash('FLINK_REST_CLIENT_HEADERS=old; eval "$("$0" access way-in)"; printenv FLINK_REST_URL FLINK_REST_CLIENT_HEADERS'), 0);
      const { rest_url: url } = await statusOf('way-in');
      assert.equal(await variables(), `${url}\n\n`);
      job.says = { guards_rest: true };
      const { token } = await until('the token', async () => {
        const access = await client.json('access', 'way-in');
        return access.token && access;
      });
      assert.equal(await variables(), `${url}\nAuthorization:Bearer ${token}\n`);
      assertHas(await client.ok('access', 'way-in'), `: ${url}/offergate-`);
    },

    'history lists the versions, and rollback goes to any with the state that is asked for': async (t) => {
      const job = await started(t, 'versions');
      assert.equal(await client.ok('scale', 'versions', '2', '--wait'), 'application versions scaled: parallelism unset -> 2\n');
      assertEnds(await client.apply(specOf('versions', { jar: '/two.jar', parallelism: 2 }), '--wait'), 0, /savepoint/);
      const { versions } = await client.json('history', 'versions');
      assert.deepEqual(versions.map(({ outcome }) => outcome), ['replaced', 'replaced', 'current']);
      const shown = await client.ok('history', 'versions');
      assert.match(shown, /^version 1: replaced, stable; made at \S+\n[^]*^version 2: .*\n {2}\+ parallelism: 2\n[^]*^version 3: current.*\n {2}~ jar: "\/one.jar" -> "\/two.jar"$/m);
      assertHas(shown, `  Stopped with: ${versions[0].savepoint}\n`);

      assert.equal(await client.ok('rollback', 'versions', '--wait'), 'application versions is rolling back\n');
      const back = await statusOf('versions');
      assert.deepEqual([back.version, back.phase, back.restored_from], [2, 'running', back.savepoints.at(-1).path]);
      await client.ok('rollback', 'versions', '--to', '1', '--from', 'savepoint', '--wait');
      assert.deepEqual([job.starts.at(-1).start.version, job.starts.at(-1).origin.path], [1, versions[0].savepoint]);
      await client.ok('rollback', 'versions', '--to', '3', '--from', 'empty', '--force', '--wait');
      assert.deepEqual([job.starts.at(-1).start.version, job.starts.at(-1).origin], [3, undefined]);
      assertEnds(await client('rollback', 'versions', '--to', 'last'), 2, /--to: 'last' is not a version's number/);
      assert.match((await client('rollback', 'versions', '--to', '9')).stderr, /^offergate: .*version 9/);
      for (const flag of ['--to', '--from']) assertEnds(await client('rollback', 'versions', flag, ''), 2, /it is empty/);
    },

    "a dry run and the change itself tell the gateway's effect, and the dry run changes nothing": async (t) => {
      await started(t, 'dry');
      await client.ok('scale', 'dry', '2', '--wait');
      const proxy = await startProxy(t, gateway.url);
      const effectOf = async (method, route, body) => (await gateway.call(method, `${pathOf('dry')}${route}?dry_run=check`, body)).effect;
      for (const [words, request] of [
        [['scale', 'dry', '3'], ['PATCH', '', { parallelism: 3 }]],
        [['suspend', 'dry'], ['PATCH', '', { suspended: true }]],
        [['restart', 'dry'], ['POST', '/restart', {}]],
        [['rollback', 'dry'], ['POST', '/rollback', {}]],
        [['delete', 'dry'], ['DELETE', '']],
      ]) {
        assertHas(await clientFor(proxy.url).ok(...words, '--dry-run'), `\n  Effect: ${await effectOf(...request)}\n`);
      }
      assert.deepEqual(proxy.requests.filter(isChange), []);
      const effect = await effectOf('POST', '/restart', {});
      assertHas((await client('restart', 'dry')).stderr, `application dry: ${effect}\n`);

      await gateway.call('POST', '/v1/pools', sleepers('plain', { count: 0 }));
      for (const command of ['history', 'access', 'rollback', 'suspend', 'resume']) assertEnds(await client(command, 'plain'), 2, /only an application/);
      assert.equal((await gateway.get('/v1/pools/plain')).count, 0);
    },

    'suspend and resume keep the state, and are harmless twice': async (t) => {
      const job = await started(t, 'nap');
      job.savepointError = 'the disk is full';
      assertEnds(await client('suspend', 'nap', '--wait'), 1, /the disk is full/);
      Object.assign(job, { savepointError: '', savepointHangs: true });
      assert.equal(await client.ok('suspend', 'nap'), 'application nap is suspending\n');
      assert.match(await client.ok('get', 'applications', 'nap'), /^nap .* suspending /m);
      job.savepointHangs = false;
      assert.match(await client.ok('suspend', 'nap', '--wait'), /^application nap unchanged/);
      const { phase, savepoints } = await statusOf('nap');
      assert.equal(phase, 'suspended');
      assertEnds(await client('restart', 'nap'), 1, /offergate resume nap/);
      assert.equal(await client.ok('resume', 'nap', '--wait'), 'application nap is resuming\n');
      assert.equal(job.starts.at(-1).origin.path, savepoints.at(-1).path);
      assert.match(await client.ok('resume', 'nap'), /^application nap unchanged/);
    },

    'what would be lost is refused before any spec is applied, unless it is forced': async (t) => {
      const session = { jar: undefined, state_dir: undefined };
      const job = await started(t, 'session', session);
      job.says = { jobs: 2 };
      await waitFor('session', ({ jobs }) => jobs === 2);
      const { losses: [loss] } = await gateway.call('PATCH', `${pathOf('session')}?dry_run=check`, { parallelism: 2 });
      const specs = [sleepers('beside', { count: 0 }), specOf('session', { ...session, parallelism: 2 })];
      assertHas(assertEnds(await client.apply(specs, '--dry-run'), 1), `  Loss: ${loss}\n`);
      assertEnds(await client.apply(specs, '--dry-run', '--force'), 0);
      assertEnds(await client.apply(specs), 1, /stdin:1: application session: .*2 .*jobs[^]*--force/);
      assert.equal((await gateway.request('GET', '/v1/pools/beside')).status, 404);
      for (const words of [['scale', 'session', '2'], ['restart', 'session'], ['suspend', 'session'], ['delete', 'session']])
        assertEnds(await client(...words), 1, /2 .*jobs[^]*--force/);
      assert.equal(job.starts.length, 1);

      for (const change of [() => client.apply(specs, '--force', '--wait'), () => client('scale', 'session', '3', '--force', '--wait'), () => client('restart', 'session', '--force', '--wait'), () => client('delete', 'session', '--force')]) {
        await waitFor('session', ({ jobs }) => jobs === 2);
        assertEnds(await change(), 0, /jobs/);
      }
      assert.equal(job.starts.length, 4);
    },

    'delete prints its savepoint, and keeps the job if that fails': async (t) => {
      const job = await started(t, 'gone');
      job.savepointError = 'the disk is full';
      assertEnds(await client('delete', 'gone'), 1, /the disk is full/);
      await waitFor('gone', ({ phase }) => phase === 'running');
      job.savepointError = '';
      assert.equal(await client.ok('delete', 'gone'), `application gone deleted\nSavepoint: ${job.jobManager.facts.newest.path}\n`);
      await started(t, 'forced');
      assert.equal(await client.ok('delete', 'forced', '--force'), 'application forced deleted\n');
    },

    'a wait does not repeat a line whose duration only grows': async (t) => {
      await started(t, 'quiet');
      const { body, headers } = await gateway.request('GET', pathOf('quiet'));
      const silences = ['31s', '32s', '1m'];
      const proxy = await startProxy(t, gateway.url, ({ method, url }, response) => {
        if (method !== 'GET' || url !== pathOf('quiet') || silences.length === 0) return false;
        const status = { ...body.status, phase: 'starting', message: `silent for ${silences.shift()}; look` };
        return response.writeHead(200, { 'content-type': 'application/json', etag: headers.get('etag') }).end(JSON.stringify({ ...body, status }));
      });
      const { stderr } = await clientFor(proxy.url)('resume', 'quiet', '--wait');
      assert.equal(stderr, 'application quiet: starting, version 1: silent for 32s; look\napplication quiet: running, version 1\n');
    },

    'delete waits for a slow savepoint': (t) =>
      Promise.all(
        [['slow', ''], ['slow-bad', 'it timed out']].map(async ([id, savepointError]) => {
          const job = await started(t, id);
          job.savepointHangs = true;
          const deleting = new Child(t, [BINARY, 'delete', id], { env: client.env });
          await deleting.logged(/: deleting, version 1/);
          Object.assign(job, { savepointHangs: false, savepointError });
          assert.equal(await deleting.exited, savepointError ? 1 : 0, deleting.log);
          const [, last] = await deleting.logged(/(?:Savepoint|not deleted): (.*)\n/);
          assert.equal(last, savepointError || job.jobManager.facts.newest.path);
        }),
      ),

    'a wait needs a checkpoint, and ends on a job that stays degraded; get and why tell the rest': async (t) => {
      const job = new PlayedJob(t, gateway, 'sick');
      job.takesCheckpoints = false;
      job.onStart = () => ({ new_operators: ['Sum'] });
      assertEnds(await client.apply(specOf('sick')), 0);
      await waitFor('sick', ({ phase }) => phase === 'running');
      assertEnds(await client.apply(specOf('sick'), '--timeout', '2s'), 3, /timed out at running.*and a checkpoint/);
      job.checkpoint();
      assertEnds(await client.apply(specOf('sick'), '--wait'), 0);
      job.says = { restarts: 1, last_exception: 'IOException: no space', checkpoints: { failed_in_a_row: 9, last_error: 'no space' } };
      await waitFor('sick', ({ health }) => health === 'degraded');
      assertEnds(await client.apply(specOf('sick'), '--timeout', '0'), 1, /^application sick: running, version 1, degraded: .*no space/);
      assert.match(await client.ok('get', 'applications', 'sick'), /HEALTH .* RESTARTS +CHECKPOINT .*\nsick .* running +degraded +1 +1 +0 +1 +\d+s /);
      const why = await client.ok('why', 'sick');
      for (const line of [/^Health: degraded$/m, /^Checkpoints: 1 completed in this run, 9 failed in a row; the last completed at \d/m, /^Restarts: 1$/m, /^Last exception: IOException: no space$/m, /without state: Sum$/m])
        assert.match(why, line);
    },

    'apply notices a changed jar, and starts again what has stopped or failed': async (t) => {
      const job = await started(t, 'same');
      const again = async () => assertEnds(await client.apply(specOf('same'), '--wait'), 0);
      assert.equal(await again(), 'application same unchanged\n');
      job.says = { jar_at_source: digestOf('rebuilt') };
      await waitFor('same', ({ jar_changed }) => jar_changed);
      assert.match(await client.ok('why', 'same'), /^Jar: it has changed/m);
      assert.equal(await again(), 'application same updated\n');
      assert.equal((await statusOf('same')).version, 2);

      const savepoint = job.stopThroughFlink();
      await waitFor('same', ({ phase }) => phase === 'suspended');
      assert.equal(await again(), 'application same updated\n');
      assert.equal(job.starts.at(-1).origin.path, savepoint);

      job.end('aborted', 'a second job');
      await waitFor('same', ({ phase }) => phase === 'failed');
      assert.equal(await again(), 'application same updated\n');
      assert.equal((await statusOf('same')).phase, 'running');
    },

    'a wait fails for a version that is rolled back or stopped, and succeeds for one that finishes': async (t) => {
      const job = await started(t, 'fate');
      job.onStart = ({ jar }) => (jar.includes('bad') ? { status: 'cannot_start', message: 'no such class' } : undefined);
      assertEnds(await client.apply(specOf('fate', { jar: '/bad.jar' }), '--wait'), 1, /the change was undone: .*no such class/);
      await waitFor('fate', ({ phase }) => phase === 'running');
      for (const [parallelism, status, end] of [[2, 1, () => job.stopThroughFlink()], [3, 0, () => job.end('finished')]]) {
        const waiting = client.apply(specOf('fate', { parallelism, stable_after: '4m' }), '--wait');
        await until('the new version', () => job.starts.at(-1).start.parallelism === parallelism);
        await waitFor('fate', ({ phase }) => phase === 'running');
        end();
        assertEnds(await waiting, status, status === 0 ? /finished/ : /offergate: application fate: suspended/);
      }
    },
  };
  await Promise.all(Object.entries(cases).map(([name, body]) => t.test(name, body)));
});
