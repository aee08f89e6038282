import assert from 'node:assert/strict';
import { mkdirSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { setTimeout as pause } from 'node:timers/promises';
import { CheckedGateway } from '../support/checked_gateway.js';
import { Child } from '../support/child.js';
import { FLINK_2_2, JVM_SECONDS } from '../support/flink.js';
import { BINARY, ROOT } from '../support/gateway.js';
import { temporaryFolder, until } from '../support/lifetime.js';
import { BRIDGE, onOwnNetwork } from '../support/machines.js';
import { startMesos, WITHOUT_MESOS } from '../support/mesos.js';
import { idsOf, sleepers } from '../support/pools.js';
import { startZooKeeper } from '../support/zookeeper.js';

// An application's default.
const UNREACHABLE_GRACE_SECONDS = 15;

/** The README's lines for a cluster: those that start the gateway, and those that run the example. */
function commandsOfReadme() {
  const section = readFileSync(join(ROOT, 'README.md'), 'utf8').split('\nOn a cluster')[1];
  return [...section.matchAll(/```sh\n([^`]*)```/g)].slice(0, 2).map(([, lines]) => lines.replace('/opt/flink', FLINK_2_2.home));
}

/** What those lines need of a checkout. The example's state goes there too. */
function makeCheckout(t) {
  const folder = temporaryFolder(t);
  symlinkSync(dirname(BINARY), join(folder, 'build'));
  mkdirSync(join(folder, 'config'));
  const example = readFileSync(join(ROOT, 'config/counter.yaml'), 'utf8');
  writeFileSync(join(folder, 'config/counter.yaml'), example.replace('/tmp/counter', join(folder, 'state')));
  return folder;
}

const options = { file: import.meta.url, host: 'zk-1', skip: WITHOUT_MESOS || FLINK_2_2.skip };

onOwnNetwork('Mesos: agents that are other machines', options, async (t, network) => {
  const own = await network.addMachine('gateway');
  const machines = {};
  for (const name of ['agent-1', 'agent-2', 'agent-3']) machines[name] = await network.addMachine(name);
  // Each has room for one process of the example.
  const agents = Object.values(machines).map(({ name, ip, enter }) => ({ hostname: name, ip, enter, resources: 'cpus:0.75;mem:2048;disk:1000;ports:[31000-31099]' }));
  const masterFlags = { ip: BRIDGE, hostname: 'zk-1', agent_ping_timeout: '3secs', max_agent_ping_timeouts: 5 };
  const mesos = await startMesos(t, agents, { zooKeeper: await startZooKeeper(t, { host: BRIDGE, port: 2181 }), masterFlags });
  const shell = (owner, cwd, lines) => new Child(owner, [...own.enter, 'bash', '-ec', lines], { cwd });

  for (const [what, flags, warning, cure] of [
    ['listens on loopback', '', /start only on this machine/, /fetches from the gateway at http:\/\/127.0.0.1:8470, .* set listen and token_file, or advertise_url/],
    ['advertises a closed port', '--advertise-url http://gateway:1', /listening/, /agent-\d must reach the gateway at http:\/\/gateway:1, so check advertise_url/],
  ]) {
    await t.test(`a gateway that ${what} names the setting at the first launch`, async (t) => {
      const cwd = makeCheckout(t);
      writeFileSync(join(cwd, 'pool.json'), JSON.stringify(sleepers('p', { env: { PRIVATE: 'value' }, restart: 'never' })));
      const gateway = shell(t, cwd, `exec build/offergate serve --master zk://zk-1:2181/mesos --mesos-failover-timeout 1s ${flags}`);
      await gateway.logged(/is listening on/);
      assert.match(gateway.log, warning);
      await shell(t, cwd, 'build/offergate apply -f pool.json --wait').logged(cure);
    });
  }

  await t.test('a gateway that finds no route to Mesos refuses to guess its address', async (t) => {
    const lines = 'echo "admin write secret" >tokens; exec build/offergate serve --master 10.78.0.1 --listen 0.0.0.0 --token-file tokens';
    const gateway = shell(t, makeCheckout(t), lines);
    await gateway.logged(/advertise_url: there is no route to 10.78.0.1/);
    assert.equal(await gateway.exited, 2);
  });

  const checkout = makeCheckout(t);
  const [serve, apply] = commandsOfReadme();
  await shell(t, checkout, serve.replace(/^(?=build\/offergate serve)/m, 'exec ')).logged(/is listening on/);
  const gateway = new CheckedGateway(t, { token: readFileSync(join(checkout, 'tokens'), 'utf8').trim().split(' ')[2] });
  gateway.url = `http://${own.ip}:8470`;
  const status = async () => (await gateway.get('/v1/applications/counter')).status;
  const workers = () => gateway.workers('', 'active');
  const taskManager = async () => (await gateway.workers('counter-taskmanager', 'active'))[0];
  const printed = (id) => readFileSync(join(mesos.sandboxOf(id), 'stdout'), 'utf8').match(/^\d+$/gm)?.map(Number) ?? [];
  const countsOn = (id) => {
    const before = printed(id).length;
    return until(`${id} to count`, () => printed(id).length > before && printed(id), JVM_SECONDS);
  };

  await t.test("the README's commands run the example", async (t) => {
    const client = shell(t, checkout, apply);
    assert.equal(await client.exited, 0, client.log);
    assert.equal(new Set((await workers()).map(({ hostname }) => hostname)).size, 2);
    assert.equal((await countsOn((await taskManager()).id))[0], 1);
  });

  await t.test('the loss of an agent costs the job one restart, from its checkpoint', async () => {
    const lost = await taskManager();
    machines[lost.hostname].unplug();
    await mesos.cutPower(lost.hostname);
    const next = await until('another TaskManager', async () => (await gateway.workers('counter-taskmanager', 'running')).find(({ id }) => id !== lost.id), JVM_SECONDS);
    const [first] = await countsOn(next.id);
    assert.ok(first > 1 && first <= printed(lost.id).at(-1) + 1, `it went on at ${first}`);
    await gateway.waitFor('/v1/applications/counter', ({ status }) => status.phase === 'running', JVM_SECONDS);
    const { restarts, run } = await status();
    assert.deepEqual({ restarts, run }, { restarts: 1, run: 1 });
  });

  await t.test("a restart of the other agents' daemons, longer than the grace, costs none", async () => {
    const before = await workers();
    const { id } = await taskManager();
    const daemons = before.map(({ hostname }) => mesos.agents[hostname]);
    for (const daemon of daemons) await daemon.child.stop();
    await gateway.waitForWorkers('', 'unreachable', 2);
    await pause((UNREACHABLE_GRACE_SECONDS + 10) * 1000);
    await countsOn(id);
    assert.equal((await status()).phase, 'running');
    for (const daemon of daemons) await daemon.start();
    assert.deepEqual(idsOf(await gateway.waitForReady('', 2, JVM_SECONDS)), idsOf(before));
    const numbers = await countsOn(id);
    assert.equal(numbers.at(-1) - numbers[0], numbers.length - 1);
    const { phase, restarts, run } = await status();
    assert.deepEqual({ phase, restarts, run }, { phase: 'running', restarts: 1, run: 1 });
  });
});
