// Makes the `java` of quick_java.js for each installed Flink, unless it is there.
import { execFileSync } from 'node:child_process';
import { copyFileSync, existsSync, mkdirSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { CHEAP_JVM, compileJar, FLINK_1_20, FLINK_2_2, LOG_TO_CONSOLE } from './flink.js';
import { jarsOf, plainJava, quickJavaHome } from './quick_java.js';

const quoted = (/** @type {string} */ text) => `'${text.replaceAll("'", "'\\''")}'`;

for (const { home, skip } of [FLINK_2_2, FLINK_1_20]) {
  const folder = skip ? '' : quickJavaHome(home);
  if (skip || existsSync(join(folder, 'bin/java'))) continue;
  const [jar, archive, scratch] = ['rehearsal.jar', 'classes.jsa', 'scratch'].map((name) => join(folder, name));
  const classPath = [...jarsOf(home), jar].join(':');
  rmSync(folder, { recursive: true, force: true });
  for (const name of ['bin', 'scratch']) mkdirSync(join(folder, name), { recursive: true });
  copyFileSync(await compileJar('Rehearsal', home), jar);
  writeFileSync(join(scratch, 'log4j.properties'), LOG_TO_CONSOLE);
  const options = [...CHEAP_JVM, `-XX:ArchiveClassesAtExit=${archive}`, '--add-opens=java.base/java.util=ALL-UNNAMED'];
  options.push(`-Djava.io.tmpdir=${scratch}`, `-Dlog4j.configurationFile=${scratch}/log4j.properties`);
  execFileSync(plainJava(), [...options, '-cp', classPath, 'Rehearsal', scratch], { encoding: 'utf8', maxBuffer: Infinity });
  rmSync(scratch, { recursive: true });
  // The JVM uses an archive only if the class path begins as it did in the rehearsal.
  const script = `#!/bin/sh
case "$1 $2" in "-cp "*${quoted(join(home, 'lib/'))}*) ;; *) exec ${quoted(plainJava())} "$@" ;; esac
class_path=$2
shift 2
exec ${quoted(plainJava())} -XX:SharedArchiveFile=${quoted(archive)} -cp ${quoted(classPath)}:"$class_path" "$@"
`;
  writeFileSync(join(folder, 'bin/java'), script, { mode: 0o755 });
}
