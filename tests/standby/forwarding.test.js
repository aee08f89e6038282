import assert from 'node:assert/strict';
import { createHmac } from 'node:crypto';
import { utimesSync } from 'node:fs';
import { test } from 'node:test';
import { makeCertificate } from '../support/certificate.js';
import { assertRefused } from '../support/checked_gateway.js';
import { startLocalMaster } from '../support/gateway.js';
import { startHeldDownload } from '../support/held_download.js';
import { temporaryFile, until } from '../support/lifetime.js';
import { AGENTS, emptyFlinkPool, scripts, sleepers } from '../support/pools.js';
import { startTap } from '../support/tap.js';
import { TOKEN_LINES, TOKENS } from '../support/teams.js';
import { LONG_LEASE, startGateways, storedPools } from './setup.js';

const FROM_PROXY = { localAddress: '127.0.0.2' };
const SIGN_IN = {
  teams: { fraud: {}, ads: {} },
  allowed_hosts: ['gateway.example'],
  proxy: { trusted: ['127.0.0.2'], authenticates: true, team_header: 'X-Groups', operator_groups: ['sre'] },
};

const withTokens = (t, lines = TOKEN_LINES) => ['--token-file', temporaryFile(t, 'tokens', lines)];
const bearer = (token) => ({ authorization: token && `Bearer ${token}` });
const create = (gateway, id, ...rest) => gateway.request('POST', '/v1/pools', sleepers(id, { count: 0 }), ...rest);

/** The first member leads throughout. */
const start = (t, { args = [], ...options } = {}) => startGateways(t, { ...options, args: [...LONG_LEASE, ...args] });

test("a standby's reply is the leader's", async (t) => {
  const [leader, standby] = (await start(t)).members;
  const [worker] = await standby.run(scripts('p', "printf 'caf\\303\\251 100%%\\n'; exec sleep 600", { gpus: 1 }));
  await standby.waitFor(`/v1/workers/${worker.id}/logs`, (logs) => JSON.stringify(logs).includes('café 100%'));
  const ended = `until=${encodeURIComponent(new Date().toISOString().replace('Z', '+00:00'))}`;
  const odd = ['a%20b', 'a+b', 'a%2Bb', 'a%25b', 'a%2541', 'a%3Fb=c', 'a%23b', 'a%26b%3Dc', 'a;b', 'caf%C3%A9', '%FF', 'a%0D%0Ab', 'a%00b', '%2E%2E'];
  const requests = [
    ...['/v1/pools/p', '/v1/pools/p/', '/v1/workers?pool=p&state=', `/v1/workers/${worker.id}/logs?stream=stdout`].map((path) => ['GET', path]),
    ...odd.flatMap((text) => [`/v1/pools/${text}`, `/v1/workers?state=${text}`, `/v1/workers?${text}=1`]).map((path) => ['GET', path]),
    ['GET', '/v1/workers?state=running&state=pending'],
    ['GET', '/v1/pools/p', 'a body'],
    ['HEAD', '/v1/pools/p'],
    ['HEAD', '/v1/pools/none'],
    ['GET', `/v1/usage?by=pool&format=csv&${ended}`],
    ['GET', `/v1/usage?${ended}`, undefined, { accept: 'text/csv' }],
    ['GET', '/v1/pools/none', undefined, { 'offergate-errors': '200' }],
    ['POST', '/v1/pools?dry_run=true', '{"id": "é\u0001'],
    ['POST', '/v1/pools', Buffer.from([0xff, 0, 0xfe])],
    ['POST', '/v1/pools/p/lease'],
    ['DELETE', '/v1/pools/none', 'a body'],
    ['DELETE', '/v1/pools/p', undefined, { 'if-match': '"other"' }],
    ['PATCH', '/v1/pools/p', { count: 1 }, { 'if-match': '' }],
  ];
  const replyOf = async (gateway, request) => {
    const { status, headers, body } = await gateway.request(...request);
    return { status, headers: Object.fromEntries(headers), body };
  };
  for (const request of requests) {
    await t.test(`${request[0]} ${request[1].replace(worker.id, 'ID').replace(ended, 'until=NOW')}`, async () =>
      assert.deepEqual(await replyOf(standby, request), await replyOf(leader, request)),
    );
  }
  assert.deepEqual([(await leader.get('/v1/status')).leader, (await standby.get('/v1/status')).leader], [true, false]);
});

test('ETag and If-Match work across gateways', async (t) => {
  const [leader, standby] = (await start(t)).members;
  const first = { 'if-match': (await create(standby, 'p')).headers.get('etag') };
  const scaled = await standby.request('PATCH', '/v1/pools/p', { count: 1 }, first);
  assert.equal(scaled.status, 200);
  assertRefused(await standby.request('DELETE', '/v1/pools/p', undefined, first), 412, /has changed/);
  assert.equal((await leader.request('DELETE', '/v1/pools/p', undefined, { 'if-match': scaled.headers.get('etag') })).status, 200);
});

