// The server and the client read YAML with one reader, and within its limits.
import assert from 'node:assert/strict';
import { writeFileSync } from 'node:fs';
import test from 'node:test';
import { assertRefused, startChecked } from '../support/checked_gateway.js';
import { temporaryFile } from '../support/lifetime.js';
import { AGENTS, sleepers } from '../support/pools.js';
import { offergate } from './command.js';

test('a file that begins with a comma is refused with its line, and a gateway that reloads it runs on', async (t) => {
  for (const [command, name] of [[['check', '--config'], 'offergate.yaml'], [['import'], 'config.yaml']]) {
    const { status, stderr } = offergate([...command, temporaryFile(t, name, ',role: a\n')]);
    assert.equal(status, 2);
    assert.match(stderr, /line 1: not valid YAML/);
  }
  const settings = temporaryFile(t, 'offergate.yaml', 'teams: {a: {}}\n');
  const gateway = await startChecked(t, { args: ['--config', settings] });
  writeFileSync(settings, ',teams: {}\n');
  gateway.child.process.kill('SIGHUP');
  await gateway.child.logged(/keeping the old tokens and teams: .*line 1: not valid YAML/);
  assert.equal((await gateway.get('/v1/teams')).teams[0].name, 'a');
});

test('a spec file past the limits is refused', (t) => {
  for (const [text, message] of [
    [`[${'a,'.repeat(5_000_000)}a]`, /a YAML file has at most 2 MiB/],
    [`[${'1,'.repeat(1_000_000)}1]`, /a file has at most 1000000 values/],
  ]) {
    const { status, stderr } = offergate(['apply', '-f', temporaryFile(t, 'specs.yaml', text)]);
    assert.equal(status, 2);
    assert.match(stderr, message);
  }
});

test('a tab in a block of text, and a query in braces, are read', async (t) => {
  const gateway = await startChecked(t, { agents: AGENTS });
  const text = 'id: p\ncount: 0\nmemory: 64m\nenv: {URL: https://a.example/b?c=d, ASK: why?}\ncommand:\n  argv:\n    - |\n      if true; then\n      \techo\n      fi\n';
  const { status, stderr } = offergate(['apply', '--url', gateway.url, '-f', temporaryFile(t, 'pool.yaml', text)]);
  assert.equal(status, 0, stderr);
  const { env, command } = await gateway.get('/v1/pools/p');
  assert.deepEqual([env, command.argv], [{ URL: 'https://a.example/b?c=d', ASK: 'why?' }, ['if true; then\n\techo\nfi\n']]);
});

test('import warns of quotes that Flink 1.13 takes for part of a value', (t) => {
  const file = temporaryFile(t, 'flink-conf.yaml', 'mesos.master: m:5050\nmesos.resourcemanager.framework.role: "flink"\n');
  assert.match(offergate(['import', file]).stdout, /line 2: the quotes are part of the value of 'mesos\.resourcemanager\.framework\.role'/);
});

test("a plan's patterns are bounded together, and a sign-in proxy's cookies are served", async (t) => {
  const gateway = await startChecked(t, { agents: AGENTS });
  const pool = (_, i) => sleepers(`p${i}`, { placement: { constraints: [['rack', 'LIKE', `(.?){500}z${i}`]] } });
  assertRefused(await gateway.request('POST', '/v1/plan', Array.from({ length: 10_000 }, pool)), 400, /^\[\d{1,3}\]: .*plan fewer pools/);
  for (const headers of [{ cookie: 'session=a%0Ab' }, { cookie: `session=${'a'.repeat(9000)}` }, { 'x-id-token': 'a'.repeat(40_000) }]) {
    assert.equal((await gateway.request('GET', '/v1/pools', undefined, headers)).status, 200);
  }
});
