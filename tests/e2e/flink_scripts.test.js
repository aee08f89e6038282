// Starts a TaskManager through Flink's own script and through the gateway, and compares what each says of itself.
import assert from 'node:assert/strict';
import { cpSync, existsSync, mkdirSync, readdirSync, symlinkSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import test from 'node:test';
import { startChecked } from '../support/checked_gateway.js';
import { Child } from '../support/child.js';
import { CHEAP_JVM, FLINK_1_20, FLINK_2_2, JVM_SECONDS, LOG_TO_CONSOLE, WITHOUT_FULL_MATRIX } from '../support/flink.js';
import { temporaryFolder } from '../support/lifetime.js';
import { AGENTS_WITH_REAL_PORTS as agents } from '../support/pools.js';

// Flink logs its environment and configuration before this.
const DESCRIBED = /JaasModule|HadoopModuleFactory/;
const BASE = { 'jobmanager.rpc.address': '127.0.0.1', 'jobmanager.rpc.port': '1', 'env.java.default-opts.taskmanager': CHEAP_JVM.join(' ') };

/** @param {string} folder Holds the folders of Hadoop and HBase. */
const configurationsIn = (folder) => ({
  'quoted and outdated JVM options with variables, and old memory keys': {
    conf: {
      'env.java.opts': '"-Dteam=blue -XX:+UseConcMarkSweepGC -XX:+PrintGCDateStamps -Dgc=${FLINK_LOG_PREFIX}.gc -Dhome=$FLINK_HOME"',
      'env.java.opts.taskmanager': '-Dteam=green -Xmx300m -Xms200m -Dzone=${ZONE:-none}',
      'taskmanager.memory.process.size': '2g',
      'taskmanager.memory.size': '256m',
      'taskmanager.network.memory.fraction': '0.2',
      'env.hadoop.conf.dir': join(folder, 'hadoop/conf'),
      'env.yarn.conf.dir': join(folder, 'yarn'),
    },
  },
  "current keys over old ones, and Hadoop's and Flink's variables": {
    conf: {
      'env.java.default-opts.all': '-Dfirst=1',
      'env.java.opts.all': '-Dcurrent=1 -Dzone=$ZONE',
      'env.java.opts': '-Dold=1',
      'taskmanager.memory.flink.size': '1g',
      'taskmanager.memory.network.min': '200m',
      'taskmanager.network.memory.min': '100m',
      'taskmanager.numberOfTaskSlots': '3',
    },
    env: {
      ZONE: 'eu-1',
      JVM_ARGS: '-Dearly=1 -Xss2m',
      FLINK_ENV_JAVA_OPTS_TM: `-Dvariable=1 ${CHEAP_JVM.join(' ')}`,
      HADOOP_HOME: join(folder, 'hadoop'),
      HADOOP_CLASSPATH: `${folder}/a.jar:${folder}/b.jar`,
      HBASE_HOME: join(folder, 'hbase'),
    },
  },
  'Java 21': {
    skip: !process.env.JAVA_21_HOME && 'set JAVA_21_HOME',
    conf: { 'taskmanager.memory.process.size': '1g', 'env.java.home': process.env.JAVA_21_HOME },
  },
});

/** A distribution with the launch scripts, and with further jars whose order matters. */
function assemble(t, { home, scripts }) {
  const copy = temporaryFolder(t);
  cpSync(scripts, join(copy, 'bin'), { recursive: true });
  if (!existsSync(join(copy, 'bin/bash-java-utils.jar'))) cpSync(join(home, 'bin/bash-java-utils.jar'), join(copy, 'bin/bash-java-utils.jar'));
  for (const folder of ['lib/more', 'conf', 'log', 'hadoop/conf', 'hadoop/etc/hadoop', 'hbase/conf']) mkdirSync(join(copy, folder), { recursive: true });
  const jars = readdirSync(join(home, 'lib')).filter((name) => /^(flink-dist|flink-json|log4j)/.test(name));
  for (const name of jars) symlinkSync(join(home, 'lib', name), join(copy, 'lib', name));
  for (const name of ['zz-last.jar', 'more/nested.jar', 'a-first.jar']) symlinkSync(join(home, 'lib', jars.find((jar) => jar.includes('json'))), join(copy, 'lib', name));
  writeFileSync(join(copy, 'conf/log4j-console.properties'), LOG_TO_CONSOLE);
  return copy;
}

/** The options as the JVM applies them, the class path, and Flink's keys, from a TaskManager's log. */
function describe(log, workingFolder) {
  const lines = log.slice(log.indexOf('JVM Options:'), log.indexOf('Program Arguments:')).split('\n').slice(1, -1);
  const given = lines.map((line) => line.split(/\s+/).pop());
  const prefix = given.find((option) => option.startsWith('-Dlog.file=')).slice('-Dlog.file='.length, -'.log'.length);
  const nameOf = (option) => option.match(/^(-D[^=]+|-Xm[sx]|-Xss|-XX:\w+(?==))/)?.[0] ?? option;
  const options = Object.fromEntries(given.map((option) => [nameOf(option), option.replaceAll(prefix, 'PREFIX')]));
  // To Java, an empty entry is the working folder.
  const entries = log.match(/Classpath: (.*)/)[1].split(':').map((entry) => (entry === workingFolder ? '' : entry));
  const classPath = entries.filter((entry) => entry);
  const loaded = [...log.slice(log.indexOf('Classpath: ')).matchAll(/Loading (?:dynamic )?configuration property: ([^,]+), (.*)/g)];
  return { options, classPath, hasWorkingFolder: entries.includes(''), conf: Object.fromEntries(loaded.map(([, key, value]) => [key, value])) };
}

const without = (pattern, object) => Object.fromEntries(Object.entries(object).filter(([key]) => !pattern.test(key)));
// The log's set-up, a private temporary folder, the language, and the opens of Flink's stock configuration.
const OWN_OPTIONS = /^(-Dlog4j|-Dlogback|-Djava\.io\.tmpdir|-Duser\.(language|country)|--add-)/;
// What comes from the offer, and what only the scripts read.
const OWN_KEYS = /^(taskmanager\.(host|bind-host|resource-id|rpc\.port|data\.port)|metrics\.internal|internal\.|env\.java)/;

for (const flink of [FLINK_2_2, FLINK_1_20]) {
  const skip = flink.skip || (!existsSync(join(flink.scripts, 'taskmanager.sh')) && `Flink ${flink.version} has no launch scripts here`);
  test(`Flink ${flink.version} starts as under its own scripts`, { skip: skip || (flink !== FLINK_2_2 && WITHOUT_FULL_MATRIX) }, async (t) => {
    const home = assemble(t, flink);
    const gateway = await startChecked(t, { agents, args: ['--flink-home', home] });
    let pools = 0;
    for (const [name, { conf: own, env = {}, skip }] of Object.entries(configurationsIn(home))) {
      await t.test(`with ${name}`, { skip }, async (t) => {
        const conf = { ...BASE, ...own };
        const [worker] = await gateway.run({ id: `tm-${++pools}`, env, kill_grace: '0s', restart: 'never', flink: { conf } });
        // Flink's script reads env.java.home with sed, so a path stands without quotes. A quoted value is typed as it is.
        const yaml = Object.entries(conf).map(([key, value]) => `${key}: ${/^[/"]/.test(value) ? value : `'${value}'`}\n`);
        writeFileSync(join(home, 'conf/config.yaml'), yaml.join(''));
        const argv = ['env', '-u', 'FLINK_CONF_DIR', 'bash', join(home, 'bin/taskmanager.sh'), 'start-foreground'];
        const script = new Child(t, argv, { cwd: home, env: { ...env, FLINK_HOME: home, FLINK_PID_DIR: home } });
        await script.logged(DESCRIBED, JVM_SECONDS);
        await script.stop('SIGKILL');
        const route = `/v1/workers/${worker.id}/logs?bytes=1000000`;
        const { stdout } = await gateway.waitFor(route, (logs) => DESCRIBED.test(logs.stdout), JVM_SECONDS);
        await gateway.call('DELETE', `/v1/pools/${worker.pool}`);

        const theirs = describe(script.log, home);
        const ours = describe(stdout, dirname(stdout.match(/-Djava\.io\.tmpdir=(.*)/)[1]));
        assert.deepEqual(without(OWN_OPTIONS, ours.options), without(OWN_OPTIONS, theirs.options));
        assert.deepEqual([ours.classPath, ours.hasWorkingFolder], [theirs.classPath, theirs.hasWorkingFolder]);
        assert.deepEqual(without(OWN_KEYS, ours.conf), without(OWN_KEYS, theirs.conf));
        assert.ok(theirs.options['-Xmx'] && theirs.conf['taskmanager.memory.task.heap.size'], script.log);
      });
    }
  });
}
