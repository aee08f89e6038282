// --dry-run, --force and waits for room. The master starts no process, and JobManagers are played.
import assert from 'node:assert/strict';
import test from 'node:test';
import { PlayedJob, startForPlaying } from '../support/played_jobmanager.js';
import { idsOf, sleepers } from '../support/pools.js';
import { assertEnds, clientFor, isChange, startProxy } from './client.js';

const agents = ['dry', 'train', 'web', 'clicks'].map((hostname) => ({ hostname, resources: 'cpus:4;mem:8192;ports:[31000-31099]' }));
const on = (hostname, fields) => ({ placement: { constraints: [['hostname', 'IS', hostname]], ...fields } });
const TOGETHER = { gang: true, restart_together: true };

test('previews', { concurrency: true }, async (t) => {
  const gateway = await startForPlaying(t, { agents });
  const client = clientFor(gateway.url);
  const started = async (pool) => {
    await gateway.run(pool);
    return idsOf(await gateway.waitForReady(pool.id, pool.count));
  };

  const cases = {
    "every changing command prints the gateway's preview, and sends no change": async () => {
      const [first, second] = await started(sleepers('dry', { count: 2, ...on('dry', TOGETHER) }));
      const proxy = await startProxy(t, gateway.url);
      for (const [words, method, path, body] of [
        [['scale', 'dry', '1'], 'PATCH', 'pools/dry', { count: 1 }],
        [['delete', 'dry'], 'DELETE', 'pools/dry'],
        [['delete', first], 'DELETE', `workers/${first}`],
        [['restart', first], 'POST', `workers/${first}/restart`],
        [['restart', 'dry'], 'POST', `workers/${first}/restart`],
        [['cordon', 'dry'], 'PUT', 'agents/dry/cordon'],
        [['uncordon', 'dry'], 'DELETE', 'agents/dry/cordon'],
      ]) {
        const { effect, stopping } = await gateway.call(method, `/v1/${path}?dry_run=true`, body);
        const shown = await clientFor(proxy.url).ok(...words, '--dry-run');
        assert.ok(shown.includes(`: ${effect}\n`), shown);
        assert.equal(shown.includes(`  Stops: ${first}, ${second}\n`), stopping.length > 0, shown);
      }
      assert.match(assertEnds(await clientFor(proxy.url)('drain', 'dry', '--dry-run'), 3), /^ {2}Wait: dry runs on/m);
      assert.deepEqual(proxy.requests.filter(isChange), []);
      assertEnds(await client('restart', first), 0, /all 2 workers of the gang stop/);
    },

    'a gang without room blocks a drain, and is resized only by force': async () => {
      const gang = await started(sleepers('train', { count: 2, cpus: 1.5, ...on('train', TOGETHER) }));
      assert.match(assertEnds(await client('scale', 'train', '3', '--dry-run'), 1), /^ {2}Loss: .*could not start again/m);
      assertEnds(await client('scale', 'train', '3'), 1, /could not start again[^]*--force/);
      assertEnds(await client('drain', 'train', '--no-wait'), 3, /cannot move: it runs on until/);
      assertEnds(await client('drain', 'train'), 3, /2 workers cannot move/);
      for (const words of [['restart', 'train'], ['restart', gang[0]], ['delete', gang[0]]]) assertEnds(await client(...words), 1, /--force/);
      assert.deepEqual(idsOf(await gateway.workers('train', 'running')), gang);
      assertEnds(await client('scale', 'train', '3', '--force'), 0, /forced: .*could not start again/);
      await gateway.waitForWorkers('train', 'pending', 3);
    },

    'a rollout without room says so, and --force ends its wait': async () => {
      await started(sleepers('web', { count: 1, ...on('web') }));
      const large = sleepers('web', { cpus: 8, ...on('web') });
      assert.match(assertEnds(await client.apply(large, '--dry-run'), 3), /^ {2}Wait: web runs on/m);
      assertEnds(await client.apply(large), 0, /pool web: web runs on/);
      await gateway.waitFor('/v1/pools/web', ({ status }) => status.waits_for_room);
      assertEnds(await client.apply(large, '--timeout', '1s'), 3, /timed out at .*runs on as it is.*8 CPUs/);
      assert.match(await client.ok('why', 'web'), /^Waits for room: .*8 CPUs/m);
      assert.equal(assertEnds(await client.apply(large, '--force'), 0), 'pool web updated\n');
      await gateway.waitForWorkers('web', 'pending', 1);
    },

    'so does an upgrade': async (t) => {
      new PlayedJob(t, gateway, 'clicks');
      const spec = { kind: 'application', id: 'clicks', jar: '/one.jar', state_dir: '/state/clicks', stable_after: '100ms', jobmanager: on('clicks'), taskmanager: on('clicks') };
      assertEnds(await client.apply(spec, '--timeout', '1m'), 0);
      assert.match(await client.ok('savepoint', 'clicks', '--dry-run'), /Effect: .*takes a savepoint/);
      const large = { ...spec, jobmanager: { cpus: 8, ...on('clicks') } };
      assertEnds(await client.apply(large), 0, /clicks runs on as it is/);
      const { status } = await gateway.waitFor('/v1/applications/clicks', (one) => one.status.waits_for_room);
      assert.deepEqual(status.savepoints, []);
      assertEnds(await client.apply(large, '--timeout', '1s'), 3, /timed out at .*the job runs on.*8 CPUs/);
      assert.match(await client.ok('why', 'clicks'), /the job runs on.*8 CPUs/);
      assert.equal(assertEnds(await client.apply(large, '--force'), 0), 'application clicks updated\n');
      await gateway.waitFor(`/v1/workers/${status.jobmanager}`, ({ state }) => state === 'stopped');
    },
  };
  await Promise.all(Object.entries(cases).map(([name, body]) => t.test(name, body)));
});
