import assert from 'node:assert/strict';
import test from 'node:test';
import { JVM_SECONDS } from '../support/flink.js';
import { startGateway } from '../support/gateway.js';
import { temporaryFile } from '../support/lifetime.js';
import { agent, exitOf, launch, needs } from './cluster.js';

test('a fault in the configuration ends the JobManager with its cause', needs(), async (t) => {
  const tokens = temporaryFile(t, 'tokens', 'flink write writer-1234\nviewer read reader-1234\n');
  const gateway = await startGateway(t, { agents: [agent('gpu-1', 1)], args: ['--token-file', tokens], token: 'writer-1234' });
  const writer = { 'offergate.token-file': temporaryFile(t, 'token', 'writer-1234') };
  const legacyGpus = 'mesos.resourcemanager.tasks.gpus';
  /** @type {[string, Record<string, unknown>, RegExp][]} */
  const faults = [
    ['no URL', { 'offergate.url': '' }, /offergate.url: it is missing/],
    ['no scheme', { 'offergate.url': 'gateway:8470' }, /offergate.url: it must be http or https/],
    ['a misspelt key', { 'offergate.rol': 'a' }, /offergate.rol: there is no such key; .*offergate.role/],
    ['several tokens', { 'offergate.token-file': tokens }, /offergate.token-file: .* must hold one token/],
    ['no certificate', { 'offergate.ca-file': tokens }, /offergate.ca-file: .* must be a PEM file/],
    ['two GPU counts', { [legacyGpus]: 1, 'external-resource.gpu.amount': 2 }, /tasks.gpus: it disagrees with/],
    ['no token', {}, /gave 401: .*a token is needed.*check offergate.token-file/],
    ['a token that only reads', { 'offergate.token-file': temporaryFile(t, 'token', 'reader-1234') }, /gave 403: .*may only read/],
    [
      'a pool that the gateway refuses',
      { ...writer, 'offergate.container.type': 'docker', 'offergate.container.volumes': '/etc:/etc:RO' },
      /gave 400: .*the Docker containerizer needs an image.*'\/etc' is not allowed/,
    ],
  ];
  for (const [name, conf, message] of faults) {
    await t.test(name, async (t) => {
      const jobManager = launch(t, gateway.url, { conf });
      await jobManager.child.logged(message, JVM_SECONDS);
      assert.notEqual(await exitOf(jobManager), 0);
      assert.doesNotMatch(jobManager.child.log, /writer-1234|reader-1234/);
    });
  }
  assert.deepEqual((await gateway.call('GET', '/v1/pools')).pools, []);
});
