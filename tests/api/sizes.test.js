import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { test } from 'node:test';
import { assertRefused, startChecked } from '../support/checked_gateway.js';
import { ROOT } from '../support/gateway.js';
import { emptyFlinkPool, sleepers } from '../support/pools.js';

const MIB = 2 ** 20;
const resolve = (gateway, pool) => gateway.request('POST', '/v1/specs/resolve', pool);

/** The pool that asks for what a vector asked of Flink. */
function poolOf({ config, worker }) {
  if (!worker) return { flink: { conf: config } };
  const { cpu, slots, extended, ...bytes } = worker;
  const sizes = Object.entries(bytes).map(([name, size]) => [name, `${size}b`]);
  return { cpus: cpu, gpus: extended.gpu, flink: { slots, conf: config, worker: Object.fromEntries(sizes) } };
}

test('all 211 memory vectors agree with Flink, the refusals too', async (t) => {
  const gateway = await startChecked(t);
  const vectors = readFileSync(`${ROOT}/tests/data/memory-vectors.jsonl`, 'utf8')
    .trim()
    .split('\n')
    .map((line) => JSON.parse(line));
  assert.equal(vectors.length, 211);
  for (const { id, input, error, cpu, slots, extended, bytes, jvm_args, dynamic_configs } of vectors) {
    const { status, body } = await resolve(gateway, poolOf(input));
    assert.equal(status, error ? 400 : 200, `${id}: ${JSON.stringify(body)}`);
    if (error) {
      assert.match(body.errors[0], /^(memory|cpus|flink\.[\w.]+): /, id);
    } else {
      assert.deepEqual({ id, ...body.process }, { id, cpu, slots, extended, bytes, jvm_args, dynamic_configs });
      assert.equal(body.container.mem, Math.ceil(bytes.total_process / MIB), id);
    }
  }
  assert.equal((await gateway.get('/v1/status')).pools, 0);
});

test('sizes are taken as people type them, and the default rounds up to 1 MiB and 0.001 CPU', async (t) => {
  const gateway = await startChecked(t);
  const containerOf = async (pool) => (await gateway.call('POST', '/v1/specs/resolve', pool)).container;
  const spellings = { '4g': 4096, '4 GB': 4096, '4GiB': 4096, '4Gi': 4096, '1.5g': 1536, '1024b': 1, '1025k': 2 };
  for (const [memory, mem] of Object.entries(spellings))
    assert.equal((await containerOf(sleepers('p', { memory }))).mem, mem, memory);
  for (const [cpus, reserved] of [
    [0.0001, 0.001],
    [1.0001, 1.001],
    [1.1, 1.1],
    [2.007, 2.007],
    [undefined, 1],
  ]) {
    assert.equal((await containerOf(sleepers('p', { cpus }))).cpus, reserved);
  }
  const taskManager = emptyFlinkPool(
    'p',
    { gpus: 2, disk: '1g', resources: { network: 2.5 }, ports: [{ name: 'debug' }] },
    { slots: 3 },
  );
  assert.deepEqual(await containerOf(taskManager), {
    cpus: 3,
    mem: 1728,
    memory: '1728m',
    disk: 1024,
    gpus: 2,
    network: 2.5,
    ports: 4,
  });
});

const STEPS = ['memory-min=1g', 'memory-step=512m', 'memory-max=4g', 'cpus-min=1', 'cpus-step=0.5', 'cpus-max=4'].map(
  (flag) => `--containers-${flag}`,
);

async function startWithSizes(t, args = []) {
  const gateway = await startChecked(t, { args: [...STEPS, ...args] });
  const specs = { a: ['1600m', 1.2], b: ['2g', 1.5], c: ['1600m', 1.2], d: ['1700m', 3] };
  for (const [id, [memory, cpus]] of Object.entries(specs))
    await gateway.call('POST', '/v1/pools', emptyFlinkPool(id, { memory, cpus }));
  await gateway.call('POST', '/v1/pools', sleepers('e', { count: 0 }));
  const lookUp = async (query) => {
    const { sizes } = await gateway.get(`/v1/container-sizes${query}`);
    return Object.fromEntries(
      sizes.map((size) => [`${size.memory} ${size.cpus}`, size.specs.map((spec) => spec.pools.join('')).sort()]),
    );
  };
  return { gateway, lookUp };
}

test('a reservation is rounded up while the TaskManager keeps its sizes, and the maximum is enforced', async (t) => {
  const { gateway } = await startWithSizes(t);
  const { container, process } = (await resolve(gateway, emptyFlinkPool('p', { memory: '1600m', cpus: 1.2 }))).body;
  assert.deepEqual(
    [container.mem, container.cpus, process.bytes.total_process, process.cpu],
    [2048, 1.5, 1600 * MIB, 1.2],
  );
  assert.equal((await resolve(gateway, sleepers('p', { memory: '4g', cpus: 4 }))).status, 200);
  assertRefused(
    await gateway.request('POST', '/v1/pools', sleepers('p', { memory: '4097m' })),
    400,
    /^memory: .*maximum of 4g/,
  );
  assertRefused(
    await gateway.request('POST', '/v1/pools', sleepers('p', { cpus: 4.001 })),
    400,
    /^cpus: .*maximum of 4/,
  );
});

test('a container size maps back to the specs that round to it', async (t) => {
  const { gateway, lookUp } = await startWithSizes(t);
  assert.deepEqual(await lookUp(''), { '1g 1': ['e'], '2g 1.5': ['ac', 'b'], '2g 3': ['d'] });
  assert.deepEqual(await lookUp('?memory=1900m&cpus=1.4'), { '2g 1.5': ['ac', 'b'] });
  assert.deepEqual(await lookUp('?memory=2g'), { '2g 1.5': ['ac', 'b'], '2g 3': ['d'] });
  assert.deepEqual(await lookUp('?memory=3g'), {});
  await gateway.call('DELETE', '/v1/pools/d');
  assert.deepEqual(await lookUp('?cpus=3'), {});
});

test('without match_cpus, the look-up ignores CPUs', async (t) => {
  const { lookUp } = await startWithSizes(t, ['--containers-match-cpus=false']);
  assert.deepEqual(await lookUp('?memory=2g&cpus=1'), { '2g 1.5': ['ac', 'b'], '2g 3': ['d'] });
});
