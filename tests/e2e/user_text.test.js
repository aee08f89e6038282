import assert from 'node:assert/strict';
import { mkdirSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { parse } from 'yaml';
import { startChecked } from '../support/checked_gateway.js';
import { temporaryFolder } from '../support/lifetime.js';
import { onEachMaster } from '../support/mesos.js';
import { emptyFlinkPool, sleepers } from '../support/pools.js';

/** Texts that a shell would split, expand or run. One that ran would leave a file in `canary`. */
const textsFor = (canary) => [
  `$(touch ${canary}/a)`,
  `'; touch ${canary}/b; '`,
  `"\`touch ${canary}/c\`"`,
  'two  words',
  '*',
  '',
  'a\nb',
  '\\n %s ü 😀',
  '--help',
];

/** Runs a pool once with `bin/java` as a program that records its arguments and one variable, and returns those and its sandbox. */
async function record(t, cluster, poolIn) {
  const home = join(temporaryFolder(t), 'my $HOME; "x"');
  for (const folder of ['bin', 'lib']) mkdirSync(join(home, folder), { recursive: true });
  writeFileSync(join(home, 'lib/flink-dist.jar'), '');
  writeFileSync(join(home, 'bin/java'), `#!/bin/sh\nprintf '%s\\0' "$TEXT" "$@" >"$0.seen"\n`, { mode: 0o755 });
  const gateway = await startChecked(t, { master: cluster.address });
  await gateway.call('POST', '/v1/pools', { ...poolIn(home), count: 1, restart: 'never' });
  const [{ id }] = await gateway.waitForWorkers('p', 'finished', 1);
  const [variable, ...args] = readFileSync(join(home, 'bin/java.seen'), 'utf8').split('\0').slice(0, -1);
  return { variable, args, sandbox: cluster.sandboxOf(id) };
}

onEachMaster("a command's arguments and variables arrive as they were typed", {}, async (t, cluster) => {
  const canary = temporaryFolder(t);
  const texts = textsFor(canary);
  const env = { TEXT: texts.join(' ') };
  const seen = await record(t, cluster, (home) =>
    sleepers('p', { env, command: { argv: [`${home}/bin/java`, ...texts] } }),
  );
  assert.deepEqual([seen.variable, seen.args], [env.TEXT, texts]);
  assert.deepEqual(readdirSync(canary), []);
});

onEachMaster("each Flink key is in Flink's file as it was typed, and in no argument", {}, async (t, cluster) => {
  const canary = temporaryFolder(t);
  const texts = textsFor(canary);
  const env = { TEXT: texts.join(' ') };
  const conf = Object.fromEntries(texts.map((text, index) => [`user.key ${index}`, text]));
  const { variable, args, sandbox } = await record(t, cluster, (home) =>
    emptyFlinkPool('p', { env }, { conf: { ...conf, 'env.java.opts': `-Dhush=${texts[0]}` }, home, java_home: home }),
  );
  assert.deepEqual(args.filter((argument) => /user\.key|hush/.test(argument)), []);
  assert.deepEqual(parse(readFileSync(join(sandbox, 'conf/config.yaml'), 'utf8')), conf);
  assert.deepEqual([variable, readdirSync(canary)], [env.TEXT, []]);
});
