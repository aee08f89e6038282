// How the client finds its gateway, and what it does without one.
import assert from 'node:assert/strict';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import test from 'node:test';
import { Child } from '../support/child.js';
import { BINARY, startGateway, startLocalMaster } from '../support/gateway.js';
import { temporaryFile, temporaryFolder } from '../support/lifetime.js';
import { startNginx } from '../support/nginx.js';
import { AGENTS, idsOf, scripts, sleepers } from '../support/pools.js';
import { assertEnds, clientFor, isChange, startProxy } from './client.js';

test('with the gateway down, every command says so in one line and changes nothing', async (t) => {
  const gateway = await startGateway(t, { agents: AGENTS });
  await gateway.call('POST', '/v1/pools', sleepers('web', { count: 0 }));
  const nginx = await startNginx(t, gateway.url);
  await gateway.stop();
  const file = temporaryFile(t, 'pools.json', [sleepers('web'), sleepers('new')]);
  const commands = [
    ...[[], ['--wait'], ['--dry-run']].map((flags) => ['apply', '-f', file, ...flags]),
    ...['pools', 'workers', 'agents', 'applications', 'teams'].map((kind) => ['get', kind]),
    ...['why', 'logs', 'restart', 'delete', 'savepoint', 'history', 'access', 'rollback', 'suspend', 'resume'].map((command) => [command, 'web']),
    ...['cordon', 'uncordon', 'drain'].map((command) => [command, 'cpu-1']),
    ...['get pools -o json', 'logs -f web', 'events', 'events -f', 'usage', 'scale web 2 --wait'].map((line) => line.split(' ')),
  ];
  for (const [url, cause] of [[gateway.url, 'could not establish connection'], [nginx.url, 'a proxy answered 502 in its place']]) {
    for (const command of commands) {
      const line = `offergate: cannot reach the gateway at ${url.replace(/\/$/, '')} (${cause})\n`;
      assert.deepEqual(await clientFor(url)(...command, '--ca-file', nginx.certificate), { status: 1, stdout: '', stderr: line }, command.join(' '));
    }
  }
  await gateway.start();
  const { events } = await gateway.call('GET', '/v1/events');
  assert.deepEqual(events.map(({ type }) => type).filter((type) => !type.startsWith('master.')), ['pool.created']);
});

test('addresses and tokens', async (t) => {
  const token = 'ops-5f1c9e';
  const tokens = temporaryFile(t, 'tokens', `ops write ${token}\n`);
  // A shell that is set up for the client can start a gateway too.
  const env = { OFFERGATE_URL: 'not a URL', OFFERGATE_TOKEN: 'other', OFFERGATE_CA_FILE: '/no/such/file' };
  const gateway = await startGateway(t, { agents: AGENTS, args: ['--token-file', tokens], token, env });
  const as = (url) => clientFor(url, { OFFERGATE_TOKEN: token, OFFERGATE_TOKEN_FILE: tokens });
  const answer = (response, status, headers, body) => response.writeHead(status, headers).end(body);

  await t.test('the token comes from the variable or a file, and is never shown', async () => {
    const [nobody, file] = [clientFor(gateway.url), temporaryFile(t, 'token', `${token}\r\n`)];
    await as(gateway.url).ok('get', 'pools');
    await nobody.ok('--token-file', file, 'get', 'pools');
    await clientFor('', { OFFERGATE_TOKEN: 'other' }).ok('get', 'pools', '--token-file', file, '--url', `${gateway.url}/`);
    assertEnds(await nobody('get', 'pools'), 1, /^offergate: .*OFFERGATE_TOKEN.*--token-file\n$/);
    assertEnds(await nobody('get', 'pools', '--token-file', tokens), 2, /^offergate: \S+: it must hold one token and nothing else\n$/);
    assertEnds(await nobody('--token-file', tokens, 'check'), 2, /check excludes --token-file/);
  });

  await t.test("a wrong address or a proxy's page gives one line", async (t) => {
    const login = await startProxy(t, '', (_, response) => answer(response, 200, { 'content-type': 'text/html' }, '<html>\nSign in\n</html>'));
    assertEnds(await as(login.url)('get', 'pools'), 1, /^offergate: \S+ answered 200, but not as the gateway does;[^<\n]*\n$/);
    assertEnds(await as(`${gateway.url}/wrong`)('why', 'web'), 1, /^offergate: there is no gateway at .*sub-path\n$/);
    assertEnds(await as(gateway.url)('get', 'pools', '--url', ''), 2, /--url: it is empty/);
    assertEnds(await as('gateway:8470')('get', 'pools'), 2, /^offergate: OFFERGATE_URL: .*http/);
  });

  await t.test('the next address is tried, and a 503 is ridden through', async (t) => {
    const dead = await startProxy(t, '', (_, response) => response.destroy());
    let refusals = 2;
    const busy = await startProxy(t, gateway.url, (seen, response) => {
      const headers = { 'content-type': 'application/json', 'retry-after': '1' };
      return isChange(seen) && refusals-- > 0 && answer(response, 503, headers, '{"errors": ["no leader"]}');
    });
    assert.equal(assertEnds(await as(`${dead.url}, ${busy.url}`).apply(sleepers('web', { count: 0 })), 0), 'pool web created\n');
    assert.deepEqual([dead.requests.filter(isChange).length, busy.requests.filter(isChange).length], [0, 3]);
  });

  await t.test('a change in doubt is repeated, and a refusal of that is not taken for the truth', async (t) => {
    const json = { 'content-type': 'application/json' };
    const doubting = (later) => {
      let tries = 0;
      const doubt = [503, { ...json, 'retry-after': '1', 'offergate-in-doubt': '1' }, '{"errors": ["it may have been made"]}'];
      return startProxy(t, gateway.url, (seen, response) => {
        const reply = isChange(seen) && (tries++ === 0 ? doubt : later);
        return reply && answer(response, ...reply);
      });
    };
    assertEnds(await as((await doubting()).url)('scale', 'web', '0'), 0);
    assertEnds(await as((await doubting([404, json, '{"errors": ["there is no pool"]}'])).url)('delete', 'web'), 1, /may have been made\n$/);
  });

  await t.test('a change whose reply is lost is not sent again', async (t) => {
    const lossy = await startProxy(t, gateway.url, (seen, response) => isChange(seen) && response.destroy());
    assertEnds(await as(`${lossy.url},${gateway.url}`)('scale', 'web', '1'), 1, /^offergate: \S+ was sent the change, but no reply came;.*\n$/);
    assert.equal(lossy.requests.filter(isChange).length, 1);
    assert.equal((await gateway.call('GET', '/v1/pools/web')).count, 0);
  });
});

