// A JVM that the gateway starts has UTF-8 under any locale, and keeps the language that it would have had.
import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { copyFileSync, existsSync, mkdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import test from 'node:test';
import { startChecked } from '../support/checked_gateway.js';
import { CHEAP_JVM, compileJar, FLINK_2_2, JVM_SECONDS } from '../support/flink.js';
import { temporaryFolder } from '../support/lifetime.js';
import { AGENTS, emptyFlinkPool, sleepers } from '../support/pools.js';

const TEXT = 'Zürich 支付 😀';
const LATIN_1 = 'de_DE.ISO-8859-1';
const LOCALES = {
  none: {},
  C: { LC_ALL: 'C' },
  POSIX: { LANG: 'POSIX' },
  'UTF-8': { LANG: 'C.UTF-8' },
  'UTF-8 that is not installed': { LANG: 'xx_YY.UTF-8' },
  'UTF-8 with one category that is not installed': { LANG: 'C.UTF-8', LC_TIME: 'xx_YY.UTF-8' },
  'Latin-1': { LANG: LATIN_1 },
  'Latin-1 with English messages': { LANG: LATIN_1, LC_MESSAGES: 'C' },
};

async function run(gateway, pool) {
  await gateway.call('POST', '/v1/pools', { ...pool, count: 1, restart: 'never' });
  await gateway.waitFor(`/v1/pools/${pool.id}`, ({ status }) => status.done === 1, JVM_SECONDS);
  const [{ id }] = await gateway.workers(pool.id);
  return gateway.get(`/v1/workers/${id}/logs`);
}

test('the built-in master passes no locale on', async (t) => {
  const gateway = await startChecked(t, { agents: AGENTS, env: { LANG: 'C.UTF-8', LC_ALL: 'C.UTF-8' } });
  const { stdout } = await run(gateway, sleepers('env', { command: { argv: ['env'] } }));
  assert.deepEqual(stdout.match(/^(LANG|LC_\w+|MESOS_SANDBOX)(?==)/gm), ['MESOS_SANDBOX']);
});

const skip = FLINK_2_2.skip || (!existsSync('/usr/share/i18n/locales/de_DE') && "install Debian's package locales");
test('a JVM reads and writes UTF-8', { skip }, async (t) => {
  // No Java loads classes from a path with an emoji.
  const home = join(temporaryFolder(t), 'Zürich 支付');
  mkdirSync(join(home, 'lib'), { recursive: true });
  const jar = await compileJar('TextProbe', FLINK_2_2.home);
  copyFileSync(jar, join(home, 'lib/flink-dist.jar'));
  const LOCPATH = temporaryFolder(t);
  execFileSync('localedef', ['-i', 'de_DE', '-f', 'ISO-8859-1', join(LOCPATH, LATIN_1)]);
  const gateway = await startChecked(t, { agents: AGENTS });
  let pools = 0;

  for (const variable of ['', 'JAVA_11_HOME', 'JAVA_21_HOME']) {
    const javaHome = process.env[variable];
    await t.test(variable || 'the default Java', { skip: variable !== '' && !javaHome && `set ${variable}` }, async (t) => {
      const java = javaHome ? join(javaHome, 'bin/java') : 'java';
      for (const [name, locale] of Object.entries(LOCALES)) {
        await t.test(name, async () => {
          const FOLDER = temporaryFolder(t);
          const conf = { 'env.java.opts': `${CHEAP_JVM.join(' ')} -Dtext="${TEXT}"` };
          const env = { ...locale, LOCPATH, TEXT, FOLDER, JVM_ARGS: `-Dargument=${TEXT.replaceAll(' ', '_')}` };
          const { stdout, stderr } = await run(gateway, emptyFlinkPool(`p${++pools}`, { env }, { conf, home, java_home: javaHome }));

          const alone = [...CHEAP_JVM, '-cp', jar, 'org.apache.flink.runtime.taskexecutor.TaskManagerRunner'];
          const chosen = execFileSync(java, alone, { env: { ...env, PATH: process.env.PATH }, encoding: 'utf8' });
          if (locale.LANG === LATIN_1) assert.match(chosen, / de_DE 1\.234,5\n$/);
          assert.equal(stdout, chosen + `${TEXT} ${TEXT.length}\n`.repeat(3), stderr);
          assert.ok(stderr.endsWith(`${TEXT}\n`), stderr);
          assert.equal(readFileSync(join(FOLDER, TEXT, TEXT), 'utf8'), TEXT);
        });
      }
    });
  }
});
