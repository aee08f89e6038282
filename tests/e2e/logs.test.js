import assert from 'node:assert/strict';
import { appendFileSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { assertRefused, startChecked } from '../support/checked_gateway.js';
import { temporaryFile } from '../support/lifetime.js';
import { onEachMaster } from '../support/mesos.js';
import { scripts, sleepers } from '../support/pools.js';

// The second agent, whose address is not the built-in master's own.
const ON_GPU_1 = { placement: { constraints: 'rack:r2' } };

onEachMaster('logs are read from a running and from an ended worker, page by page', {}, async (t, cluster) => {
  const gateway = await startChecked(t, { master: cluster.address });
  const text = Array.from({ length: 9000 }, (_, line) => `${line} ü€😀\n`).join('');
  const script = 'cat "$1"; echo trouble >&2; exec sleep 600';
  const [{ id }] = await gateway.run(scripts('p', script, ON_GPU_1, [temporaryFile(t, 'text', text)]));
  const route = `/v1/workers/${id}/logs`;
  await gateway.waitFor(route, ({ stdout, stderr }) => stdout.endsWith('8999 ü€😀\n') && stderr.includes('trouble\n'));
  assert.ok((await gateway.get(`${route}?bytes=1000000`)).stdout.endsWith(text));

  await t.test('forwards and backwards, the pages add up and split no character', async () => {
    const whole = await gateway.get(`${route}?offset=0&bytes=1000000`);
    let [forwards, backwards] = ['', ''];
    for (let page = { next: 0 }; page.next < whole.size; forwards += page.text) page = await gateway.get(`${route}?offset=${page.next}&bytes=9973`);
    for (let page = { offset: whole.size }; page.offset > 0; backwards = page.text + backwards) page = await gateway.get(`${route}?before=${page.offset}&bytes=9973`);
    assert.ok(forwards === whole.text && backwards === whole.text && whole.text.endsWith(text));
  });

  await t.test('following waits for the rest of a character', async () => {
    const file = join(cluster.sandboxOf(id), 'stdout');
    const { next } = await gateway.get(`${route}?stream=stdout`);
    appendFileSync(file, Buffer.from('a€').subarray(0, 3));
    const half = await gateway.get(`${route}?offset=${next}`);
    appendFileSync(file, Buffer.from('a€').subarray(3));
    const rest = await gateway.get(`${route}?offset=${half.next}`);
    assert.deepEqual([half.text, rest.text, rest.ended], ['a', '€', false]);
  });

  await gateway.call('DELETE', '/v1/pools/p');
  assert.equal((await gateway.waitForWorkers('p', 'stopped', 1))[0].reason, 'pool_deleted');
  assert.match((await gateway.waitFor(`${route}?stream=stderr`, ({ ended }) => ended)).text, /trouble/);
  assertRefused(await gateway.request('GET', `${route}?stream=log`), 404, /only a TaskManager/);
});

onEachMaster('an empty log, a link out of the sandbox, a pruned sandbox and a dead agent differ', {}, async (t, cluster) => {
  const gateway = await startChecked(t, { master: cluster.address });
  await gateway.call('POST', '/v1/pools', scripts('p', 'true', { restart: 'never', ...ON_GPU_1 }));
  const [{ id }] = await gateway.waitForWorkers('p', 'finished', 1);
  const read = () => gateway.request('GET', `/v1/workers/${id}/logs?stream=stdout`);
  const sandbox = cluster.sandboxOf(id);
  writeFileSync(join(sandbox, 'stdout'), '');
  assert.deepEqual((await read()).body, { stream: 'stdout', text: '', offset: 0, next: 0, size: 0, ended: true });

  rmSync(join(sandbox, 'stdout'));
  symlinkSync(temporaryFile(t, 'private', 'hush'), join(sandbox, 'stdout'));
  assertRefused(await read(), 502, /answered 400/);
  rmSync(sandbox, { recursive: true });
  assertRefused(await read(), 410, /the logs are gone.*gpu-1/);
  await (cluster.isMesos ? cluster.agents['gpu-1'] : cluster).child.stop('SIGKILL');
  assertRefused(await read(), 502, /the agent gpu-1 .*cannot be reached/);
});

onEachMaster("a pool's status shows what its failed worker wrote last, to those who may read logs", {}, async (t, cluster) => {
  const tokens = temporaryFile(t, 'tokens', `ops write ${'w'.repeat(32)}\nguest read ${'r'.repeat(32)}\n`);
  const gateway = await startChecked(t, { master: cluster.address, args: ['--token-file', tokens], token: 'w'.repeat(32) });
  const cases = [
    [scripts('crash', 'echo "cannot open model.bin" >&2; exit 3'), /^cannot open model\.bin$/m, 'exited'],
    [sleepers('typo', { command: { argv: ['no-such-program'] } }), /no-such-program: not found/, 'exited'],
    [sleepers('fetch', { uris: [`${gateway.url}/files/static/none/model.bin`] }), /model\.bin.*404/, 'launch_failed'],
  ];
  for (const [pool, output, reason] of cases) {
    await gateway.call('POST', '/v1/pools', { ...pool, restart: 'never' });
    const { status } = await gateway.waitFor(`/v1/pools/${pool.id}`, (found) => found.status.last_output);
    assert.match(status.last_output, output);
    assert.doesNotMatch(status.last_output, /^I\d{4} /m);
    const worker = await gateway.get(`/v1/workers/${status.last_failed_worker}`);
    assert.deepEqual([worker.reason, worker.owner], [reason, 'ops']);
  }
  assert.match((await gateway.get('/v1/pools/typo')).status.last_failure, /the program 'no-such-program' was not found/);
  assert.ok((await gateway.get('/v1/pools')).pools.every(({ status }) => status.last_output));
  const seen = await gateway.request('GET', '/v1/pools', undefined, { authorization: `Bearer ${'r'.repeat(32)}` });
  assert.doesNotMatch(JSON.stringify(seen.body), /last_output/);
});
