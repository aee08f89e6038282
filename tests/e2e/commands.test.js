import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, readFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { dirname, join } from 'node:path';
import { startChecked } from '../support/checked_gateway.js';
import { atEnd, temporaryFile, temporaryFolder, until } from '../support/lifetime.js';
import { onEachMaster } from '../support/mesos.js';
import { AGENTS, scripts, sleepers } from '../support/pools.js';

/** Runs `script` once in each worker, and returns the workers with what they printed. */
async function outputsOf(t, gateway, id, script, fields = {}) {
  const folder = temporaryFolder(t);
  const pool = scripts(id, `exec >"$1/$OFFERGATE_WORKER_ID"; ${script}`, { restart: 'never', ...fields }, [folder]);
  const { count } = await gateway.call('POST', '/v1/pools', pool);
  const workers = await gateway.waitForWorkers(id, 'finished', count);
  return workers.map((worker) => ({ ...worker, output: readFileSync(join(folder, worker.id), 'utf8') }));
}

onEachMaster('a command gets its id and its own ports', {}, async (t, cluster) => {
  const gateway = await startChecked(t, { master: cluster.address });
  const fields = { count: 2, ports: [{ name: 'http' }, {}], placement: { constraints: 'rack:r1' } };
  const workers = await outputsOf(t, gateway, 'p', 'echo "$OFFERGATE_WORKER_ID $PORT0 $PORT1"', fields);
  for (const { id, ports, output } of workers) assert.equal(output, `${id} ${ports.http} ${ports.PORT1}\n`);
  assert.equal(new Set(workers.flatMap(({ ports }) => Object.values(ports))).size, 4);
  const [fixed] = await outputsOf(t, gateway, 'fixed', 'echo "$PORT0"', { ports: [{ port: 31150 }] });
  assert.deepEqual([fixed.output, fixed.hostname], ['31150\n', 'gpu-1']);
});

onEachMaster('uris are fetched, unpacked and cached, and a failed fetch fails the worker', {}, async (t, cluster) => {
  const archive = execFileSync('tar', ['-cz', '-C', dirname(temporaryFile(t, 'packed.txt', 'packed\n')), 'packed.txt']);
  const files = { '/data.tgz': archive, '/tool': Buffer.from('#!/bin/sh\necho ran\n') };
  const downloads = [];
  const server = createServer(({ method, url }, response) => {
    if (method === 'GET') downloads.push(url);
    response.writeHead(url in files ? 200 : 404, { 'content-length': files[url]?.length ?? 0 }).end(files[url]);
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  atEnd(t, () => server.close());
  const base = `http://127.0.0.1:${server.address().port}`;

  const gateway = await startChecked(t, { master: cluster.address });
  const uris = [
    { value: `${base}/data.tgz`, cache: true },
    { value: `${base}/tool`, output_file: 'bin/run', executable: true },
  ];
  const workers = await outputsOf(t, gateway, 'p', 'cat packed.txt; bin/run', {
    count: 2,
    uris,
    placement: { constraints: 'rack:r1' },
  });
  assert.deepEqual(
    workers.map(({ output }) => output),
    ['packed\nran\n', 'packed\nran\n'],
  );
  assert.deepEqual(downloads.sort(), ['/data.tgz', '/tool', '/tool']);

  await gateway.call('POST', '/v1/pools', sleepers('missing', { restart: 'never', uris: [`${base}/none`] }));
  assert.match((await gateway.waitForWorkers('missing', 'failed', 1))[0].message, /Failed to fetch/);
});

onEachMaster(
  'the restart policy decides which ended workers are replaced, and a failed one shows its exit',
  {},
  async (t, cluster) => {
    const gateway = await startChecked(t, { master: cluster.address, args: ['--workers-backoff-initial', '50ms'] });
    const folder = temporaryFolder(t);
    const cases = [
      ['always', 0, ['finished', 'running']],
      ['always', 3, ['failed', 'running']],
      ['on-failure', 0, ['finished']],
      ['on-failure', 3, ['failed', 'running']],
      ['never', 0, ['finished']],
      ['never', 3, ['failed']],
    ];
    const onlyFirstEnds = 'mkdir "$1/$OFFERGATE_POOL" && exit "$2"; exec sleep 600';
    for (const [restart, exit] of cases)
      await gateway.call(
        'POST',
        '/v1/pools',
        scripts(`${restart}-${exit}`, onlyFirstEnds, { restart }, [folder, String(exit)]),
      );
    for (const [restart, exit, states] of cases) {
      const id = `${restart}-${exit}`;
      const { workers } = await gateway.waitFor(
        `/v1/workers?pool=${id}`,
        (page) => `${page.workers.map(({ state }) => state).sort()}` === `${states}`,
      );
      if (exit !== 0)
        assert.equal(workers.find(({ state }) => state === 'failed').message, 'Command exited with status 3');
      assert.equal((await gateway.get(`/v1/pools/${id}`)).status.done, states.includes('running') ? 0 : 1);
    }
  },
);

onEachMaster(
  'a worker that ignores SIGTERM is killed after its kill_grace, with its children',
  {},
  async (t, cluster) => {
    const gateway = await startChecked(t, { master: cluster.address });
    const folder = temporaryFolder(t);
    const stubborn = `trap 'touch "$1/warned"' TERM; touch "$1/ready"; while :; do sleep 600 & wait; done`;
    await gateway.run(scripts('p', stubborn, { kill_grace: '2s' }, [folder]));
    await until('the trap to be set', () => existsSync(join(folder, 'ready')));
    await gateway.call('DELETE', '/v1/pools/p');
    await gateway.waitForWorkers('p', 'stopped', 1, 25);
    assert.ok(existsSync(join(folder, 'warned')));
    await cluster.waitUntilEmpty();
  },
);

const reserving = [
  { hostname: 'mixed-1', resources: 'cpus:2;cpus(flink):2.5;mem:1024;mem(flink):1024;disk:1000;network:100' },
  { ...AGENTS[0], resources: 'cpus:1;mem:512;disk:1000' },
];

onEachMaster(
  'a launch takes reserved and unreserved resources together, and another role only the unreserved',
  { agents: reserving },
  async (t, cluster) => {
    const gateway = await startChecked(t, { master: cluster.address, args: ['--role', 'flink,batch'] });
    const large = { cpus: 3, memory: '1536m', resources: { network: 60 } };
    await gateway.call('POST', '/v1/pools', sleepers('outsider', { ...large, role: 'batch' }));
    await gateway.waitFor('/v1/pools/outsider', ({ status }) =>
      status.reasons.some(({ message }) => message.includes('the most on one agent is 2 in all (mixed-1)')),
    );
    await gateway.run(sleepers('insider', large));
    await gateway.run(sleepers('rest', { role: 'batch', cpus: 1.5, resources: { network: 40 } }));

    const { agents } = await cluster.operate('GET_AGENTS');
    const cpus = agents.flatMap((agent) => agent.allocated_resources ?? []).filter(({ name }) => name === 'cpus');
    const total = (filter) => cpus.filter(filter).reduce((sum, { scalar }) => sum + scalar.value, 0);
    assert.deepEqual([total((piece) => piece.reservations?.length), total(() => true)], [2.5, 4.5]);
    assert.equal((await gateway.workers('outsider'))[0].state, 'pending');
  },
);