test('a wait, logs -f and events -f survive a restart of the gateway', async (t) => {
  const master = await startLocalMaster(t, { agents: AGENTS });
  const gateway = await startGateway(t, { master: master.address });
  const flag = join(temporaryFolder(t), 'go');
  const job = scripts('job', 'echo before; until [ -e "$1" ]; do sleep 0.1; done; echo after', { restart: 'never' }, [flag]);
  const start = (...args) => new Child(t, [BINARY, ...args, '--url', gateway.url]);
  const waiting = start('apply', '-f', temporaryFile(t, 'job.json', job), '--wait');
  await waiting.logged(/1 running/);
  const [logs, events] = [start('logs', '-f', 'job'), start('events', '-f', 'job')];
  await Promise.all([logs.logged(/^before$/m), events.logged(/worker\.running/)]);
  await gateway.stop('SIGKILL');
  for (const child of [waiting, logs, events]) await child.logged(/cannot reach the gateway.*trying again/);
  await gateway.start();
  writeFileSync(flag, '');
  assert.deepEqual([await waiting.exited, await logs.exited], [0, 0]);
  await Promise.all([logs.logged(/^after$/m), events.logged(/worker\.finished/)]);
  assert.deepEqual(logs.log.match(/^(before|after)$/gm), ['before', 'after']);
  assert.equal(events.log.match(/worker\.running/g).length, 1);
});

test('a command that has begun to follow or to wait outlasts an outage at any of its requests', async (t) => {
  const gateway = await startGateway(t, { agents: AGENTS });
  await gateway.call('POST', '/v1/pools', scripts('job', 'echo one; echo two; echo three >&2', { restart: 'never' }));
  await gateway.call('POST', '/v1/pools', sleepers('web', { count: 2 }));
  const [job] = await gateway.waitForWorkers('job', 'finished', 1);
  const before = idsOf(await gateway.waitForWorkers('web', 'running', 2));
  // Once `begins` has passed, the first read of each URL finds the gateway away.
  const flickering = async (begins) => {
    let met = null;
    const proxy = await startProxy(t, gateway.url, (seen, response) => {
      if (!met) return begins(seen) && !(met = new Set());
      return !isChange(seen) && !met.has(seen.url) && met.add(seen.url) && response.destroy();
    });
    return clientFor(proxy.url);
  };
  for (const [flags, stdout] of [[[], 'one\ntwo\n'], [['--tail', '1'], 'two\n']]) {
    const outcome = await (await flickering(({ url }) => url.includes('/logs')))('logs', '-f', job.id, ...flags);
    assert.equal(assertEnds(outcome, 0, /cannot reach the gateway.*trying again/), stdout);
    assert.deepEqual(outcome.stderr.match(/^three$/gm), ['three']);
  }
  // The first read of the second worker comes between two batches.
  assertEnds(await (await flickering(({ method }) => method === 'POST'))('restart', 'web', '--wait'), 0, /trying again/);
  assert.deepEqual(idsOf(await gateway.workers('web', 'running')).map((id) => before.includes(id)), [false, false]);
});
