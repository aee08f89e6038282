import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { once } from 'node:events';
import { mkdirSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { caseJson } from '../support/cases.js';
import { startChecked } from '../support/checked_gateway.js';
import { atEnd, temporaryFolder } from '../support/lifetime.js';
import { onEachMaster } from '../support/mesos.js';
import { scripts, sleepers } from '../support/pools.js';

/** Runs a pool's one worker to its end, and gives its standard output. */
async function outputOf(gateway, pool) {
  await gateway.call('POST', '/v1/pools', { ...pool, restart: 'never' });
  const [{ id }] = await gateway.waitForWorkers(pool.id, 'finished', 1);
  return (await gateway.get(`/v1/workers/${id}/logs`)).stdout;
}

const switching = { mesos: { agentFlags: { switch_user: true } } };
onEachMaster('a user that the agent lacks is named, backs off, and follows the restart policy', switching, async (t, cluster) => {
  const gateway = await startChecked(t, { master: cluster.address, args: ['--allow-users', 'ghost', '--workers-backoff-initial', '1h', '--workers-backoff-max', '1h'] });
  await gateway.call('POST', '/v1/pools', sleepers('again', { user: 'ghost' }));
  await gateway.call('POST', '/v1/pools', sleepers('once', { user: 'ghost', restart: 'never' }));
  const { status } = await gateway.waitFor('/v1/pools/again', (pool) => pool.status.reasons[0]?.reason === 'backoff');
  assert.match(status.reasons[0].message, /No such user 'ghost' on [cg]pu-1; create it there/);
  await gateway.waitFor('/v1/pools/once', (pool) => pool.status.done === 1);
  assert.deepEqual((await gateway.workers('once')).map(({ state, reason }) => [state, reason]), [['failed', 'launch_failed']]);
  assert.equal(await gateway.metric('launches_total'), 2);
});

onEachMaster("a worker's HOME is its sandbox, and a variable of any name arrives", {}, async (t, cluster) => {
  const gateway = await startChecked(t, { master: cluster.address });
  assert.match(await outputOf(gateway, scripts('home', 'cd / && test "$HOME" -ef "$MESOS_SANDBOX" && echo same')), /^same$/m);
  const printing = (id, env) => sleepers(id, { env, command: { argv: ['env'] } });
  assert.match(await outputOf(gateway, printing('own', { HOME: '/srv/mine' })), /^HOME=\/srv\/mine$/m);
  const odd = await outputOf(gateway, printing('odd', { 'my.name': 'kept' }));
  assert.ok(/^my\.name=kept$/m.test(odd) && /^HOME=\//m.test(odd), odd);
});

onEachMaster('an archive behind a signed URL is unpacked, with or without the cache', {}, async (t, cluster) => {
  const folder = temporaryFolder(t);
  mkdirSync(join(folder, 'tool'));
  writeFileSync(join(folder, 'tool/hello.txt'), 'hello\n');
  const archive = execFileSync('tar', ['-cz', '-C', folder, 'tool']);
  const server = createServer(({ url }, response) => response.writeHead(url.endsWith('?sig=abc123') ? 200 : 403, { 'content-length': archive.length }).end(archive));
  await once(server.listen(0, '127.0.0.1'), 'listening');
  atEnd(t, () => server.close());
  const gateway = await startChecked(t, { master: cluster.address });
  const pool = caseJson('signed-url.pool.json');
  const value = pool.uris[0].replace('8000', server.address().port);
  assert.match(await outputOf(gateway, { ...pool, uris: [value] }), /^tool\.tar\.gz\nhello$/m);
  assert.match(await outputOf(gateway, { ...pool, id: 'cached', uris: [{ value, cache: true }] }), /^hello$/m);
});
