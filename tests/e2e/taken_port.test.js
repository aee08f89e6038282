import assert from 'node:assert/strict';
import { once } from 'node:events';
import { createServer } from 'node:net';
import test from 'node:test';
import { startChecked } from '../support/checked_gateway.js';
import { atEnd } from '../support/lifetime.js';
import { sleepers } from '../support/pools.js';

const listen = async (t) => {
  const server = createServer().listen(0, '127.0.0.1');
  await once(server, 'listening');
  atEnd(t, () => server.close());
  return server;
};

test('a port that is taken outside Mesos costs a command one try', async (t) => {
  const servers = [await listen(t), await listen(t)].sort((a, b) => a.address().port - b.address().port);
  const [taken, other] = servers.map((server) => server.address().port);
  // Both stay bound on 127.0.0.1, so that no other test gets them. The worker has the second to itself on 127.0.0.2.
  const blocker = createServer().listen(taken, '127.0.0.2');
  await once(blocker, 'listening');
  atEnd(t, () => blocker.close());
  const agents = [{ hostname: 'only', resources: `cpus:1;mem:1024;ports:[${taken}-${taken},${other}-${other}]` }];
  const gateway = await startChecked(t, { agents, args: ['--workers-backoff-initial', '100ms'] });
  const serve = 'const server = net.createServer().listen(process.env.PORT0, "127.0.0.2", () => server.close())';
  await gateway.call('POST', '/v1/pools', sleepers('web', { restart: 'on-failure', ports: [{ name: 'http' }], command: { argv: [process.execPath, '-e', serve] } }));
  await gateway.waitForWorkers('web', 'finished', 1);
  const ends = (await gateway.workers('web')).map(({ state, ports }) => [state, ports.http]).sort();
  assert.deepEqual(ends, [['failed', taken], ['finished', other]]);
});
