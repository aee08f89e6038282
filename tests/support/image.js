import { execFileSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import { chmodSync, cpSync, mkdirSync, readdirSync, realpathSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { temporaryFolder } from './lifetime.js';

// A container image made of this machine's files, and shaped like Flink's official one: Flink belongs to user
// 9999, and the entry point turns into that user.

const PROGRAMS = 'sh bash cat chmod chown chroot cp date env find grep id ln mkdir mv printenv sed sleep sort stat tail touch tr uname wc';
const ENTRY_POINT = `#!/bin/sh
[ "$(id -u)" != 0 ] || set -- chroot --userspec=9999:9999 --skip-chdir / "$@"
exec "$@"
`;
const ENV = ['PATH=/opt/java/bin:/usr/bin', 'JAVA_HOME=/opt/java', 'FLINK_HOME=/opt/flink'];

const run = (program, ...args) => execFileSync(program, args, { encoding: 'utf8', stdio: ['ignore', 'pipe', 'pipe'] });

/** @param {string} root @param {string} flinkHome */
function fill(root, flinkHome) {
  for (const folder of ['usr/bin', 'etc', 'tmp', 'opt/flink/lib']) mkdirSync(join(root, folder), { recursive: true });
  symlinkSync('usr/bin', join(root, 'bin'));
  const modules = 'java.se,jdk.management,jdk.unsupported,jdk.security.auth,jdk.compiler';
  run('jlink', '--add-modules', modules, '--no-header-files', '--no-man-pages', '--output', join(root, 'opt/java'));
  for (const name of PROGRAMS.split(' ')) cpSync(realpathSync(run('which', name).trim()), join(root, 'usr/bin', name));
  const linked = run('sh', '-c', 'ldd "$0"/usr/bin/* "$0"/opt/java/lib/server/libjvm.so "$0"/opt/java/lib/libzip.so', root);
  for (const [, library] of linked.matchAll(/\s(\/\S+) \(0x/g)) {
    if (!library.startsWith(root)) cpSync(realpathSync(library), join(root, library));
  }
  for (const jar of readdirSync(join(flinkHome, 'lib')).filter((name) => /^(flink-dist|flink-connector-files|log4j)/.test(name))) {
    cpSync(realpathSync(join(flinkHome, 'lib', jar)), join(root, 'opt/flink/lib', jar));
  }
  writeFileSync(join(root, 'etc/passwd'), 'root:x:0:0::/root:/bin/sh\nflink:x:9999:9999::/opt/flink:/bin/sh\n');
  writeFileSync(join(root, 'etc/group'), 'root:x:0:\nflink:x:9999:\n');
  writeFileSync(join(root, 'docker-entrypoint.sh'), ENTRY_POINT, { mode: 0o755 });
  run('chown', '-R', '9999:9999', join(root, 'opt/flink'));
  chmodSync(root, 0o755);
  chmodSync(join(root, 'tmp'), 0o1777);
}

/**
 * Gives a folder that holds NAME.tar, as `docker save` once wrote it. Both `docker load` and an agent's
 * --docker_registry read that.
 * @param {import('./lifetime.js').Owner} owner @param {string} name @param {string} flinkHome
 */
export function makeFlinkImage(owner, name, flinkHome) {
  const [root, parts, registry] = [temporaryFolder(owner), temporaryFolder(owner), temporaryFolder(owner)];
  fill(root, flinkHome);
  const id = createHash('sha256').update(root).digest('hex');
  mkdirSync(join(parts, id));
  run('tar', '-cf', join(parts, id, 'layer.tar'), '-C', root, '.');
  const config = { Env: ENV, Entrypoint: ['/docker-entrypoint.sh'], Cmd: ['help'], WorkingDir: '/opt/flink' };
  writeFileSync(join(parts, id, 'json'), JSON.stringify({ id, created: new Date(), config, os: 'linux' }));
  writeFileSync(join(parts, id, 'VERSION'), '1.0');
  writeFileSync(join(parts, 'repositories'), JSON.stringify({ [name]: { latest: id } }));
  run('tar', '-cf', join(registry, `${name}.tar`), '-C', parts, '.');
  return registry;
}
