import assert from 'node:assert/strict';
import { appendFileSync, mkdirSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { test } from 'node:test';
import { assertRefused, startChecked } from '../support/checked_gateway.js';
import { startLocalMaster } from '../support/gateway.js';
import { temporaryFile, temporaryFolder } from '../support/lifetime.js';
import { AGENTS, emptyFlinkPool } from '../support/pools.js';
import { startTap } from '../support/tap.js';

const TOKEN = 'token-84c1fa';
const AS_FETCHER = { authorization: undefined, host: 'seen-by-agents.example' };
const FILES = {
  'flink/lib/flink-dist-2.2.0.jar': 'dist'.repeat(200_000),
  'flink/plugins/gpu/gpu.jar': 'plugin',
  'my job.jar': 'job',
};

/** Launches a TaskManager on a master that starts nothing, and finds the URLs of its files in the ACCEPT. */
async function startServing(t) {
  const folder = temporaryFolder(t);
  for (const [name, content] of Object.entries(FILES)) {
    mkdirSync(dirname(join(folder, name)), { recursive: true });
    writeFileSync(join(folder, name), content);
  }
  const master = await startLocalMaster(t, { agents: AGENTS, args: ['--no-processes'] });
  const tap = await startTap(t, master.address);
  const args = ['--artifacts-flink', join(folder, 'flink'), '--artifacts-files', `lib/my job.jar=${folder}/my job.jar`];
  args.push('--token-file', temporaryFile(t, 'tokens', `ops write ${TOKEN}`), '--log-level', 'debug');
  const gateway = await startChecked(t, { master: tap.address, token: TOKEN, args });
  await gateway.run(
    emptyFlinkPool('p', { count: 1, files: ['lib/my job.jar'] }, { file_conf: { 's3.secret-key': 'hush-1' } }),
  );
  const pathOf = (name) =>
    tap.sent.match(/\/files\/[^"]+/g).findLast((path) => path.endsWith(`/${encodeURIComponent(name)}`));
  const fetchFile = (path, method = 'GET') => gateway.request(method, path, undefined, AS_FETCHER);
  return { gateway, folder, tap, pathOf, fetchFile };
}

test("an agent's fetcher gets each file with no token, with HEAD and Content-Length", async (t) => {
  const { pathOf, fetchFile } = await startServing(t);
  for (const [name, content] of Object.entries(FILES)) {
    const path = pathOf(name.split('/').pop());
    const [head, get] = [await fetchFile(path, 'HEAD'), await fetchFile(path)];
    assert.deepEqual([head.status, head.body, get.status], [200, '', 200]);
    assert.ok(get.body === content, name);
    for (const { headers } of [head, get]) {
      assert.equal(headers.get('content-length'), String(content.length));
      assert.match(headers.get('cache-control'), /immutable/);
    }
  }
});

test("a pool's file_conf is in its fetched file and nowhere else, and goes with the pool", async (t) => {
  const { gateway, tap, pathOf, fetchFile } = await startServing(t);
  const { body, headers } = await fetchFile(pathOf('config.yaml'));
  assert.deepEqual([body.trim(), headers.get('cache-control')], ['"s3.secret-key": "hush-1"', 'no-store']);
  assert.doesNotMatch(tap.sent, /hush-1/);
  await gateway.call('DELETE', '/v1/pools/p');
  assertRefused(await fetchFile(pathOf('config.yaml')), 404, /no such file/);
});

test('a path has 128 random bits that no reply or log shows, and a wrong one learns nothing', async (t) => {
  const [{ gateway, pathOf, fetchFile }, other] = [await startServing(t), await startServing(t)];
  const shown = JSON.stringify(
    await Promise.all(['pools', 'workers', 'events', 'status'].map((name) => gateway.get(`/v1/${name}`))),
  );
  const { body: noSuchPool } = await fetchFile('/files/pools/none/key/config.yaml');
  for (const name of ['config.yaml', 'gpu.jar']) {
    const [path, [key]] = [pathOf(name), pathOf(name).match(/[0-9a-f]{32}/)];
    assert.equal((await fetchFile(path)).status, 200);
    assert.ok(!(shown + gateway.child.log).includes(key));
    const wrong = [
      other.pathOf(name),
      path.replace(key, key.slice(0, -1)),
      path.replace(name, 'flink-dist-2.2.0.jar'),
      path.replace(name, '..'),
    ];
    for (const guess of wrong) assert.deepEqual((await fetchFile(guess)).body, noSuchPool, guess);
  }
});

test('a path outlives a restart, and changes with its file', async (t) => {
  const { gateway, folder, pathOf, fetchFile } = await startServing(t);
  const [plugin, job] = [pathOf('gpu.jar'), pathOf('my job.jar')];
  await gateway.stop();
  appendFileSync(join(folder, 'my job.jar'), ' 2');
  await gateway.start();
  await gateway.call('PATCH', '/v1/pools/p', { count: 2 });
  await gateway.waitForWorkers('p', 'running', 2);
  assert.equal(pathOf('gpu.jar'), plugin);
  assert.deepEqual([(await fetchFile(job)).status, (await fetchFile(pathOf('my job.jar'))).body], [404, 'job 2']);
});

test('the dashboard and its parts come with a strict policy, and nothing else is served from there', async (t) => {
  const gateway = await startChecked(t);
  const page = await gateway.request('GET', '/');
  assert.match(page.headers.get('content-security-policy'), /^default-src 'none'; (?!.*unsafe)/);
  const parts = page.body.match(/(?<=(?:src|href)=")web\/[^"]+/g);
  assert.ok(parts.length >= 2);
  for (const part of parts) assert.equal((await gateway.request('GET', `/${part}`)).status, 200, part);
  for (const path of ['/web/none.js', '/web/..', '/web/..%2Fapi%2Fopenapi.yaml'])
    assert.equal((await gateway.request('GET', path)).status, 404);
});
