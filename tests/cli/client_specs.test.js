// How `apply` reads spec files, and what it does with them.
import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import test from 'node:test';
import { stringify } from 'yaml';
import { ROOT, startGateway } from '../support/gateway.js';
import { temporaryFile } from '../support/lifetime.js';
import { DESCRIPTION } from '../support/openapi.js';
import { AGENTS, idsOf, sleepers } from '../support/pools.js';
import { assertEnds, clientFor, isChange, startProxy } from './client.js';
import { asPeopleSaveIt, asUtf16 } from './command.js';

/** Four lines. @param {string} id */
const idle = (id) => `id: ${id}\ncount: 0\nmemory: 32m\ncommand: {argv: [sleep, 600]}\n`;

/** A value with every field of a schema, in which text looks like a number. `pick` chooses among alternatives. */
function everyField(schema, pick) {
  if (schema.$ref) return everyField(schema.$ref.split('/').slice(1).reduce((parent, key) => parent[key], DESCRIPTION), pick);
  if (schema.oneOf) return everyField(schema.oneOf.at(pick), pick);
  const types = [schema.type].flat();
  if (schema.properties) {
    const members = Object.entries(schema.properties).filter(([key]) => key !== 'status');
    return Object.fromEntries(members.map(([key, member]) => [key, everyField(member, pick)]));
  }
  if (schema.items) return [everyField(schema.items, pick)];
  if (schema.additionalProperties) return { name: everyField(schema.additionalProperties, pick) };
  return types.includes('string') ? '1e3' : types.includes('boolean') ? true : 7;
}

