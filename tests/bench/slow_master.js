// A large deletion over a slow link, and leaders that cannot work. Usage: node tests/bench/slow_master.js [NAME...]
import { once } from 'node:events';
import { connect, createServer } from 'node:net';
import { setTimeout as pause } from 'node:timers/promises';
import { startGateway } from '../support/gateway.js';
import { startGroup } from '../support/group.js';
import { atEnd } from '../support/lifetime.js';
import { startPostgres } from '../support/postgres.js';
import { atMost, percentile, printFigure } from './figures.js';
import { allRunning, chosen, pollUntil, pool, scaled, send, startMaster, timed, withOwner } from './harness.js';

const CALL_MS = 9;
const NEWCOMER_EVERY_MS = 5000;

/** Holds each call up for `delayMs`, and counts the KILLs. @param {import('../support/lifetime.js').Owner} owner @param {string} master HOST:PORT */
async function startSlowLink(owner, master) {
  const link = { address: '', delayMs: 0, kills: 0, acknowledgements: 0 };
  const [host, port] = master.split(':');
  const server = createServer({ noDelay: true }, (client) => {
    const upstream = connect({ host, port: Number(port), noDelay: true });
    client.on('data', (bytes) => {
      if (bytes.includes('"type":"KILL"')) link.kills++;
      if (bytes.includes('"type":"ACKNOWLEDGE"')) link.acknowledgements++;
      if (link.delayMs > 0) setTimeout(() => upstream.write(bytes), link.delayMs);
      else upstream.write(bytes);
    });
    client.on('error', () => {}).on('close', () => upstream.destroy());
    upstream.on('error', () => client.destroy()).pipe(client);
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  atEnd(owner, () => server.close());
  link.address = `127.0.0.1:${server.address().port}`;
  return link;
}

/** @param {() => number} count */
async function untilSteady(count) {
  for (let seen; seen !== count(); await pause(1000)) seen = count();
}

/** The milliseconds from the POST of a new pool until its worker runs. */
async function timeToStart(gateway, id) {
  const began = performance.now();
  await timed(gateway, '/v1/pools', pool(id, 1));
  await pollUntil(gateway, `/v1/workers?pool=${id}&state=running`, `${id} to run`, ({ workers }) => workers.length === 1);
  return performance.now() - began;
}

async function deletion(owner) {
  const workers = scaled(10_000, 100);
  const master = await startMaster(owner, Math.ceil(workers / 8) + 10);
  const link = await startSlowLink(owner, master.address);
  const gateway = await startGateway(owner, { master: link.address });
  await timed(gateway, '/v1/pools', pool('large', workers));
  await allRunning(gateway, workers);
  // The launches' acknowledgements are no part of this.
  await untilSteady(() => link.acknowledgements);
  link.delayMs = CALL_MS;

  const began = performance.now();
  await gateway.call('DELETE', '/v1/pools/large');
  let seconds;
  const ended = pollUntil(gateway, '/v1/status', 'the deletion', (status) => status.workers.stopping === 0, 250);
  const timing = ended.then(() => (seconds = (performance.now() - began) / 1000));
  const starts = [];
  do {
    starts.push(await timeToStart(gateway, `newcomer-${starts.length}`));
    await Promise.race([timing, pause(NEWCOMER_EVERY_MS)]);
  } while (seconds === undefined);
  // A KILL that is still queued counts too.
  await untilSteady(() => link.kills);

  printFigure(`deleting ${workers} workers at ${CALL_MS} ms a call`, seconds, 's');
  printFigure(`  slowest of ${starts.length} starts of another pool meanwhile`, Math.max(...starts), 'ms', atMost(1000));
  printFigure('  their median', percentile(starts, 0.5), 'ms');
  printFigure('  KILLs for each 100 workers', (100 * link.kills) / workers, '', atMost(120));
  if (link.kills < workers) throw new Error(`only ${link.kills} KILLs were counted`);
}

const FAULTS = {
  "a leader's connections to the master are reset": (leader) => leader.masterRelay.reset(),
  "a leader's link to the master falls silent": (leader) => leader.masterRelay.silence(),
  "a leader's scheduler hangs in a commit": async (leader, database, owner) => {
    await database.freezeCommits(owner);
    send(leader, 'POST', '/v1/pools', pool('stuck', 0));
  },
};

async function replacement() {
  for (const [name, strike] of Object.entries(FAULTS)) {
    await withOwner(async (owner) => {
      const database = await (await startPostgres(owner)).createDatabase();
      const group = await startGroup(owner, database, { master: (await startMaster(owner, 20)).address, count: 0, direct: true });
      const [leader, standby] = [await group.addWithMasterRelay(), await group.addWithMasterRelay()];
      await timeToStart(leader, 'before');
      const began = performance.now();
      await strike(leader, database, owner);
      await standby.child.logged(/this gateway leads/, 300);
      await timeToStart(standby, 'after');
      printFigure(name, (performance.now() - began) / 1000, 's', atMost(30));
    });
  }
}

for (const [, benchmark] of chosen({ deletion: () => withOwner(deletion), replacement })) await benchmark();