test("a token keeps its name, its scope and its caller's address", async (t) => {
  const [leader, standby] = (await start(t, { args: withTokens(t), token: TOKENS.ops })).members;
  const created = await create(standby, 'p', bearer(TOKENS.fraud), { localAddress: '127.0.0.3' });
  assert.deepEqual([created.status, created.body.status.owner], [201, 'fraud']);
  await leader.child.logged(/POST \/v1\/pools by fraud from 127\.0\.0\.3/);
  assert.equal((await leader.events('pool.created'))[0].actor, 'fraud');
  assertRefused(await standby.request('DELETE', '/v1/pools/p', undefined, bearer(TOKENS.ads)), 403, /fraud/);
  assertRefused(await standby.request('PUT', '/v1/agents/cpu-1/cordon', undefined, bearer(TOKENS.fraud)), 403, /the operator's/);
  assertRefused(await create(standby, 'q', bearer(TOKENS.wall)), 403, /may only read/);
  assertRefused(await create(standby, 'q', bearer('unknown')), 401, /not known/);
  assertRefused(await create(standby, 'q', bearer(undefined)), 401, /a token is needed/);
  assertRefused(await standby.request('GET', '/driver/v1/workers'), 401, /own JobManager/);
});

test('where token files differ, a token gets only what both gateways allow', async (t) => {
  const group = await start(t, { count: 1, args: withTokens(t, 'ops write both\nkim read demoted\nlee write promoted\nnew write only-leader\n') });
  const stale = await group.add({ args: withTokens(t, 'ops write both\nkim write demoted\nlee read promoted\nold write revoked\n') });
  const open = await group.add({ args: ['--token-file', ''] });
  assertRefused(await create(stale, 'p', bearer('revoked')), 401, /not known/);
  assertRefused(await create(stale, 'p', bearer('only-leader')), 401, /not known/);
  assertRefused(await create(stale, 'p', bearer('demoted')), 403, /may only read/);
  assertRefused(await create(stale, 'p', bearer('promoted')), 403, /may only read/);
  assert.equal((await open.request('GET', '/metrics')).status, 200);
  assertRefused(await create(open, 'p'), 401, /a token is needed/);
  assertRefused(await open.request('GET', '/v1/pools'), 401, /a token is needed/);
  assert.equal((await create(stale, 'allowed', bearer('both'))).status, 201);
  assert.deepEqual(await storedPools(group.database), ['allowed']);
});

test('neither a standby nor a forged Offergate-Caller gets round the Host, Origin and proxy rules', async (t) => {
  const group = await start(t);
  const caller = btoa(JSON.stringify(['intruder', 3, '127.0.0.1', [], true]));
  const forgeries = [caller, `${caller}.`, `${caller}.${createHmac('sha256', '').update(caller).digest('hex')}`, '.', 'a.b.c'];
  for (const gateway of group.members) {
    assertRefused(await create(gateway, 'p', { host: 'other.example' }), 403, /^Host: /);
    assertRefused(await create(gateway, 'p', { origin: 'https://other.example' }), 403, /^Origin: /);
    assertRefused(await create(gateway, 'p', { 'x-forwarded-for': '192.0.2.7' }), 403, /no tokens/);
    for (const forgery of forgeries) {
      assertRefused(await create(gateway, 'p', { host: 'other.example', 'offergate-caller': forgery }), 403, /^Offergate-Caller: /);
    }
    assert.equal((await create(gateway, 'p', { host: 'other.example', 'offergate-caller': '' })).status, 403);
  }
  const [, standby] = group.members;
  assert.equal((await create(standby, 'from-its-page', { origin: standby.url })).status, 201);
  assert.deepEqual(await storedPools(group.database), ['from-its-page']);
});

test("a standby's signature fits only the request that it was made for", async (t) => {
  const tap = await startTap(t);
  const group = await start(t, { count: 1, args: ['--peer-url', `http://${tap.address}`] });
  const [leader] = group.members;
  tap.target = new URL(leader.url).host;
  const standby = await group.add();
  await create(leader, 'p');
  await standby.get('/v1/pools/p');
  const [, signed] = [...tap.sent.matchAll(/^offergate-caller: (\S+)/gim)].pop();
  const again = (method, path, body) => leader.request(method, path, body, { 'offergate-caller': signed });
  assert.equal((await again('GET', '/v1/pools/p')).status, 200);
  for (const request of [['DELETE', '/v1/pools/p'], ['GET', '/v1/pools/q'], ['GET', '/v1/pools/p?limit=1'], ['GET', '/v1/pools/p', '{}']]) {
    assertRefused(await again(...request), 403, /^Offergate-Caller: /);
  }
});

for (const tokens of ['with', 'without']) {
  test(`${tokens} tokens, a user whom the proxy signed in keeps the name and the teams`, async (t) => {
    const args = ['--config', temporaryFile(t, 'offergate.yaml', SIGN_IN), ...(tokens === 'with' ? withTokens(t) : [])];
    const group = await start(t, { args });
    const [leader, standby] = group.members;
    const user = (groups) => ({ 'x-forwarded-user': 'kim', 'x-forwarded-for': '192.0.2.7', 'x-forwarded-host': 'gateway.example', 'x-groups': groups });
    const callerOf = async (groups) => (await standby.request('GET', '/v1/status', undefined, user(groups), FROM_PROXY)).body.caller;
    assert.deepEqual(await callerOf('staff,ads,fraud'), { name: 'kim', scope: 'team', teams: ['ads', 'fraud'] });
    assert.deepEqual(await callerOf('sre'), { name: 'kim', scope: 'write' });
    assertRefused(await create(standby, 'q', user('staff'), FROM_PROXY), 403, /in no team/);
    assert.equal((await create(standby, 'q', user('sre'))).status, tokens === 'with' ? 401 : 403, 'only the proxy is believed');

    assert.equal((await create(standby, 'p', user('ads'), FROM_PROXY)).body.status.owner, 'ads');
    await leader.child.logged(/POST \/v1\/pools by kim from 192\.0\.2\.7/);
    assertRefused(await standby.request('DELETE', '/v1/pools/p', undefined, user('fraud'), FROM_PROXY), 403, /ads/);
    assert.deepEqual(await storedPools(group.database), ['p']);
  });
}

test('over HTTPS, a standby trusts exactly the certificate that the leader stored', async (t) => {
  const secured = ({ file, keyFile, text }) => ({ args: ['--tls-certificate', file, '--tls-key', keyFile], ca: text });
  const tap = await startTap(t);
  const group = await start(t, { count: 0, token: TOKENS.ops, args: withTokens(t) });
  const own = secured(makeCertificate(t));
  const leader = await group.add({ ...own, args: [...own.args, '--peer-url', `https://${tap.address}`] });
  const other = await group.add({ ...secured(makeCertificate(t)), ready: false });
  const problem = async (gateway) => (await gateway.get('/v1/status')).problem;

  tap.target = new URL(other.url).host;
  assert.match(await problem(other), /cannot be reached at https:.*verification failed.*check its peer_url/);
  tap.target = new URL(leader.url).host;
  assert.equal(await problem(other), '');
  assert.equal((await create(other, 'p', bearer(TOKENS.fraud))).body.status.owner, 'fraud');
  assertRefused(await create(other, 'q', bearer(TOKENS.wall)), 403, /may only read/);
  assert.ok(tap.sent.length > 0 && !tap.sent.includes(TOKENS.fraud));
});

test('a peer_url that leads to a standby makes no loop, and is named', async (t) => {
  const tap = await startTap(t);
  const group = await start(t, { count: 1, args: ['--peer-url', `http://${tap.address}`] });
  const standby = await group.add({ ready: false });
  tap.target = new URL(standby.url).host;
  assertRefused(await standby.request('GET', '/readyz'), 503, /does not yet; .* its peer_url/);
  assert.equal(tap.sent.match(/^GET /gm).length, 1);
});

test('served files have the same paths on every gateway, and under the next leader', async (t) => {
  const master = await startLocalMaster(t, { agents: AGENTS });
  const download = await startHeldDownload(t);
  const tap = await startTap(t, master.address);
  const group = await start(t, { count: 0, master: tap.address, token: TOKENS.ops, args: withTokens(t) });
  // Each machine has its own copy, in another place and of another age.
  for (const modified of [1e9, 2e9]) {
    const copy = temporaryFile(t, 'my job.jar', 'the job');
    utimesSync(copy, modified, modified);
    await group.add({ args: ['--artifacts-files', `lib/my job.jar=${copy}`] });
  }
  const [leader, standby] = group.members;
  const flink = { home: '/opt/flink', file_conf: { 's3.secret-key': 'hush-1' } };
  await leader.call('POST', '/v1/pools', emptyFlinkPool('p', { count: 1, files: ['lib/my job.jar'], uris: [`${download.url}?hush-2`] }, flink));
  await until('the launch to fetch', () => download.requests.length === 1);
  const lastPaths = () => ['/my%20job.jar', '/config.yaml', '/held'].map((name) => tap.sent.match(/\/files\/[^"]+/g).findLast((path) => path.endsWith(name)));
  const paths = lastPaths();
  const assertServes = async (gateway) => {
    const asFetcher = (method, path) => gateway.request(method, path, undefined, { authorization: undefined, host: 'seen-by-agents.example' });
    for (const [path, content] of [[paths[0], 'the job'], [paths[1], '"s3.secret-key": "hush-1"']]) {
      const [head, get] = [await asFetcher('HEAD', path), await asFetcher('GET', path)];
      assert.deepEqual([get.status, get.body.trim(), head.headers.get('content-length')], [200, content, String(get.body.length)]);
    }
    assert.equal((await asFetcher('GET', paths[2])).headers.get('location'), `${download.url}?hush-2`);
  };
  await assertServes(leader);
  await assertServes(standby);

  await leader.stop();
  await group.client.call('PATCH', '/v1/pools/p', { count: 2 });
  await until('the next launch to be sent', () => lastPaths()[1] !== paths[1]);
  assert.equal(lastPaths()[0], paths[0]);
  await assertServes(standby);
});
