import assert from 'node:assert/strict';
import { execFile, spawnSync } from 'node:child_process';
import { join } from 'node:path';
import test from 'node:test';
import { promisify } from 'node:util';
import { Child } from '../support/child.js';
import { FLINK_2_2, JVM_SECONDS } from '../support/flink.js';
import { BINARY, ROOT } from '../support/gateway.js';
import { until } from '../support/lifetime.js';

/** @param {string} pid @returns {string[]} */
function descendantsOf(pid) {
  const children = spawnSync('pgrep', ['--parent', pid], { encoding: 'utf8' }).stdout.split('\n').filter(Boolean);
  return [...children, ...children.flatMap(descendantsOf)];
}

test('the demo registers a TaskManager, prints commands that work, and leaves no process', { skip: FLINK_2_2.skip }, async (t) => {
  const env = { OFFERGATE_BIN: BINARY, OFFERGATE_LISTEN: '127.0.0.1:0', FLINK_RPC_PORT: '0', FLINK_REST_PORT: '0' };
  const demo = new Child(t, [join(ROOT, 'config/demo.sh')], { env });
  const [, flink, more, client, job] = await demo.logged(/Flink +(http\S+)[^]*?^ +((.*) apply .*)[^]*^ +(.* apply .*)[^]*Ctrl-C/m, JVM_SECONDS);
  const shell = async (/** @type {string} */ line) => (await promisify(execFile)('sh', ['-c', line])).stdout;
  assert.equal((await (await fetch(`${flink}v1/taskmanagers`)).json()).taskmanagers.length, 1);
  assert.equal(await shell(more), 'pool more created\n');
  await shell(`${client} delete more`);
  await shell(job);
  assert.match(await shell(`${client} get applications`), /^counter .* running /m);
  const started = descendantsOf(String(demo.process.pid));
  assert.ok(started.length >= 4, 'a JobManager, the gateway, a supervisor and a TaskManager');
  assert.equal(await demo.stop('SIGINT'), 0);
  await until('every process to end', () => spawnSync('ps', ['-o', 'pid=', '-p', started.join()]).stdout.length === 0);
});
