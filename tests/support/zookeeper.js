import { once } from 'node:events';
import { connect } from 'node:net';
import { text } from 'node:stream/consumers';
import { Child } from './child.js';
import { CHEAP_JVM, JVM_SECONDS } from './flink.js';
import { temporaryFile, temporaryFolder, until } from './lifetime.js';
import { freePort } from './mesos.js';

/** Starts Debian's ZooKeeper, by default on loopback, and gives an address for Mesos. @param {import('./lifetime.js').Owner} owner */
export async function startZooKeeper(owner, { host = '127.0.0.1', port = 0 } = {}) {
  port ||= await freePort();
  const settings = {
    dataDir: temporaryFolder(owner),
    clientPortAddress: host,
    clientPort: port,
    tickTime: 1000,
    'admin.enableServer': false,
  };
  const file = temporaryFile(
    owner,
    'zoo.cfg',
    Object.entries(settings)
      .map(([key, value]) => `${key}=${value}\n`)
      .join(''),
  );
  const main = 'org.apache.zookeeper.server.ZooKeeperServerMain';
  const child = new Child(owner, [
    'java',
    ...CHEAP_JVM,
    '-Xmx128m',
    '-cp',
    '/usr/share/java/zookeeper.jar',
    main,
    file,
  ]);
  const serves = async () => {
    if (child.ended) return true;
    const socket = connect(port, host).setTimeout(5000, () => socket.destroy());
    await once(socket, 'connect');
    socket.write('srvr');
    return (await text(socket)).includes('Mode: standalone');
  };
  await until('ZooKeeper to serve', serves, JVM_SECONDS);
  if (child.ended) throw new Error(`ZooKeeper has ended; is Debian's zookeeper package installed?\n${child.log}`);
  return `zk://${host}:${port}/mesos`;
}
