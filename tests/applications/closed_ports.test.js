// One team's Flink as another team meets it, on a gateway with tokens.
import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { createHmac } from 'node:crypto';
import { once } from 'node:events';
import { readdirSync, readFileSync, readlinkSync } from 'node:fs';
import net from 'node:net';
import { dirname, join } from 'node:path';
import { text } from 'node:stream/consumers';
import test from 'node:test';
import tls from 'node:tls';
import { openDashboard, press, shows, signIn } from '../browser/dashboard.js';
import { assertEnds, clientFor } from '../cli/client.js';
import { makeCertificate } from '../support/certificate.js';
import { assertRefused } from '../support/checked_gateway.js';
import { CHEAP_JVM, compileJar, FLINK_1_20, FLINK_2_2, JVM_SECONDS, sessionAt, TEST_CONF, WITHOUT_FULL_MATRIX } from '../support/flink.js';
import { temporaryFile, temporaryFolder, until } from '../support/lifetime.js';
import { startMesos, WITHOUT_MESOS } from '../support/mesos.js';
import { processesUnder } from '../support/processes.js';
import { flinkFlags, javaFor } from '../support/quick_java.js';
import { startWithTeams, TOKENS } from '../support/teams.js';
import { agents, CONF, Counting, countingJar } from './counting.js';

const PASSWORD = 'offergate';
const SMALL = { cpus: 0.5, memory: '1g' };
const longer = { skip: WITHOUT_FULL_MATRIX };

const bearer = (token) => ({ authorization: `Bearer ${token}` });
const addressOf = (worker, name) => ({ host: worker.ip, port: worker.ports[name] });
const statusOf = async (url, options) => (await fetch(url, options)).status;

/** Sends the bytes in one write, and gives all that comes back before the other side hangs up. */
function exchange(address, bytes) {
  const socket = net.connect(address);
  socket.write(bytes);
  return text(socket);
}

/** Whether the port completes a handshake with a client that trusts anybody and has this key store, if any. */
async function shakesHands(address, keyStore) {
  const key = keyStore && { pfx: readFileSync(keyStore), passphrase: PASSWORD };
  // Under TLS 1.3 a client finishes before the server has judged it.
  const socket = tls.connect({ ...address, rejectUnauthorized: false, maxVersion: 'TLSv1.2', ...key });
  try {
    await once(socket, 'secureConnect');
    return true;
  } catch (error) {
    assert.notEqual(error.code, 'ECONNREFUSED');
    return false;
  } finally {
    socket.destroy();
  }
}

/** Flink's keys for TLS between its processes. */
const internalTls = (keyStore, trustStore) => ({
  'security.ssl.internal.enabled': 'true',
  'security.ssl.algorithms': 'TLS_ECDHE_ECDSA_WITH_AES_128_GCM_SHA256',
  'security.ssl.internal.keystore': keyStore,
  'security.ssl.internal.truststore': trustStore,
  ...Object.fromEntries(['key', 'keystore', 'truststore'].map((name) => [`security.ssl.internal.${name}-password`, PASSWORD])),
});

function makeKeyStore(t) {
  const { file, keyFile } = makeCertificate(t);
  const store = join(temporaryFolder(t), 'own.p12');
  execFileSync('openssl', ['pkcs12', '-export', '-in', file, '-inkey', keyFile, '-passout', `pass:${PASSWORD}`, '-out', store]);
  return store;
}

