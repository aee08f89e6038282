// Machines with a network of their own, on one bridge. It is all inside namespaces that end with the test.
import assert from 'node:assert/strict';
import { execFileSync, spawnSync } from 'node:child_process';
import { appendFileSync, readlinkSync } from 'node:fs';
import { hostname } from 'node:os';
import { test } from 'node:test';
import { fileURLToPath } from 'node:url';
import { Child } from './child.js';
import { temporaryFile, until } from './lifetime.js';

/** @typedef {import('./lifetime.js').Owner} Owner */

const UNSHARE = ['unshare', '--net', '--mount', '--pid', '--fork', '--kill-child', '--mount-proc'];
const INSIDE = 'OFFERGATE_TEST_IS_UNSHARED';

/** @param {string[]} argv */
const run = ([program, ...args]) => execFileSync(program, args);

/** The test's own process is the machine with this address. */
export const BRIDGE = '10.77.0.1';

class Network {
  #machines = 0;

  /** @param {Owner} owner @param {string} name Of the test's own machine. */
  constructor(owner, name) {
    this.owner = owner;
    this.hosts = temporaryFile(owner, 'hosts', `127.0.0.1 localhost\n${BRIDGE} ${name} ${hostname()}\n`);
    run(['mount', '--bind', this.hosts, '/etc/hosts']);
    for (const line of ['link set lo up', 'link add name lan type bridge', `address add ${BRIDGE}/24 dev lan`, 'link set lan up']) run(['ip', ...line.split(' ')]);
  }

  /** `enter` goes before a command to run it there. @param {string} name */
  async addMachine(name) {
    const number = ++this.#machines;
    const [ip, cable] = [`10.77.0.${number + 1}`, `cable${number}`];
    const { pid } = new Child(this.owner, ['unshare', '--net', '--uts', 'sleep', 'infinity']).process;
    await until(`the namespace of ${name}`, () => readlinkSync(`/proc/${pid}/ns/net`) !== readlinkSync('/proc/self/ns/net'));
    const enter = ['nsenter', `--target=${pid}`, '--net', '--uts'];
    run(['ip', 'link', 'add', 'name', cable, 'up', 'master', 'lan', 'type', 'veth', 'peer', 'name', 'eth0', 'netns', String(pid)]);
    for (const line of [`hostname ${name}`, 'ip link set lo up', `ip address add ${ip}/24 dev eth0`, 'ip link set eth0 up']) run([...enter, ...line.split(' ')]);
    appendFileSync(this.hosts, `${ip} ${name}\n`);
    return { name, ip, enter, unplug: () => run(['ip', 'link', 'set', cable, 'down']) };
  }
}

/**
 * Declares a file's only test, which runs in a second process of that file.
 * @param {string} name
 * @param {{file: string, host: string, skip: string | false}} options `file` is import.meta.url.
 * @param {(t: import('node:test').TestContext, network: Network) => Promise<void>} body
 */
export function onOwnNetwork(name, { file, host, skip }, body) {
  if (process.env[INSIDE]) return test(name, (t) => body(t, new Network(t, host)));
  const mayUnshare = () => spawnSync(UNSHARE[0], [...UNSHARE.slice(1), 'ip', 'link', 'add', 'lan', 'type', 'bridge']).status === 0;
  return test(name, { skip: skip || (!mayUnshare() && 'it needs root, unshare and ip, to make network namespaces') }, async (t) => {
    // As the first process, a shell reaps orphans. The empty variable makes Node report in text.
    const argv = [...UNSHARE, 'sh', '-c', '"$@" & wait $!', 'init', process.execPath, '--test-reporter=spec', fileURLToPath(file)];
    const child = new Child(t, argv, { env: { [INSIDE]: '1', NODE_TEST_CONTEXT: '' } });
    assert.equal(await child.exited, 0, child.log);
    assert.match(child.log, /pass [1-9]/);
    t.diagnostic(child.log);
  });
}
