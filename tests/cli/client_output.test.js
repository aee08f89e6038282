// What the client writes: to a terminal, to a pipe, and to bash's completion.
import assert from 'node:assert/strict';
import test from 'node:test';
import { startGateway } from '../support/gateway.js';
import { temporaryFile, until } from '../support/lifetime.js';
import { AGENTS, scripts, sleepers } from '../support/pools.js';
import { assertEnds, clientFor } from './client.js';

const HOSTILE = 'plain \x1b[31mred\x1b[0m \x1b]0;title\x07 \x1b[2J \u009b2J \u202eevil\tand\rover é\n';
// eslint-disable-next-line no-control-regex
const DRIVES_A_TERMINAL = /[\0-\x09\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]/;

test('output', async (t) => {
  const agents = [...AGENTS, { hostname: 'odd-1', resources: 'cpus:1;mem:64;gpus:1', attributes: 'gpu_model:\u202eT4\u009b' }];
  const gateway = await startGateway(t, { agents });
  const client = clientFor(gateway.url);
  await gateway.call('POST', '/v1/pools', scripts('loud', 'printf %s "$1"; printf %s "$1" >&2; exit 1', { restart: 'never' }, [HOSTILE]));
  await gateway.call('POST', '/v1/pools', scripts('long', 'seq 300000; exec sleep 600'));
  const [loud] = await gateway.waitForWorkers('loud', 'failed', 1);

  await t.test('foreign text cannot drive the terminal', async () => {
    await gateway.call('POST', '/v1/pools', sleepers('odd', { placement: { constraints: [['rack', 'IS', '\u202er9\u009b']] } }));
    await until('the last output', async () => (await gateway.call('GET', '/v1/pools/loud')).status.last_output);
    const commands = ['why loud', `why ${loud.id}`, 'why odd', 'get pools', 'get agents', 'get pools -o json', 'why loud -o json', 'why \u202e\x1b[2J'];
    for (const command of commands) {
      const { stdout, stderr } = await client(...command.split(' '));
      assert.match(stdout + stderr, /\\u202e/, command);
      assert.doesNotMatch(stdout + stderr, DRIVES_A_TERMINAL, command);
    }
    assert.equal((await client.json('get', 'agents', 'odd-1')).gpu_model, '\u202eT4\u009b');
  });

  await t.test('logs reach a pipe as they are, and a terminal with only their colours', async () => {
    const { stdout, stderr } = await client('logs', loud.id);
    assert.ok(stdout.includes(HOSTILE) && stderr.includes(HOSTILE));
    const shown = assertEnds(await client.bash('script --quiet --return --command "$0 logs $1 --stream stdout" /dev/null', loud.id), 0);
    assert.ok(shown.includes('plain \x1b[31mred\x1b[0m \\x1b]0;title\\x07 \\x1b[2J \\u009b2J \\u202eevil\tand\r\nover é\r\n'), JSON.stringify(shown));
  });

  await t.test('a log of several pages is whole, and --tail takes its last lines', async () => {
    const numbers = (from) => Array.from({ length: 300_001 - from }, (_, i) => `${from + i}\n`).join('');
    await until('the last line', async () => (await client.ok('logs', 'long', '--tail', '1')) === '300000\n');
    assert.ok((await client.ok('logs', 'long')).endsWith(numbers(1)));
    assert.ok((await client.ok('logs', 'long', '--tail', '200000')) === numbers(100_001));
    assert.equal(await client.ok('logs', 'long', '--tail', '0'), '');
  });

  await t.test("Mesos's lines stay out of stderr, wherever a page ends", async () => {
    const check = "I20260301 12:00:00.000000  9257 checker_process.cpp:985] COMMAND health check for task 'é' returned: 0\n";
    const own = (number) => `I0301 12:00:00.000000 7 trainer.cc:12] step ${number}\n`;
    const numbers = Array.from({ length: 3000 }, (_, number) => number);
    const raw = `${numbers.map((number) => own(number) + check.repeat(8)).join('')} 50%${check} done\n${check}`;
    const sifted = (from) => `${numbers.slice(from).map(own).join('')} 50% done\n`;
    await gateway.call('POST', '/v1/pools', scripts('checked', 'cat "$1" >&2', { restart: 'never' }, [temporaryFile(t, 'stderr', raw)]));
    const [{ id }] = await gateway.waitForWorkers('checked', 'finished', 1);
    const stderr = async (...flags) => (await client('logs', id, ...flags)).stderr;
    assert.ok((await stderr('--raw')) === raw);
    assert.ok((await stderr()) === sifted(0));
    assert.ok((await client.ok('logs', id, '-f', '--stream', 'stderr')) === sifted(0));
    assert.ok((await stderr('--tail', '2501')) === sifted(500));
    assert.equal(await stderr('--tail', '2'), sifted(2999));
  });

  await t.test('tables show what a pending worker wants, and how a job ended', async () => {
    await gateway.call('POST', '/v1/pools', sleepers('big', { gpus: 8 }));
    assert.match(await client.ok('get', 'workers', '--pool', 'big'), /GPUS.*\n\S+ +big +pending +no +- +8 /);
    const pools = await client.ok('get', 'pools');
    assert.match(pools, /^checked +\S+ +finished /m);
    assert.match(pools, /^loud +\S+ +ended /m);
    assert.match(pools, /^big +\S+ +0\/1 /m);
  });

  await t.test('a closed pipe ends a command quietly, and a full disk does not', async () => {
    const [long] = await gateway.workers('long');
    for (const command of [`logs -f ${long.id} --stream stdout`, 'events -f'])
      assert.equal(assertEnds(await client.bash(`"$0" ${command} | head -n 1 | wc -l`), 0, /^$/), '1\n');
    assertEnds(await client.bash('"$0" get pools >/dev/full'), 1, /cannot write the output/);
  });

  await t.test('a mistyped command gets a suggestion', async () => {
    assertEnds(await client('aply', '-f', 'a.yaml'), 2, /unknown command 'aply'; did you mean 'apply'/);
  });

  await t.test('bash completes commands, options, choices and ids', async () => {
    const script = `eval "$("$0" completion bash)"; complete -p offergate >/dev/null
      COMP_LINE="$0 $1"; COMP_POINT=\${#COMP_LINE}; _offergate; echo "\${COMPREPLY[*]}"`;
    const complete = async (line, { bash } = client) => assertEnds(await bash(script, line), 0, /^$/).trim();
    assert.equal(await complete('s'), 'serve scale suspend savepoint');
    assert.equal(await complete('rollback app --from '), 'empty savepoint');
    assert.equal(await complete('delete --f'), '--force');
    assert.equal(await complete('apply --d'), '--dry-run');
    assert.equal(await complete('serve --data'), '--data-dir --database');
    assert.equal(await complete('apply -f '), '');
    assert.equal(await complete('get a'), 'agents applications');
    assert.equal(await complete('get pools -o '), 'table json');
    assert.equal(await complete('get pools lo'), 'long loud');
    assert.equal(await complete('logs -f lou'), 'loud');
    assert.equal(await complete(`--url ${gateway.url} drain gp`, clientFor('')), 'gpu-1');
    assert.equal(await complete('why ', clientFor(`${gateway.url}/wrong`)), '');
  });

  await t.test('a list has all its pages', async () => {
    await gateway.call('POST', '/v1/pools', sleepers('many', { count: 10_001, gpus: 8 }));
    const { workers } = await client.json('get', 'workers', '--pool', 'many');
    assert.equal(new Set(workers.map(({ id }) => id)).size, 10_001);
  });
});
