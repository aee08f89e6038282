// How long the client takes to list a large cluster. Usage: node tests/bench/client.js
import { execFile } from 'node:child_process';
import { promisify } from 'node:util';
import { BINARY } from '../support/gateway.js';
import { atMost, percentile, printFigure } from './figures.js';
import { allRunning, pool, scaled, startCluster, timed, withOwner } from './harness.js';

const RUNS = 5;

await withOwner(async (owner) => {
  const gateway = await startCluster(owner, scaled(10_000, 20));
  const pools = scaled(500);
  const workers = pools * 100;
  for (let i = 0; i < pools; i++) await timed(gateway, '/v1/pools', pool(`pool-${i}`, 100));
  await allRunning(gateway, workers);

  for (const output of ['table', 'json']) {
    const samples = [];
    for (let run = 0; run < RUNS; run++) {
      const began = performance.now();
      const { stdout } = await promisify(execFile)(BINARY, ['get', 'workers', '-o', output, '--url', gateway.url], { maxBuffer: Infinity });
      samples.push(performance.now() - began);
      const listed = output === 'json' ? JSON.parse(stdout).workers.length : stdout.match(/ running /g).length;
      if (listed !== workers) throw new Error(`the client listed ${listed} of ${workers} workers`);
    }
    printFigure(`get workers -o ${output} on ${workers} workers, slowest of ${RUNS}`, percentile(samples, 1), 'ms', atMost(2000));
  }
});
