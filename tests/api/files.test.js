import assert from 'node:assert/strict';
import { appendFileSync, mkdirSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { test } from 'node:test';
import { assertRefused, startChecked } from '../support/checked_gateway.js';
import { startLocalMaster } from '../support/gateway.js';
import { startHeldDownload } from '../support/held_download.js';
import { temporaryFile, temporaryFolder, until } from '../support/lifetime.js';
import { AGENTS, emptyFlinkPool } from '../support/pools.js';
import { startTap } from '../support/tap.js';
import { TOKEN_LINES, TOKENS } from '../support/teams.js';

const AS_FETCHER = { authorization: undefined, host: 'seen-by-agents.example' };
const FILES = {
  'flink/lib/flink-dist-2.2.0.jar': 'dist'.repeat(200_000),
  'flink/plugins/gpu/gpu.jar': 'plugin',
  'my job.jar': 'job',
};

const POOL_FILES = ['my job.jar', 'held', 'config.yaml', 'offergate.env'];

/** Keeps a TaskManager `launching`, and finds the URLs of its files in the ACCEPT. */
async function startServing(t) {
  const folder = temporaryFolder(t);
  for (const [name, content] of Object.entries(FILES)) {
    mkdirSync(dirname(join(folder, name)), { recursive: true });
    writeFileSync(join(folder, name), content);
  }
  const download = await startHeldDownload(t);
  const master = await startLocalMaster(t, { agents: AGENTS });
  const tap = await startTap(t, master.address);
  const args = ['--artifacts-flink', join(folder, 'flink'), '--artifacts-files', `lib/my job.jar=${folder}/my job.jar`];
  args.push('--token-file', temporaryFile(t, 'tokens', TOKEN_LINES), '--log-level', 'debug');
  const gateway = await startChecked(t, { master: tap.address, token: TOKENS.ops, args });
  const fields = { files: ['lib/my job.jar'], uris: [`${download.url}?hush-2`], env: { KEY: 'hush-3' }, restart: 'never' };
  const pool = emptyFlinkPool('p', fields, { file_conf: { 's3.secret-key': 'hush-1' }, java_home: '/absent' });
  await gateway.call('POST', '/v1/pools', pool);
  const launchOne = async () => {
    const count = download.requests.length + 1;
    await gateway.call('PATCH', '/v1/pools/p', { count });
    await until('a launch to fetch', () => download.requests.length === count);
  };
  await launchOne();
  const pathOf = (name) =>
    tap.sent.match(/\/files\/[^"]+/g).findLast((path) => path.endsWith(`/${encodeURIComponent(name)}`));
  const fetchFile = (path, method = 'GET') => gateway.request(method, path, undefined, AS_FETCHER);
  const statusesOf = (paths) => Promise.all(paths.map(async (path) => (await fetchFile(path)).status));
  return { gateway, folder, tap, download, launchOne, pathOf, fetchFile, statusesOf };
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
      assert.match(headers.get('cache-control'), name.startsWith('flink/') ? /immutable/ : /^no-store$/);
    }
  }
});

test("a pool's secrets are behind its URLs and nowhere else, and only while a worker launches", async (t) => {
  const { gateway, tap, download, pathOf, fetchFile, statusesOf } = await startServing(t);
  const { body, headers } = await fetchFile(pathOf('config.yaml'));
  assert.deepEqual([body.trim(), headers.get('cache-control')], ['"s3.secret-key": "hush-1"', 'no-store']);
  assert.match((await fetchFile(pathOf('offergate.env'))).body, /KEY=hush-3/);
  assert.equal((await fetchFile(pathOf('held'))).headers.get('location'), `${download.url}?hush-2`);
  assert.doesNotMatch(tap.sent, /hush/);
  download.release();
  assert.match((await gateway.waitForWorkers('p', 'failed', 1))[0].message, /no java/);
  for (const name of POOL_FILES) assertRefused(await fetchFile(pathOf(name)), 404, /no such file/);
  assert.deepEqual(await statusesOf([pathOf('gpu.jar')]), [200]);
});

test('the URLs stop working when the pool changes hands, the key is rotated, or the pool is deleted', async (t) => {
  const { gateway, launchOne, pathOf, statusesOf } = await startServing(t);
  const rotate = async () => {
    await gateway.call('POST', '/v1/framework/rotate-key');
    await gateway.stop();
    await gateway.start();
  };
  for (const change of [() => gateway.call('PATCH', '/v1/pools/p', { owner: 'ads' }), rotate, () => gateway.call('DELETE', '/v1/pools/p')]) {
    const paths = POOL_FILES.map(pathOf);
    assert.deepEqual(await statusesOf(paths), [200, 307, 200, 200]);
    await change();
    assert.deepEqual(await statusesOf(paths), [404, 404, 404, 404]);
    if ((await gateway.get('/v1/pools')).pools.length > 0) await launchOne();
  }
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
  const { gateway, folder, launchOne, pathOf, fetchFile } = await startServing(t);
  const [plugin, job, conf] = ['gpu.jar', 'my job.jar', 'config.yaml'].map(pathOf);
  await gateway.stop();
  appendFileSync(join(folder, 'my job.jar'), ' 2');
  await gateway.start();
  await launchOne();
  assert.equal(pathOf('gpu.jar'), plugin);
  assert.match((await fetchFile(conf)).body, /hush-1/);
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
