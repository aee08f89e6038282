import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import test from 'node:test';
import { startChecked } from '../support/checked_gateway.js';
import { CHEAP_JVM, compileJar, FLINK_1_20, FLINK_2_2 } from '../support/flink.js';
import { startLocalMaster } from '../support/gateway.js';
import { until } from '../support/lifetime.js';
import { startTap } from '../support/tap.js';

const CASES = [
  ...['1600m', '1g', '577m', '500m', '3333m', '20g'].map((size) => `process.size=${size}`),
  ...['1g', '100m', '7777m'].map((size) => `flink.size=${size}`),
  'heap.size=3g',
  'heap.size=1g,flink.size=1500m,enable-jvm-direct-memory-limit=true',
  'heap.size=1g,flink.size=1500m,off-heap.size=100m',
  'heap.size=2g,flink.size=1g',
  'heap.size=1g,process.size=1800m',
  'flink.size=1g,process.size=8g',
  'process.size=4g,jvm-overhead.fraction=0.23,jvm-metaspace.size=300m,off-heap.size=1g',
].map((keys) => keys.split(',').map((pair) => `jobmanager.memory.${pair}`));

for (const { version, home, skip } of [FLINK_2_2, FLINK_1_20]) {
  test(`a JobManager has the sizes that Flink ${version} derives`, { skip: skip || FLINK_2_2.skip }, async (t) => {
    const path = `${await compileJar('JobManagerSizes', FLINK_2_2.home)}:${home}/lib/*`;
    const printed = execFileSync('java', [...CHEAP_JVM, '-cp', path, 'org.apache.flink.runtime.jobmanager.JobManagerSizes', ...CASES.map(String)], { encoding: 'utf8', stdio: 'pipe' });
    const agents = [{ hostname: 'large', resources: 'cpus:64;mem:262144;ports:[31000-31999]' }];
    const tap = await startTap(t, (await startLocalMaster(t, { agents, args: ['--no-processes'] })).address);
    const gateway = await startChecked(t, { master: tap.address });
    const ours = [];
    for (const keys of CASES) {
      const { status, body } = await gateway.request('POST', '/v1/applications', { conf: Object.fromEntries(keys.map((pair) => pair.split('='))) });
      if (status === 400) {
        ours.push('refused');
        continue;
      }
      const [{ id, mem }] = await gateway.waitForWorkers(body.id, 'running', 1);
      const launch = await until('the launch', () => tap.sent.split('"offergate-jobmanager"').find((text) => text.includes(`resource-id=${id}`)));
      ours.push([mem, ...launch.match(/-X(mx|ms|X:Max\w+=)\d+/g)].join(' '));
    }
    assert.deepEqual(ours, printed.split('\n').filter((line) => /^(refused|\d+ -X)/.test(line)));
  });
}
