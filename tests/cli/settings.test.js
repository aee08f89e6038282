import assert from 'node:assert/strict';
import { readFileSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import test from 'node:test';
import { parse } from 'yaml';
import { ROOT, startGateway } from '../support/gateway.js';
import { temporaryFile } from '../support/lifetime.js';
import { asPeopleSaveIt, asUtf16, offergate } from './command.js';

const SAMPLE = join(ROOT, 'config/offergate.yaml');

/** @param {import('node:test').TestContext} t @param {string | Buffer} text */
const check = (t, text) => offergate(['check', '--config', temporaryFile(t, 'offergate.yaml', text)]);

/** @param {any} value @param {string} prefix @returns {string[]} */
function flagsOf(value, prefix) {
  const isSection = value?.constructor === Object && !['--gpu-caps', '--artifacts-files'].includes(prefix);
  return isSection ? Object.entries(value).flatMap(([key, inner]) => flagsOf(inner, `${prefix}-${key.replaceAll('_', '-')}`)) : [prefix];
}

test('--version and --help', () => {
  assert.match(offergate(['--version']).stdout, /^offergate \d+\.\d+\.\d+\n$/);
  assert.match(offergate(['--help']).stdout, /serve[^]*local-master[^]*plan[^]*import/);
  assert.equal(offergate([]).status, 2);
  assert.equal(offergate(['serve', '--no-such-flag']).status, 2);
});

test('the sample file is good and shows every setting', () => {
  assert.equal(offergate(['check', '--config', SAMPLE]).status, 0);
  const uncommented = readFileSync(SAMPLE, 'utf8').replace(/^( *)# ( *[a-z_./]+:( \S+)?)$/gm, '$1$2');
  const flags = offergate(['serve', '--help']).stdout.match(/(?<=^ {2})--[a-z-]+/gm) ?? [];
  assert.deepEqual(flagsOf(parse(uncommented), '-').sort(), flags.filter((flag) => flag !== '--config').sort());
});

test('a faulty file is refused with the line, the setting and the cure', (t) => {
  /** @type {[string | Buffer, RegExp][]} */
  const cases = [
    ['listen: 127.0.0.1:1\noffers:\n  hold: 5\n', /line 3: offers\.hold: .*no unit.*30s/],
    ['offers:\n  hodl: 5s\n', /line 2: offers\.hodl: unknown setting.*offers\.hold/],
    ['offers:\ngang_hold: 5s\n', /line 2: gang_hold: .*offers\.gang_hold.*indentation/],
    ['role: a\nrole: b\n', /line 2: role: it is set twice/],
    ['offers:\n\thold: 5s\n', /line 2: .*tab/],
    ['role: a\nmaster:\u00A0local\n', /line 2: .*no-break space/],
    ['role: *\n', /line 1: .*quotes/],
    ['role: a b\n', /line 1: role: .*not a Mesos role/],
    ['listen:127.0.0.1:1\n', /line 1: .*space after the colon/],
    ['listen: 8470\n', /line 1: listen: .*127\.0\.0\.1:8470/],
    ['role: a\n---\nrole: b\n', /line 3: a second YAML document/],
    ['mesos:\n  tls: maybe\nlog:\n  level: loud\n', /line 2: mesos\.tls[^]*line 4: log\.level/],
    ['proxy:\n  trusted: [proxy.example]\n', /line 2: .*not an IP address/],
    ['containers:\n  memory:\n    min: 2g\n    max: 1g\n', /containers\.memory\.max/],
    ['listen: 0.0.0.0:0\n', /without tokens/],
    ['proxy:\n  authenticates: true\n', /proxy\.trusted/],
    ['token_file: missing\n', /missing: cannot be read/],
    ['artifacts:\n  flink: .\n', /no lib\/flink-dist/],
    [asUtf16('role: a\n'), /UTF-16/],
  ];
  for (const [text, expected] of cases) {
    const result = check(t, text);
    assert.match(result.stderr, expected);
    assert.equal(result.status, 2);
  }
});

test('a token file names its faulty line and never quotes a token', (t) => {
  for (const line of ['ci s3cret-value', 'ci s3cret-value write', 'ci write s3cret-value extra', 'ci read good-token']) {
    const result = offergate(['check', '--token-file', temporaryFile(t, 'tokens', `# people\nops write good-token\n${line}\n`)]);
    assert.match(result.stderr, /tokens: line 3: /);
    assert.doesNotMatch(result.stderr, /s3cret|good-token/);
  }
});

test('files give the same settings however they were saved', async (t) => {
  const tokens = asPeopleSaveIt('ops write sesame\n');
  for (const [i, text] of asPeopleSaveIt('token_file: tokens\nrole:\n  - flink\n  - eng/ml\n').entries()) {
    const config = temporaryFile(t, 'offergate.yaml', text);
    writeFileSync(join(dirname(config), 'tokens'), tokens[i]);
    const gateway = await startGateway(t, { args: ['--config', config], token: 'sesame' });
    const status = await gateway.call('GET', '/v1/status');
    assert.deepEqual([status.roles, status.caller.name], [['flink', 'eng/ml'], 'ops']);
  }
});

test('a flag overrides a variable, which overrides the file', async (t) => {
  const config = temporaryFile(t, 'offergate.yaml', 'role: file\ncontainers:\n  memory: {min: 1g}\n  cpus: {min: 2}\n');
  const gateway = await startGateway(t, {
    args: ['--role', 'one', '--role', 'two', '--containers-match-cpus=false', '--mesos-region-aware'],
    env: { OFFERGATE_CONFIG: config, OFFERGATE_ROLE: 'variable', OFFERGATE_CONTAINERS_MEMORY_MIN: '3g' },
  });
  assert.deepEqual((await gateway.call('GET', '/v1/status')).roles, ['one', 'two']);
  const { container } = await gateway.call('POST', '/v1/specs/resolve', { memory: '1m', command: { argv: ['true'] } });
  assert.deepEqual([container.memory, container.cpus], ['3g', 2]);
  assert.equal((await gateway.call('GET', '/v1/container-sizes')).match_cpus, false);
  assert.match(offergate(['check'], { OFFERGATE_OFFERS_HOLD: 'soon' }).stderr, /OFFERGATE_OFFERS_HOLD: /);
});

test('check finds a GPU cap whose name matches no token', (t) => {
  const check = (name) => offergate(['check', '--token-file', temporaryFile(t, 'tokens', 'research write good-token\n'), '--gpu-caps', `${name}=4`]);
  assert.match(check('reserch').stderr, /gpu_caps: no token has the name 'reserch', .*did you mean 'research'/);
  assert.deepEqual([check('reserch').status, check('research').status], [2, 0]);
});