test('spec files', async (t) => {
  const gateway = await startGateway(t, { agents: AGENTS });
  const proxy = await startProxy(t, gateway.url);
  const client = clientFor(proxy.url);
  const stored = (id) => gateway.call('GET', `/v1/pools/${id}`);
  const changesDuring = async (work) => {
    const before = proxy.requests.length;
    await work();
    return proxy.requests.slice(before).filter(isChange);
  };

  await t.test('plain YAML scalars stay the text that was typed', async () => {
    const words = ['no', 'Off', '1e3', '012', '0x1F', '1.10', '1_000', '12:30', 'null', '~', 'true', '.inf', '2026-03-01', '-0', '12345678901234567890123'];
    const env = Object.fromEntries(words.map((word, index) => [`V${index}`, word]));
    const lines = Object.entries(env).map(([key, word]) => `  ${key}: ${word}\n`).join('');
    const text = `id: 007\ncount: 0\ncpus: .5\nmemory: 32m\npreemptible: yes\nrole: null\ncommand:\n  argv: [echo, ${words.join(', ')}]\nenv:\n${lines}  EMPTY:\n  null: key\n`;
    assertEnds(await client.apply(text), 0);
    const pool = await stored('007');
    assert.deepEqual(pool.env, { ...env, EMPTY: '', null: 'key' });
    assert.deepEqual([pool.command.argv, pool.cpus, pool.preemptible, pool.role], [['echo', ...words], 0.5, true, '*']);
  });

  await t.test('numbers in JSON keep their spelling where text is wanted', async () => {
    assertEnds(await client.apply('[{\n\t"id": "json", "count": 0, "memory": "32m", "command": {"argv": ["sleep", 6.0]},\n\t"env": {"A": 1e3, "B": 1.10, "C": null, "D": "\\ud83d\\ude00\\""}}]'), 0);
    const { env, command } = await stored('json');
    assert.deepEqual([env, command.argv], [{ A: '1e3', B: '1.10', D: '😀"' }, ['sleep', '6.0']]);
  });

  await t.test('every field of the API gets its own type', async () => {
    for (const [kind, schema, pick] of [['pool', 'PoolSpec', 0], ['application', 'ApplicationSpec', -1]]) {
      const spec = everyField(DESCRIPTION.components.schemas[schema], pick);
      await client.apply(stringify({ kind, ...spec }).replaceAll('"1e3"', '1e3'), '--dry-run');
      assert.deepEqual(JSON.parse(proxy.requests.at(-1).body), spec);
    }
  });

  await t.test('anchors, merge keys and block text work', async () => {
    const text = `- &base\n  id: first\n  count: 0\n  memory: 32m\n  env: &env {A: 1, B: 2}\n  command:\n    argv:\n      - sh\n      - |\n        one\n          two\n- id: second\n  <<: *base\n  env: {B: 3, <<: [*env, {A: 4, C: 5}]}\n`;
    assertEnds(await client.apply(text), 0);
    const { env, command } = await stored('second');
    assert.deepEqual([env, command.argv], [{ A: '1', B: '3', C: '5' }, ['sh', 'one\n  two\n']]);
  });

  await t.test('the samples read the same however they are saved', async () => {
    for (const name of ['pools.yaml', 'counter.yaml', 'pool.json']) {
      const text = readFileSync(join(ROOT, 'config', name), 'utf8');
      const bodies = new Set();
      for (const variant of [text, ...asPeopleSaveIt(text)]) {
        const before = proxy.requests.length;
        assert.match((await client('apply', '--dry-run', '-f', temporaryFile(t, name, variant))).stdout, /would be created/);
        bodies.add(proxy.requests.slice(before).map(({ body }) => body).join());
      }
      assert.equal(bodies.size, 1, name);
    }
  });

  await t.test('a mistake is refused with its file and line, and no spec of the run is applied', async () => {
    const bomb = Array.from({ length: 12 }, (_, i) => `a${i + 1}: &a${i + 1} [${Array(9).fill(`*a${i}`)}]`).join('\n');
    const mistakes = [
      [`${idle('a')}count: 1\n`, /:5: 'count' is also on line 2/],
      [`${idle('a')}---\n${idle('a')}`, /:6: id: 'a' is also at \S+:1/],
      ['memory: 32m\n', /:1: id: a spec needs one/],
      [`${idle('a')}kind: job\n`, /:5: kind: unknown kind 'job'/],
      ['id: a\njar: /a.jar\n', /:1: .*add kind: application/],
      ...['jar:', 'jar: ""', 'state_dir: # unset', "state_dir: ' '", 'conf: {execution.savepoint.path: }', 'conf: {execution: {state-recovery: {path: ""}}}'].map((line) => [
        `kind: application\nid: a\n${line}\nstable_after: 1s\n`,
        /:3: \S+: it is blank, as a template leaves it/,
      ]),
      ['{"kind": "application", "id": "a",\n "jar": ""}', /:2: jar: it is blank/, 'bad.json'],
      [`${idle('a')}priority: 010\n`, /:5: priority: '010' is not a plain number/],
      [`${idle('a')}cpus: 1,5\n`, /:5: cpus: '1,5' is not a plain number/],
      [`${idle('a')}env: {HOSTS: a,b}\n`, /:5: 'b' has no value/],
      [`${idle('a')}gpus:1\n`, /:5: 'gpus:1' has no value/],
      [`${idle('a')}gpus:\n`, /:5: gpus: it has no value/],
      [`${idle('a')}env:\n  A: !secret\n`, /:6: ! begins a tag/],
      [`${idle('a')}env:\n  A: ! true\n`, /:6: ! begins a tag/],
      [`${idle('a')}env:\n  A: &word\n`, /:6: & begins an anchor/],
      [`${idle('a')}env:\n  A: {{ value }}\n`, /:6: 'value' has no value.*braces/],
      [`${idle('a')}env:\n  A: "open\n  B: 2\n`, /:[56]: a quote .* never closed/],
      [`${idle('a')}env:\n\tA: 1\n`, /:6: it is indented with a tab/],
      [Buffer.from(`${idle('a')}env: {A: café}\n`, 'latin1'), /:5: the text is not UTF-8/],
      [asUtf16(idle('a')), /save it as UTF-8/],
      [`${idle('a')}a0: &a0 [x]\n${bomb}\n`, /:\d+: the aliases repeat too much/],
      [`${idle('a')}env: &loop {<<: *loop}\n`, /:5: .*holds itself/],
      [',\n', /:1: not valid YAML/],
      [`\`\`\`yaml\n${idle('a')}\`\`\`\n`, /:1: ``` is Markdown's fence/],
      ['# nothing\n', /: it holds no spec/],
      [`${idle('a')}ports:\n  - name: x\n  - nam: y\n`, /:7: ports\[1\]\.nam: unknown field; did you mean 'name'/],
      [`${idle('a')}---\n${idle('b')}gpus: 0.5\n`, /:10: gpus: 0.5 is a fraction/],
      ['{"id": "a",\n "id": "b"}', /:2: 'id' is also on line 1/, 'bad.json'],
      ['{"id": "a",\n "count": 1,\n}', /:3: not valid JSON at column 1/, 'bad.json'],
    ];
    const good = temporaryFile(t, 'good.yaml', idle('good'));
    const changes = await changesDuring(async () => {
      for (const [text, message, name = 'bad.yaml'] of mistakes) {
        const outcome = await client('apply', '-f', good, '-f', temporaryFile(t, name, text));
        assertEnds(outcome, 2, new RegExp(`^offergate: \\S+/${name}.*${message.source}`));
      }
    });
    assert.deepEqual(changes, []);
  });

  await t.test('a dry run shows the difference, the placement and the restarts, and changes nothing', async () => {
    assertEnds(await client.apply(sleepers('web', { env: { A: '1', B: '2' } })), 0);
    await gateway.waitForWorkers('web', 'running', 1);
    const changes = await changesDuring(async () => {
      const shown = assertEnds(await client.apply(sleepers('web', { count: 2, env: { A: '3', C: '4' } }), '--dry-run'), 0);
      for (const line of [/^pool web would be updated$/m, /~ env.A$/m, /- env.B$/m, /\+ env.C$/m, /Effect: .*replaced/, /Places web: \d on cpu-1/])
        assert.match(shown, line);
      assert.match(assertEnds(await client.apply(sleepers('huge', { gpus: 8 }), '--dry-run'), 3), /1 worker of huge would wait:\n.*8 GPUs/);
      const { kind, action } = JSON.parse(assertEnds(await client.apply(sleepers('new'), '--dry-run', '-o', 'json'), 0));
      assert.deepEqual([kind, action], ['pool', 'create']);
    });
    assert.deepEqual(changes, []);
  });

  await t.test('what get prints can be applied again', async () => {
    assertEnds(await client.apply('kind: application\nid: app\njar: /a.jar\nupgrade: stateless\nsuspended: true\n'), 0);
    const pools = idsOf((await client.json('get', 'pools')).pools).filter((id) => !id.startsWith('app'));
    const again = (...what) => client.bash('"$0" get "$@" -o json | "$0" apply -f -', ...what);
    const changes = await changesDuring(async () => {
      assert.equal(assertEnds(await again('pools'), 0, /pool app is left out/), pools.map((id) => `pool ${id} unchanged\n`).join(''));
      assert.equal(assertEnds(await again('applications'), 0), 'application app unchanged\n');
      assert.equal(assertEnds(await again('application', 'app'), 0), 'application app unchanged\n');
    });
    assert.deepEqual(changes, []);
  });

  await t.test('a change that comes between the check and the update is not overwritten', async (t) => {
    const meddler = await startProxy(t, gateway.url, async (seen) => {
      if (isChange(seen)) await gateway.call('PATCH', '/v1/pools/web', { count: 0 });
    });
    assertEnds(await clientFor(meddler.url).apply([sleepers('web', { count: 3 }), sleepers('later')]), 1, /stdin:1: someone else has just changed it.*\n.*1 more spec/);
    assert.equal((await stored('web')).count, 0);
  });
});
