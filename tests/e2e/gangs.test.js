import assert from 'node:assert/strict';
import { startChecked } from '../support/checked_gateway.js';
import { onEachMaster } from '../support/mesos.js';
import { AGENTS_WITH_REAL_PORTS, idsOf, sleepers } from '../support/pools.js';

// Listens on its own port, greets every peer, and prints the ranks that have greeted it.
const MEET = `
  const net = require('node:net');
  const { OFFERGATE_RANK: rank, OFFERGATE_SIZE: size, OFFERGATE_PEERS: peers } = process.env;
  const addresses = peers.split(',').map((peer) => peer.split(':').reverse());
  const met = new Set();
  net.createServer((socket) => socket.on('data', (name) => {
    if (met.add(String(name)).size === Number(size)) console.log('rank', rank, 'met', [...met].sort().join());
  })).listen(...addresses[rank]);
  const greet = (peer) => net.connect(...peer).on('error', () => setTimeout(greet, 50, peer)).end(rank);
  addresses.forEach(greet);`;

onEachMaster('the workers of a gang find each other, and all start again when one is killed', { agents: AGENTS_WITH_REAL_PORTS }, async (t, cluster) => {
  const gateway = await startChecked(t, { master: cluster.address });
  const placement = { gang: true, restart_together: true, strategy: 'spread' };
  const command = { argv: [process.execPath, '-e', MEET] };
  await gateway.call('POST', '/v1/pools', sleepers('g', { count: 3, cpus: 2, memory: '256m', ports: [{ name: 'peer' }], placement, command }));
  const meet = async () => {
    const workers = await gateway.waitForWorkers('g', 'running', 3);
    assert.deepEqual(workers.map(({ rank }) => rank).sort(), [0, 1, 2]);
    for (const { id, rank } of workers) {
      await gateway.waitFor(`/v1/workers/${id}/logs`, ({ stdout }) => stdout.includes(`rank ${rank} met 0,1,2`));
    }
    return workers;
  };
  const first = await meet();

  process.kill(cluster.processes().find(({ argv }) => argv[0] === process.execPath).pid, 'SIGKILL');
  const stopped = await gateway.waitForWorkers('g', 'stopped', 2);
  assert.deepEqual(stopped.map(({ reason }) => reason), ['gang', 'gang']);
  assert.equal(new Set(idsOf([...first, ...(await meet())])).size, 6);
});

const agents = ['a', 'b', 'c'].map((hostname, index) => ({
  hostname,
  resources: `cpus:4;mem:4096;disk:1000;ports:[${31000 + 100 * index}-${31099 + 100 * index}]`,
}));
const trainers = sleepers('g', { count: 3, cpus: 3, memory: '512m', placement: { gang: true } });

for (const limits of [{ cpus: 10 }, { mem: 5000 }, { cpus: 9, mem: 1536 }]) {
  onEachMaster(`a gang starts whole under a quota of ${JSON.stringify(limits)}`, { agents }, async (t, cluster) => {
    await cluster.setQuota('flink', limits);
    const gateway = await startChecked(t, { master: cluster.address, args: ['--role', 'flink'] });
    const workers = await gateway.run(trainers, 120);
    assert.equal(new Set(workers.map(({ launched_at }) => launched_at)).size, 1);
    assert.equal((await gateway.workers('g')).length, 3);
    assert.deepEqual((await gateway.get('/v1/orphans')).orphans, []);
  });
}

onEachMaster('a gang that the quota cannot hold says so, and starts when it is raised', { agents }, async (t, cluster) => {
  await cluster.setQuota('flink', { cpus: 8 });
  const gateway = await startChecked(t, { master: cluster.address, args: ['--role', 'flink'] });
  await gateway.call('POST', '/v1/pools', trainers);
  const { status } = await gateway.waitFor('/v1/pools/g', (pool) => pool.status.reasons[0].reason === 'quota');
  assert.match(status.reasons[0].message, /needs 9 cpus, and Mesos's quota limits role 'flink' to 8 cpus/);
  await gateway.waitFor('/v1/reservations', ({ reservations }) => reservations.length === 0);
  await cluster.setQuota('flink', { cpus: 12 });
  await gateway.waitForWorkers('g', 'running', 3);
});
