// A `java` that maps Flink's classes from a class-data-sharing archive, which makes a JVM's start much cheaper.
// make_quick_java.js makes it. Without it, the tests use the plain `java`.
import { execFileSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import { existsSync, readdirSync, realpathSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { ROOT } from './gateway.js';

export const plainJava = () => realpathSync(execFileSync('sh', ['-c', 'command -v java'], { encoding: 'utf8' }).trim());

/** In the order of a worker's class path. @param {string} home */
export function jarsOf(home) {
  const names = readdirSync(join(home, 'lib')).filter((name) => name.endsWith('.jar')).sort();
  const isDist = (/** @type {string} */ name) => name.startsWith('flink-dist');
  return [...names.filter((name) => !isDist(name)), ...names.filter(isDist)].map((name) => join(home, 'lib', name));
}

/** An archive fits one JVM and one set of jars. @param {string} home */
export function quickJavaHome(home) {
  const files = [plainJava(), ...jarsOf(home)].map((file) => `${file} ${statSync(file).mtimeMs}`);
  return join(ROOT, '.cache', `java-${createHash('sha256').update(files.join()).digest('hex').slice(0, 12)}`);
}

/** The program to run Flink with. Its first argument must be -cp. @param {string} home */
export function javaFor(home) {
  const java = join(quickJavaHome(home), 'bin/java');
  return existsSync(java) ? java : 'java';
}

/** A gateway's flags for running that Flink. @param {string} home */
export const flinkFlags = (home) => ['--flink-home', home, ...(javaFor(home) === 'java' ? [] : ['--flink-java-home', quickJavaHome(home)])];
