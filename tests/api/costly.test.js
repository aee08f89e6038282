// How long the legal ones take is measured by tests/bench/costly.js.
import assert from 'node:assert/strict';
import { once } from 'node:events';
import { connect } from 'node:net';
import test from 'node:test';
import { assertRefused, startChecked } from '../support/checked_gateway.js';
import { atEnd } from '../support/lifetime.js';
import { AGENTS, sleepers } from '../support/pools.js';

test('a request past a limit on cost is refused with its field and the cure', async (t) => {
  const gateway = await startChecked(t, { agents: AGENTS });
  const env = Object.fromEntries(Array.from({ length: 120 }, (_, index) => [`V${index}`, 'x'.repeat(30_000)]));
  const constraints = Array(99).fill(['hostname', 'LIKE', '(.?){1000}z1']);
  for (const path of ['/v1/pools', '/v1/plan']) {
    assertRefused(await gateway.request('POST', path, sleepers('p', { count: 2000, env })), 400, /^env: .*at most 1m; pass/);
    assertRefused(await gateway.request('POST', path, sleepers('p', { placement: { constraints } })), 400, /^placement\.constraints: .*shorten/);
  }
  const pools = [1, 2, 3, 4].map((number) => sleepers(`p${number}`, { count: 50_000 }));
  assertRefused(await gateway.request('POST', '/v1/plan', pools), 400, /count: a plan has at most 50000 workers/);
  assert.deepEqual((await gateway.get('/v1/pools')).pools, []);
});

test('a probe is answered while 600 clients have yet to finish their requests', async (t) => {
  const gateway = await startChecked(t, { agents: AGENTS });
  let answered = 0;
  for (let client = 0; client < 600; client++) {
    const socket = connect(Number(new URL(gateway.url).port), '127.0.0.1');
    atEnd(t, () => socket.destroy());
    await once(socket, 'connect');
    socket.on('error', () => {}).on('data', () => answered++).write('POST /v1/pools HTTP/1.1\r\nContent-Length: 100\r\n\r\n{');
  }
  assert.deepEqual([await gateway.get('/healthz'), answered], [{ status: 'ok' }, 0]);
});
