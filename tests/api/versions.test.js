import assert from 'node:assert/strict';
import test from 'node:test';
import { assertRefused, startChecked } from '../support/checked_gateway.js';
import { AGENTS, sleepers } from '../support/pools.js';

test("a change that was based on an old reading does not overwrite another caller's", async (t) => {
  const gateway = await startChecked(t, { agents: AGENTS });
  const tagOf = async (...request) => (await gateway.request(...request)).headers.get('etag');
  const created = await tagOf('POST', '/v1/pools', sleepers('p'));
  await gateway.waitForWorkers('p', 'running', 1);
  await gateway.stop();
  await gateway.start();
  const { body: read, headers } = await gateway.request('GET', '/v1/pools/p');
  assert.equal(headers.get('etag'), created, 'neither the status nor a restart changes it');
  assert.equal(await tagOf('PUT', '/v1/pools/p', read, { 'if-match': created }), created);

  const scaled = await tagOf('PATCH', '/v1/pools/p', { count: 2 }, { 'if-match': `"other", W/${created}` });
  for (const [method, body] of [['PUT', { ...read, priority: 5 }], ['PATCH', { count: 0 }], ['DELETE']]) {
    assertRefused(await gateway.request(method, '/v1/pools/p', body, { 'if-match': created }), 412, /^If-Match: .*read it again/);
  }
  const { count, priority } = await gateway.get('/v1/pools/p');
  assert.deepEqual([count, priority], [2, 0]);

  const urgent = await tagOf('PUT', '/v1/pools/p', { ...read, count: 2, priority: 5 }, { 'if-match': scaled });
  assert.equal((await gateway.request('DELETE', '/v1/pools/p', undefined, { 'if-match': '*' })).status, 200);
  const again = await tagOf('POST', '/v1/pools', sleepers('p'));
  assert.equal(new Set([created, scaled, urgent, again]).size, 4);
});

test("a driver's pool refuses a count that its owner would undo", async (t) => {
  const gateway = await startChecked(t, { agents: AGENTS });
  await gateway.call('POST', '/v1/pools', sleepers('p', { count: 0, managed_by: 'owner', lease: '10m' }));
  assertRefused(await gateway.request('PATCH', '/v1/pools/p', { count: 2 }), 409, /^count: .*parallelism/);
});
