// Secrets reach real processes, and show nowhere on the way.
import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { startChecked } from '../support/checked_gateway.js';
import { startHeldDownload } from '../support/held_download.js';
import { temporaryFile, temporaryFolder, until } from '../support/lifetime.js';
import { onEachMaster } from '../support/mesos.js';
import { isListed, KNOWN_TO_MESOS, mark, marksIn, marksInFiles, plantedSpecs, routesShowingMarks } from '../support/planted.js';
import { PlayedJob } from '../support/played_jobmanager.js';
import { scripts } from '../support/pools.js';
import { asJobManager, dataDirWithKnownKey } from '../support/stand_in.js';
import { startTap } from '../support/tap.js';
import { TOKEN_LINES, TOKENS } from '../support/teams.js';

// In Java's place. It prints what it was given, and fails with that once the test says so.
const PROGRAM = `#!/bin/sh
[ "$1" != -Xmx32m ] || exec echo '    java.specification.version = 17'
{ env; cat conf/config.yaml conf/jvm.options; } | tee given
mkdir -p log && touch log/heartbeat
echo started
until [ -e "$0.fail" ]; do sleep 0.2; done
cat given >&2
exit 3
`;

const unlisted = (text) => marksIn(text).filter((field) => !isListed(KNOWN_TO_MESOS, field));
const ps = () => execFileSync('ps', ['-eww', '-o', 'args'], { encoding: 'utf8', maxBuffer: 1 << 28 });

