import assert from 'node:assert/strict';
import test from 'node:test';
import { startGateway } from '../support/gateway.js';
import { temporaryFile } from '../support/lifetime.js';
import { AGENTS, sleepers } from '../support/pools.js';
import { clientFor } from './client.js';
import { asPeopleSaveIt, offergate } from './command.js';

const check = (t, text) => offergate(['check', '--config', temporaryFile(t, 'offergate.yaml', text)]);

test('bad team settings are refused with their line', (t) => {
  const cases = [
    ['teams:\n  a: {guaranteed_gpus: -1}\n', /line 2: teams\.a\.guaranteed_gpus: .*from 0 up/],
    ['teams:\n  a:\n    guaranteed_gpus: 1.5\n', /line 3: teams\.a\.guaranteed_gpus: .*whole number/],
    ['teams:\n  a:\n    max_gpus: 2\n    guaranteed_gpus: 4\n', /line 4: .*max_gpus is 2, and guaranteed_gpus is 4/],
    ['teams:\n  a:\n    guaranteed_gpus: 4\n    max_gpus: 2\n', /line 4: .*max_gpus is 2, and guaranteed_gpus is 4/],
    ['teams:\n  a: {weight: 0}\n  b: {weight: .nan}\n', /line 2: teams\.a\.weight[^]*line 3: teams\.b\.weight/],
    ...['-1', 'many', '1,5', '500m', '.nan', 'inf', '1e30', '[1]'].map((value) => [`teams:\n  a:\n    max_cpus: ${value}\n`, /line 3: teams\.a\.max_cpus: /]),
    ['teams:\n  a: {max_memory: 512}\n', /line 2: teams\.a\.max_memory: .*no unit/],
    ['teams:\n  a: {max_memory: 512k}\n', /line 2: teams\.a\.max_memory: .*less than 1 MiB/],
    ...['-1g', 'lots', '1,5t', '9999t', '50%'].map((value) => [`teams:\n  a:\n    max_memory: ${value}\n`, /line 3: teams\.a\.max_memory: .*like/]),
    ...['75', '75%', '-0.1', 'nan'].map((value) => [`placement:\n  guaranteed_share: ${value}\n`, /line 2: placement\.guaranteed_share: .*from 0 to 1/]),
    ['teams:\n  a: {max_priority: high}\n', /line 2: teams\.a\.max_priority: /],
    ['teams:\n  a:\n    max_gpus:\n', /line 3: teams\.a\.max_gpus: it has no value/],
    ['teams:\n  a: {guaranted_gpus: 1}\n', /line 2: .*did you mean.*guaranteed_gpus/],
    ['teams:\n  a: {guaranteed_gpus:1}\n', /line 2: 'guaranteed_gpus:1' has no value; write NAME: VALUE with a space/],
    ['teams:\n  a: {weight: 1, weight: 2}\n', /line 2: teams\.a\.weight: it is set twice/],
    ['teams:\n  a:\n  a:\n', /line 3: teams\.a: it appears twice/],
    ['teams:\n  a:\nteams:\n  b:\n', /line 3: teams: it is set twice/],
    ['teams:\n  a:\n  max_gpus: 4\n', /line 3: teams\.max_gpus: .*indent it/],
    ['teams:\n  a:\nmax_gpus: 4\n', /line 3: max_gpus: .*indentation/],
    ['teams:\n  a: 4\n', /line 2: teams\.a: .*guaranteed_gpus: 4/],
    ['teams: [a, b]\n', /line 1: teams: .*for each team/],
    ['teams:\n  a b:\n', /line 2: .*one word/],
    ['team:\n  a:\n', /line 1: team: unknown setting.*teams/],
    ['teams:\n  a:\n    roles: [gpu]\n', /line 3: teams\.a\.roles: .*add 'gpu' to role/],
    ['teams:\n  a:\n    users: []\n', /line 3: teams\.a\.users: .*at least one/],
    ['teams:\n  a:\n    users: [etl]\n', /line 3: .*allow\.users/],
    ['allow:\n  host_paths: [/data]\nteams:\n  a:\n    host_paths: [/database]\n', /line 5: .*allow\.host_paths/],
    ['teams:\n  a:\n    files: [a.keytab]\n', /line 3: teams\.a\.files: .*artifacts\.files/],
    ['teams:\n  a:\n    state_roots: [flink/a]\n', /line 3: teams\.a\.state_roots: .*neither a URI nor a full path/],
    ['proxy:\n  team_header: X-Groups\n', /proxy\.team_header: .*proxy\.authenticates/],
  ];
  for (const [text, message] of cases) {
    const { status, stderr } = check(t, text);
    assert.equal(status, 2, text);
    assert.match(stderr, message);
  }
});

test('teams mean the same however the file was saved, and a name stays the text that was typed', async (t) => {
  const text = 'teams:\n  no:\n    guaranteed_gpus: 4  # for now\n    weight: 0.5\n  007: {max_priority: -5}\n';
  for (const saved of asPeopleSaveIt(text)) {
    const gateway = await startGateway(t, { args: ['--config', temporaryFile(t, 'offergate.yaml', saved)] });
    const { teams } = await gateway.call('GET', '/v1/teams');
    assert.deepEqual(
      teams.map((team) => [team.name, team.guaranteed_gpus, team.weight, team.max_priority]),
      [['007', 0, 1, -5], ['no', 4, 0.5, undefined]],
    );
    await gateway.stop();
  }
});

test('get teams shows the CPUs and memory that a team holds, beside their limits', async (t) => {
  const settings = temporaryFile(t, 'offergate.yaml', 'teams:\n  ads: {max_cpus: 200, max_memory: 1 TiB}\n');
  const gateway = await startGateway(t, { agents: AGENTS, args: ['--config', settings] });
  await gateway.call('POST', '/v1/pools', sleepers('p', { owner: 'ads', count: 2 }));
  await gateway.waitForWorkers('p', 'running', 2);
  assert.match(await clientFor(gateway.url).ok('get', 'teams'), / CPUS +MAX-CPUS +MEMORY +MAX-MEMORY\nads .* 0\.2 +200 +64m +1t\n$/);
});
