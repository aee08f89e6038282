// The command-line client with a list of gateways.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { assertEnds, clientFor, startProxy } from '../cli/client.js';
import { Child } from '../support/child.js';
import { Gates } from '../support/gates.js';
import { BINARY, startLocalMaster } from '../support/gateway.js';
import { startGroup } from '../support/group.js';
import { temporaryFile, until } from '../support/lifetime.js';
import { AGENTS, sleepers } from '../support/pools.js';
import { startPostgres } from '../support/postgres.js';

test('the client', async (t) => {
  const postgres = await startPostgres(t);
  const master = await startLocalMaster(t, { agents: AGENTS });
  const group = await startGroup(t, await postgres.createDatabase(), { master: master.address });
  const gates = new Gates(t);
  const start = (...args) => new Child(t, [BINARY, ...args, '--url', group.urls]);
  const waiting = start('apply', '-f', temporaryFile(t, 'web.json', sleepers('web', { health_check: gates.check })), '--wait');
  await waiting.logged(/pool web created/);
  const [worker] = await group.client.waitForWorkers('web', 'running', 1);
  const events = start('events', '-f', 'web');
  await events.logged(/worker\.running/);

  await t.test('makes a change straight after the leader is killed', async () => {
    await (await group.leader()).stop('SIGKILL');
    await clientFor(group.urls).ok('cordon', 'gpu-1');
    assert.equal((await group.client.get('/v1/agents/gpu-1')).cordoned, true);
  });

  await t.test('passes over a gateway that takes a request and says nothing', async (t) => {
    const frozen = await startProxy(t, '', () => true);
    await clientFor(`${frozen.url},${(await group.leader()).url}`).ok('uncordon', 'gpu-1');
    assert.deepEqual(frozen.requests.map(({ url }) => url), ['/v1/status']);
  });

  await t.test('waits with a change until the database is back', async (t) => {
    const survivor = await group.leader();
    const link = await startProxy(t, survivor.url);
    await postgres.stop();
    await survivor.child.logged(/the database is away/);
    const applied = clientFor(group.urls.replace(survivor.url, link.url)).apply(sleepers('later', { count: 0 }));
    await until('a request that needs the database', () => link.requests.some(({ url }) => url !== '/v1/status'));
    await postgres.start();
    assert.equal(assertEnds(await applied, 0), 'pool later created\n');
  });

  await t.test('keeps a wait and events -f going through both', async () => {
    assert.ok(!waiting.ended, waiting.log);
    gates.open([worker]);
    await until('the wait to end', () => waiting.ended);
    assert.equal(await waiting.exited, 0, waiting.log);
    await group.client.call('DELETE', '/v1/pools/web');
    await events.logged(/worker\.stopped/);
    assert.deepEqual(events.log.match(/pool\.\w+|worker\.(running|stopped)/g), ['pool.created', 'worker.running', 'pool.deleted', 'worker.stopped']);
  });
});