/** What the master and the agents show and log. The built-in master shows no more than it was sent. */
async function shownBy(cluster) {
  if (!cluster.isMesos) return cluster.child.log;
  const daemons = [...cluster.masters, ...Object.values(cluster.agents)];
  const states = await Promise.all(daemons.map(async ({ address }) => (await fetch(`http://${address}/state`)).text()));
  assert.match(states[0], /"id":"command-/);
  return [...states, JSON.stringify(await cluster.operate('GET_STATE')), ...daemons.map(({ child }) => child.log)].join('\n');
}

onEachMaster('pools and an application run and fail with a secret in every field', {}, async (t, cluster) => {
  const [tap, download] = [await startTap(t, cluster.address), await startHeldDownload(t)];
  const { flink, pools, versions } = plantedSpecs({ folder: temporaryFolder(t), download: download.url });
  const program = join(flink.java_home, 'bin/java');
  for (const folder of [join(flink.java_home, 'bin'), join(flink.home, 'lib')]) mkdirSync(folder, { recursive: true });
  writeFileSync(join(flink.home, 'lib/flink-dist.jar'), '');
  writeFileSync(program, PROGRAM, { mode: 0o755 });
  const args = ['--token-file', temporaryFile(t, 'tokens', TOKEN_LINES), '--artifacts-driver', temporaryFile(t, 'driver.jar', '')];
  args.push('--log-level', 'debug', '--workers-backoff-initial', '1h', '--workers-backoff-max', '1h');
  const gateway = await startChecked(t, { master: tap.address, args, token: TOKENS.fraud, dataDir: dataDirWithKnownKey(t) });
  const job = new PlayedJob(t, gateway, 'app');
  const assertNothingShows = async () => {
    assert.deepEqual({ ps: unlisted(ps()), sent: unlisted(tap.sent), mesos: unlisted(await shownBy(cluster)) }, { ps: [], sent: [], mesos: [] });
    assert.deepEqual([await routesShowingMarks(gateway, 'ads'), await routesShowingMarks(gateway, 'wall')], [[], []]);
    assert.deepEqual([marksIn(gateway.child.log), marksIn(await gateway.get('/metrics'))], [[], []]);
  };

  for (const pool of pools) await gateway.call('POST', '/v1/pools', pool);
  await gateway.call('POST', '/v1/applications', versions[0]);
  await until('three launches to fetch', () => download.requests.length === 3);
  await assertNothingShows();

  download.release();
  const { status } = await gateway.waitFor('/v1/applications/app', (found) => found.status.phase === 'running');
  assert.equal((await gateway.request('POST', '/driver/v1/pools/app-taskmanager/workers', {}, asJobManager(status.jobmanager))).status, 201);
  const ofFlink = ['env', 'flink.conf', 'flink.file_conf'];
  for (const [pool, fields] of Object.entries({ command: ['env'], flink: ofFlink, app: ['conf', ...ofFlink], 'app-taskmanager': ['conf', ...ofFlink] })) {
    const [{ id }] = await gateway.waitForWorkers(pool, 'running', 1);
    const { stdout } = await gateway.waitFor(`/v1/workers/${id}/logs?bytes=1000000`, (logs) => /^started$/m.test(logs.stdout));
    assert.deepEqual(fields.filter((field) => !marksIn(stdout).includes(field)), [], pool);
  }
  assert.deepEqual(marksIn(download.requests.map(({ url }) => url)), ['jar', 'uris.value']);
  assert.ok(marksIn(ps()).includes('command.argv'));
  await assertNothingShows();

  job.end('aborted', `java.sql.SQLException: ${mark('exception')}`);
  await gateway.waitFor('/v1/applications/app', (found) => found.status.phase === 'failed');
  writeFileSync(`${program}.fail`, '');
  for (const { id } of pools) await gateway.waitFor(`/v1/pools/${id}`, (found) => found.status.last_output);
  await assertNothingShows();

  assert.ok(['env', 'args', 'exception'].every((field) => marksInFiles(gateway.dataDir).includes(field)));
  for (const path of ['pools/command', 'pools/flink', 'applications/app?force=true']) await gateway.call('DELETE', `/v1/${path}`);
  await until('the database to hold no mark', () => assert.deepEqual(marksInFiles(gateway.dataDir), []) ?? true);
  assert.deepEqual(marksIn(gateway.child.log), []);
});

onEachMaster('a fetcher follows the gateway to a signed URL, also for its cache', {}, async (t, cluster) => {
  const download = await startHeldDownload(t);
  download.release();
  const gateway = await startChecked(t, { master: cluster.address });
  const uris = [{ value: `${download.url}/a%2Fb?signature=c%2Bd`, output_file: 'got', cache: true }];
  await gateway.call('POST', '/v1/pools', scripts('p', 'test "$(cat got)" = held', { uris, restart: 'never' }));
  await gateway.waitForWorkers('p', 'finished', 1);
  assert.equal(download.requests.at(-1).url, '/held/a%2Fb?signature=c%2Bd');
});

onEachMaster('a launch that could not fetch while the gateway was away is repeated, and runs once', {}, async (t, cluster) => {
  const download = await startHeldDownload(t);
  const gateway = await startChecked(t, { master: cluster.address });
  await gateway.call('POST', '/v1/pools', scripts('p', 'echo "$KEY"', { env: { KEY: 'mine' }, uris: [download.url], restart: 'never' }));
  await until('the launch to fetch', () => download.requests.length === 1);
  await gateway.stop();
  download.release();
  await cluster.waitUntilEmpty();
  await gateway.start();

  const [{ id }] = await gateway.waitForWorkers('p', 'finished', 1);
  assert.match((await gateway.get(`/v1/workers/${id}/logs`)).stdout, /^mine$/m);
  assert.deepEqual((await gateway.workers('p')).map(({ reason }) => reason).sort(), ['completed', 'launch_failed']);
});

onEachMaster('where agents cannot reach the gateway, variables go in the task', {}, async (t, cluster) => {
  const pool = scripts('p', 'test "$KEY" = mine', { env: { KEY: 'mine' }, restart: 'never' });
  const { url } = await startChecked(t);
  // That gateway has no such file.
  const args = ['--advertise-url', url];
  const [plain, allowed] = [await startChecked(t, { master: cluster.address, args }), await startChecked(t, { master: cluster.address, args: [...args, '--allow-variables-in-tasks'] })];
  await plain.call('POST', '/v1/pools', pool);
  const { status } = await plain.waitFor('/v1/pools/p', (found) => found.status.last_output);
  assert.match(status.last_output, /offergate\.env.*404/);
  await allowed.call('POST', '/v1/pools', pool);
  await allowed.waitForWorkers('p', 'finished', 1);
});