async function meetAsStranger(t, { home }, cluster) {
  const options = { ...(cluster ? { master: cluster.address } : { agents }), args: flinkFlags(home) };
  const { gateway, as } = await startWithTeams(t, {}, options);
  const job = new Counting(gateway, await countingJar(home), temporaryFolder(t));
  const accessTo = (id) => gateway.get(`/v1/applications/${id}/access`);
  const sandboxOf = (worker) => {
    const { pid } = processesUnder(cluster?.folder ?? gateway.dataDir).find(({ argv }) => argv.includes(`-Djobmanager.resource-id=${worker}`) && argv[0].endsWith('java'));
    return readlinkSync(`/proc/${pid}/cwd`);
  };
  const keyOf = ({ jobmanager }) => join(sandboxOf(jobmanager), 'conf/internal.p12');
  const startSession = async (id, fields) => {
    await gateway.call('POST', '/v1/applications', { id, owner: 'ads', jobmanager: SMALL, taskmanager: SMALL, conf: CONF, ...fields });
    return (await gateway.waitFor(`/v1/applications/${id}`, ({ status }) => status.phase === 'running', JVM_SECONDS)).status;
  };
  /** The manual's two lines. */
  const flink = (team, id, command, ...args) => {
    const conf = dirname(temporaryFile(t, 'config.yaml', 'parallelism.default: 1\n'));
    const java = [javaFor(home), '-cp', `${home}/lib/*`, ...CHEAP_JVM, '--add-opens=java.base/java.util=ALL-UNNAMED', 'org.apache.flink.client.cli.CliFrontend'];
    const client = clientFor(gateway.url, { OFFERGATE_TOKEN: TOKENS[team], FLINK_CONF_DIR: conf });
    return client.bash(`eval "$("$0" access ${id})"; "$@" -m "$FLINK_REST_URL" ${args.join(' ')}`, ...java, command);
  };

  await job.create('one', { owner: 'fraud', parallelism: 2, taskmanager: { ...SMALL, slots: 1 } });
  const check = { http: { port: 'rest.port', path: '/overview' }, interval: '1s', timeout: '1m', grace: '5m' };
  const session = await startSession('session', { jobmanager: { ...SMALL, health_check: check } });
  const status = await job.counts('one');
  const { rest_url: url, job_id: jobId } = status;
  const [jobManager] = await gateway.workers('count', 'running');
  const { token, browser_url: link } = await accessTo('count');
  const owner = sessionAt(t, url, home, token);

  await t.test('a job shuffles between two TaskManagers', async () => {
    assert.equal((await owner.taskManagers()).length, 2);
    await until('both subtasks to have records', async () => {
      const { vertices } = await owner.call('GET', `/jobs/${jobId}`);
      const { subtasks } = await owner.call('GET', `/jobs/${jobId}/vertices/${vertices[1].id}`);
      return new Set(subtasks.filter(({ metrics }) => metrics['read-records'] > 0).map((one) => one['taskmanager-id'])).size === 2;
    }, JVM_SECONDS);
  });

  await t.test('a stranger gets no credential, and can neither read nor stop the job', async () => {
    for (const name of ['ads', 'wall']) assertRefused(await as(name)('GET', '/v1/applications/count/access'), 403, /./);
    const other = await accessTo('session');
    for (const headers of [{}, bearer(''), bearer(TOKENS.ads), bearer(other.token), bearer(token.slice(0, -1))]) {
      for (const request of ['GET /', 'GET /jobmanager/log', 'GET /v1/jobmanager/config', `PATCH /jobs/${jobId}?mode=cancel`, `GET /jobs/${jobId}/yarn-cancel`, 'DELETE /cluster']) {
        const [method, path] = request.split(' ');
        const reply = await fetch(url + path, { method, headers });
        assertRefused({ status: reply.status, body: await reply.json() }, 401, /offergate access/);
      }
    }
    assert.equal(await statusOf(`${url}${new URL(other.browser_url).pathname}jobs`), 401);
    assert.deepEqual((await owner.call('GET', '/jobs')).jobs, [{ id: jobId, status: 'RUNNING' }]);
  });

  await t.test('a link works until its time, which cannot be changed', async () => {
    const prefix = (seconds, signed = seconds) => `${url}/offergate-${seconds}-${createHmac('sha256', token).update(String(signed)).digest('hex')}`;
    const now = Math.floor(Date.now() / 1000);
    const statuses = [prefix(now + 3600), prefix(now - 1), prefix(now + 3600, now - 1), prefix('9'.repeat(30))].map((start) => statusOf(`${start}/jobs`));
    assert.deepEqual(await Promise.all(statuses), [200, 401, 401, 401]);
    for (const path of ['', 'jobs']) assert.equal((await fetch(link + path)).headers.get('referrer-policy'), 'no-referrer');
  });

  await t.test('each request of a connection is judged, and none passes after a refusal', async () => {
    const head = (request, line = '') => `${request} HTTP/1.1\r\nHost: flink\r\n${line}\r\n`;
    const signed = `Authorization: Bearer ${token}\r\n`;
    const cancel = `PATCH /jobs/${jobId}?mode=cancel`;
    assert.match(await exchange(addressOf(jobManager, 'rest.port'), head('GET /config', signed) + head(cancel)), /HTTP\/1.1 401/);
    assert.deepEqual((await exchange(addressOf(jobManager, 'rest.port'), head('GET /config') + head(cancel, signed))).match(/HTTP\/1.1 \d+/g), ['HTTP/1.1 401']);
    assert.equal((await job.counts('one')).run, 1);
  });

  await t.test("a stranger's upload is refused before any of it is stored", async () => {
    const part = `--b\r\nContent-Disposition: form-data; name="jarfile"; filename="planted.jar"\r\n\r\n${'x'.repeat(1 << 20)}\r\n--b\r\n`;
    const socket = net.connect(addressOf(await gateway.get(`/v1/workers/${session.jobmanager}`), 'rest.port'));
    // The last chunk never comes, so the answer cannot have waited for the body.
    socket.write(`POST /jars/upload HTTP/1.1\r\nHost: flink\r\nContent-Type: multipart/form-data; boundary=b\r\nTransfer-Encoding: chunked\r\n\r\n${part.length.toString(16)}\r\n${part}\r\n`);
    const [reply] = await once(socket, 'data', { signal: AbortSignal.timeout(JVM_SECONDS * 1000) });
    const files = readdirSync(join(sandboxOf(session.jobmanager), 'tmp'), { recursive: true });
    socket.destroy();
    assert.match(String(reply), /^HTTP\/1.1 401/);
    assert.deepEqual(files.filter((name) => name.includes('planted')), []);
  });

  await t.test("the RPC, blob and data ports take only the application's own key", async () => {
    const [taskManager] = await gateway.workers(status.taskmanager_pool, 'running');
    for (const name of ['jobmanager.rpc.port', 'blob.server.port', 'taskmanager.rpc.port', 'taskmanager.data.port']) {
      const address = addressOf(name.startsWith('taskmanager') ? taskManager : jobManager, name);
      const outcomes = [await shakesHands(address), await shakesHands(address, keyOf(session)), await shakesHands(address, keyOf(status))];
      assert.deepEqual(outcomes, [false, false, true], name);
    }
    // An open blob server answers this PUT of one byte with a 0. A TLS alert begins with 21.
    const put = Buffer.from([0, 0, 0, 1, 0, 0, 0, 120, 255, 255, 255, 255]);
    assert.equal((await exchange(addressOf(jobManager, 'blob.server.port'), put)).charCodeAt(0), 21);
  });

  await t.test("a stranger's TaskManager cannot register", longer, async () => {
    const jobmanager = `${new URL(url).hostname}:${jobManager.ports['jobmanager.rpc.port']}`;
    const reachesJobManager = async (id, conf) => {
      await gateway.call('POST', '/v1/pools', { id, owner: 'ads', ...SMALL, flink: { jobmanager, conf: { ...TEST_CONF, ...conf } } });
      const [worker] = await gateway.waitForWorkers(id, 'running', 1, JVM_SECONDS);
      const verdict = /Could not resolve ResourceManager address|(Resolved ResourceManager address|does not recognize this TaskExecutor)/;
      const { stdout } = await gateway.waitFor(`/v1/workers/${worker.id}/logs`, (logs) => verdict.test(logs.stdout), JVM_SECONDS);
      await gateway.call('DELETE', `/v1/pools/${id}`);
      return Boolean(stdout.match(verdict)[1]);
    };
    assert.equal(await reachesJobManager('plain', {}), false);
    // It trusts the JobManager, so only the JobManager can be the one that refuses.
    assert.equal(await reachesJobManager('other-key', internalTls(keyOf(session), keyOf(status))), false);
    assert.equal(await reachesJobManager('same-key', internalTls(keyOf(status), keyOf(status))), true);
    assert.equal((await owner.taskManagers()).length, 2);
  });

  await t.test('the owner opens the web UI with one click, and nobody else is offered it', async (t) => {
    const { page } = await openDashboard(t, `${gateway.url}/#/applications`);
    await signIn(page, TOKENS.fraud);
    const rowOf = (id) => page.getByRole('row').filter({ has: page.getByRole('link', { name: id, exact: true }) });
    await shows(rowOf('session'), 'running');
    assert.equal(await rowOf('session').getByText('Open Flink').count(), 0);
    const refused = [];
    page.context().on('response', (response) => response.status() === 401 && refused.push(response.url()));
    const [tab] = await Promise.all([page.context().waitForEvent('page'), press(rowOf('count'), 'Open Flink')]);
    tab.setDefaultTimeout(JVM_SECONDS * 1000);
    await tab.getByText('counting').first().click();
    await shows(tab.locator('body'), jobId);
    assert.deepEqual(await tab.evaluate(() => [globalThis.origin, globalThis.opener, globalThis.document.referrer]), [url, null, '']);
    assert.deepEqual(refused, []);
  });

  await t.test('the owner runs `flink list`', async () => {
    assert.match(assertEnds(await flink('fraud', 'count', 'list'), 0), new RegExp(`${jobId} : counting \\(RUNNING\\)`));
  });

  for (const [name, id, change] of [
    ['a hand-over', 'count', () => job.patch({ owner: 'ads' })],
    ['a new key', 'session', () => gateway.call('POST', '/v1/framework/rotate-key')],
  ]) {
    await t.test(`${name} voids the token and the link`, async () => {
      const statuses = (access) => Promise.all([statusOf(`${access.rest_url}/jobs`, { headers: bearer(access.token) }), statusOf(`${access.browser_url}jobs`)]);
      const before = await accessTo(id);
      assert.deepEqual(await statuses(before), [200, 200]);
      await change();
      const after = (await as('ads')('GET', `/v1/applications/${id}/access`)).body;
      await until('the new credential to work', async () => String(await statuses(after)) === '200,200');
      assert.deepEqual(await statuses(before), [401, 401]);
    });
  }

  await t.test("a JobManager's own health check has the present token", async () => {
    await gateway.waitForReady('session', 1, JVM_SECONDS);
    const expected = `Authorization: Bearer ${(await accessTo('session')).token}\n`;
    await until('the new header', () => readFileSync(join(sandboxOf(session.jobmanager), 'conf/rest-header'), 'utf8') === expected);
  });

  await job.assertEachNumberOnce();

  await t.test('`flink run` submits a job and collects its results, from a TaskManager that is newer than the key', longer, async () => {
    assert.match(assertEnds(await flink('ads', 'session', 'run', await compileJar('CollectJob', home)), 0), /collected \[1, 2, 3]/);
  });

  await t.test("a user's own TLS wins", longer, async () => {
    await gateway.call('DELETE', '/v1/applications/session?force=true');
    const own = makeKeyStore(t);
    const conf = internalTls(own, own);
    for (const [key, value] of Object.entries(conf)) conf[key.replace('.internal.', '.rest.')] = value;
    const { jobmanager } = await startSession('own', { conf: { ...CONF, ...conf, 'security.ssl.rest.authentication-enabled': 'true' } });
    const worker = await gateway.get(`/v1/workers/${jobmanager}`);
    for (const name of ['jobmanager.rpc.port', 'rest.port']) assert.deepEqual([await shakesHands(addressOf(worker, name)), await shakesHands(addressOf(worker, name), own)], [false, true], name);
    const socket = tls.connect({ ...addressOf(worker, 'rest.port'), rejectUnauthorized: false, pfx: readFileSync(own), passphrase: PASSWORD });
    socket.write('GET /jobs HTTP/1.1\r\nHost: flink\r\nConnection: close\r\n\r\n');
    assert.match(await text(socket), /^HTTP\/1.1 200/);
    assert.equal((await accessTo('own')).token, '');
  });
}

test('the ports of Flink 2.2 are closed', { skip: FLINK_2_2.skip }, (t) => meetAsStranger(t, FLINK_2_2));
test('the ports of Flink 1.20 are closed', { skip: FLINK_1_20.skip || WITHOUT_FULL_MATRIX }, (t) => meetAsStranger(t, FLINK_1_20));
test('the ports are closed on Mesos', { skip: FLINK_2_2.skip || WITHOUT_MESOS }, async (t) => meetAsStranger(t, FLINK_2_2, await startMesos(t, agents)));
