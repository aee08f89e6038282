// What config/nginx-standby.conf promises.
import assert from 'node:assert/strict';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { request } from 'node:https';
import { json, text } from 'node:stream/consumers';
import { test } from 'node:test';
import { startProxy } from '../cli/client.js';
import { assertRefused } from '../support/checked_gateway.js';
import { startLocalMaster } from '../support/gateway.js';
import { startGroup } from '../support/group.js';
import { temporaryFile, until } from '../support/lifetime.js';
import { startNginx } from '../support/nginx.js';
import { AGENTS, idsOf, sleepers } from '../support/pools.js';
import { startPostgres } from '../support/postgres.js';

const TOKEN = 'ops-7d20c4';

/** One request through nginx. @param {{url: string, certificate: string}} nginx */
async function sendOnce({ url, certificate }, method, path, body, headers = {}) {
  const payload = JSON.stringify(body) ?? '';
  const all = { authorization: `Bearer ${TOKEN}`, 'content-length': payload.length, ...headers };
  const options = { method, headers: all, ca: readFileSync(certificate), agent: false, signal: AbortSignal.timeout(30_000) };
  const [reply] = await once(request(url + path.slice(1), options).end(payload), 'response');
  return { status: reply.statusCode, headers: reply.headers, body: await (reply.headers['content-type'] === 'application/json' ? json : text)(reply) };
}

/** Repeats a request after a 503, and after nothing else. */
async function send(...what) {
  const attempt = () => sendOnce(...what).catch((error) => ({ status: error.message }));
  return until(`an answer to ${what[2]}`, () => attempt().then((reply) => reply.status !== 503 && reply));
}

test('nginx in front of two gateways', async (t) => {
  const database = await (await startPostgres(t)).createDatabase();
  const master = await startLocalMaster(t, { agents: AGENTS });
  const args = ['--token-file', temporaryFile(t, 'tokens', `ops write ${TOKEN}\n`), '--proxy-trusted', '127.0.0.1'];
  const group = await startGroup(t, database, { master: master.address, args, token: TOKEN });
  const nginx = await startNginx(t, group.members.map(({ url }) => url));
  const created = [];

  /** nginx takes the gateways in turn, so several requests meet both. @param {string} prefix */
  async function createPools(prefix) {
    for (const id of [1, 2, 3, 4].map((number) => `${prefix}-${number}`)) {
      const { status } = await send(nginx, 'POST', '/v1/pools', sleepers(id, { count: 0 }), { 'x-forwarded-for': '192.0.2.7' });
      assert.ok(status < 300, `${id} gave ${status}`);
      created.push(id);
    }
    assert.deepEqual(idsOf((await send(nginx, 'GET', '/v1/pools')).body.pools), created.sort());
  }

  await t.test("passes a request on as it is, but not a client's own forwarded address", async () => {
    await createPools('both');
    assert.equal((await send(nginx, 'GET', '/v1/pools?limit=1')).body.pools.length, 1);
    assertRefused(await send(nginx, 'GET', '/v1/workers/a%20b%3Fc'), 404, /'a b\?c'/);
    assertRefused(await send(nginx, 'GET', '/v1/pools', undefined, { authorization: '' }), 401, /a token is needed/);
    const callers = group.members.flatMap(({ child }) => child.log.match(/(?<=POST \/v1\/pools by ops from )[\d.]+/g) ?? []);
    assert.deepEqual([...new Set(callers)], ['127.0.0.1']);
  });

  await t.test("keeps a file's URL out of its log", async () => {
    assertRefused(await send(nginx, 'GET', '/files/static/0123/model.bin'), 404, /file/);
    await send(nginx, 'GET', '/v1/teams');
    await until('the log to have the later request', () => readFileSync(nginx.accessLog, 'utf8').includes('v1/teams'));
    assert.doesNotMatch(readFileSync(nginx.accessLog, 'utf8'), /model\.bin/);
  });

  await t.test('never repeats a change whose reply is lost, also when it serves at /', async (t) => {
    const losesChanges = ({ method }, response) => method !== 'GET' && response.destroy();
    const links = await Promise.all(group.members.map(({ url }) => startProxy(t, url, losesChanges)));
    const atRoot = await startNginx(t, links.map((link) => link.url), { atRoot: true });
    const methods = ['DELETE', 'PATCH', 'POST', 'PUT'];
    for (const method of methods) assert.equal((await send(atRoot, method, '/v1/pools/both-1', {})).status, 502);
    const changes = links.flatMap(({ requests }) => requests).filter(({ method }) => method !== 'GET');
    assert.deepEqual(changes.map((seen) => `${seen.method} ${seen.url}`).sort(), methods.map((method) => `${method} /v1/pools/both-1`));
  });

  await t.test('sends no change to a frozen gateway', async () => {
    const [, standby] = await group.byRank();
    standby.freeze();
    await createPools('frozen');
    standby.thaw();
  });

  await t.test('loses no change to a leader that was killed', async () => {
    await (await group.leader()).stop('SIGKILL');
    await createPools('killed');
  });

  await t.test('answers 503 when no gateway does', async () => {
    await (await group.leader()).stop('SIGKILL');
    const reply = await sendOnce(nginx, 'POST', '/v1/pools', sleepers('late'));
    assertRefused(reply, 503, /no gateway answers/);
    assert.equal(reply.headers['retry-after'], '1');
  });
});
