import assert from 'node:assert/strict';
import { chmodSync } from 'node:fs';
import { test } from 'node:test';
import { offergate } from '../cli/command.js';
import { makeCertificate } from '../support/certificate.js';
import { startChecked } from '../support/checked_gateway.js';
import { startLocalMaster } from '../support/gateway.js';
import { temporaryFile, temporaryFolder } from '../support/lifetime.js';
import { freePort } from '../support/mesos.js';
import { AGENTS, sleepers } from '../support/pools.js';
import { assertOneLine, LONG_LEASE, postgres, startGateways, storedPools } from './setup.js';

// Every part of it is easy to find in a message.
const PASSWORD = 'hush1@hush2/hush3%hush4:hush5 hush6';
const SECRET = /hush\d/;

const serve = (t, url, args = [], env = {}) =>
  offergate(['serve', '--listen', '127.0.0.1:0', '--data-dir', temporaryFolder(t), '--database', url, ...args], env);
const socketAddress = () => `${encodeURIComponent(postgres.folder)}:${postgres.port}`;

function passwordFile(t, password) {
  const file = temporaryFile(t, 'pgpass', `*:*:*:*:${password.replaceAll(':', '\\:')}\n`);
  chmodSync(file, 0o600);
  return file;
}

/** The ways to give a password, each as a URL and an environment. */
function sourcesOf(t, database, password) {
  const bare = database.urlAt(socketAddress(), '');
  return [
    [database.urlAt(socketAddress(), password), {}],
    [`${bare}?password=${encodeURIComponent(password)}`, {}],
    [bare, { PGPASSWORD: password }],
    [bare, { PGPASSFILE: passwordFile(t, password) }],
  ];
}

test("the password comes from any of libpq's places, and shows nowhere", async (t) => {
  const database = await postgres.createDatabase(PASSWORD);
  const { address } = await startLocalMaster(t, { agents: AGENTS });
  for (const [url, env] of sourcesOf(t, database, PASSWORD)) {
    const gateway = await startChecked(t, { master: address, env, args: ['--database', url, '--log-level', 'debug', ...LONG_LEASE] });
    const shown = await Promise.all(['/v1/status', '/v1/events', '/metrics', '/readyz'].map((path) => gateway.get(path)));
    assert.equal(await gateway.stop(), 0);
    assert.doesNotMatch(JSON.stringify(shown) + gateway.child.log, SECRET);
  }
});

test("a worker of the built-in master does not inherit the database's password", async (t) => {
  const database = await postgres.createDatabase(PASSWORD);
  const gateway = await startChecked(t, { agents: AGENTS, args: LONG_LEASE, env: { OFFERGATE_DATABASE: database.url, PGPASSWORD: PASSWORD } });
  const [{ id }] = await gateway.run(sleepers('p', { command: { argv: ['sh', '-c', 'env; echo printed; exec sleep 600'] } }));
  const logs = await gateway.waitFor(`/v1/workers/${id}/logs`, (reply) => /printed/.test(JSON.stringify(reply)));
  assert.doesNotMatch(JSON.stringify(logs), SECRET);
  assert.deepEqual(await storedPools(database), ['p']);
});

test('a wrong password or URL gives one clear line, without the password', async (t) => {
  const database = await postgres.createDatabase();
  const [role, address] = [database.role.name, socketAddress()];
  const encoded = encodeURIComponent(PASSWORD);
  const cases = [
    ...sourcesOf(t, database, PASSWORD).map(([url, env]) => [url, /password authentication failed/, env]),
    [database.urlAt(address, ''), /no password supplied/],
    [`${database.url}_mistyped`, /database "\w+_mistyped" does not exist/],
    [database.urlAt(encodeURIComponent(temporaryFolder(t)), PASSWORD), /No such file or directory/],
    [`postgresql://${role}:hush1@hush2@${address}/${database.name}`, /write those as %40 and %2F/],
    [`postgresql://${role}:hush1/hush2@${address}/${database.name}`, /write those as %40 and %2F/],
    [`postgresql://${role}:hush1%hush2@${address}/${database.name}`, /write '%' as %25/],
    [`postgresql://${role}:${encoded}@${address}/${database.name}?sslmod=require`, /check its parameters/],
    [`postgresql://${role}:${encoded}@${address}/${database.name}?sslmode=yes`, /sslmode/],
    [`postgresql://${role}:${encoded}@[::1/${database.name}`, /cannot read this URL/],
    [`jdbc:postgresql://${address}/${database.name}?password=hush1`, /not a PostgreSQL URL/],
    [`host=${postgres.folder} password=hush1`, /not a PostgreSQL URL/],
  ];
  const backup = `${temporaryFolder(t)}/backup.db`;
  for (const [url, cause, env] of cases) {
    for (const result of [serve(t, url, [], env), offergate(['backup', backup, '--database', url], env)]) {
      assertOneLine(result, cause);
      assert.doesNotMatch(result.stdout + result.stderr, SECRET);
    }
  }
});

test('a mistake in the settings or flags around the URL does not show the password', async (t) => {
  const url = `postgresql://offergate:hush1@${socketAddress()}/offergate`;
  for (const text of [`databse: ${url}`, `database: [${url}]`, `database: {url: "${url}"}`, `database ${url}`]) {
    const { status, stdout, stderr } = offergate(['check', '--config', temporaryFile(t, 'offergate.yaml', `${text}\n`)]);
    assert.equal(status, 2, text);
    assert.doesNotMatch(stdout + stderr, SECRET);
  }
  const backup = `${temporaryFolder(t)}/backup.db`;
  const withoutHost = 'postgresql://localhost:hush1/offergate';
  for (const args of [['serve', '--databse', url], ['serve', `--databse=${url}`], ['backup', backup, url], ['backup', backup, '--database', withoutHost]]) {
    const { status, stdout, stderr } = offergate(args);
    assert.equal(status, 2, stderr);
    assert.doesNotMatch(stdout + stderr, SECRET);
  }
});

test("a missing privilege, or another program's table, gives one clear line", async (t) => {
  const [database, stranger] = [await postgres.createDatabase(), await postgres.createRole()];
  const asStranger = database.url.replace(database.role.name, stranger.name);
  await database.sql('REVOKE CREATE ON SCHEMA public FROM PUBLIC');
  assertOneLine(serve(t, asStranger), /the tables cannot be made: permission denied.*grant it CREATE/);

  await database.sql('CREATE TABLE invoices (id int)');
  assertOneLine(serve(t, database.url), /another program's table 'invoices'/);
  await database.sql('DROP TABLE invoices');

  await (await startChecked(t, { args: ['--database', database.url] })).stop();
  assertOneLine(serve(t, asStranger), new RegExp(`role '${stranger.name}' lacks a privilege on the table`));
  await database.sql(`REVOKE DELETE ON workers FROM ${database.role.name}`);
  assertOneLine(serve(t, database.url), /lacks a privilege on the table 'workers'/);
  await database.sql(`REVOKE CONNECT ON DATABASE ${database.name} FROM PUBLIC`);
  assertOneLine(serve(t, asStranger), /permission denied for database/);
});

test('gateways that start together on an empty database agree on one leader', async (t) => {
  const group = await startGateways(t, { count: 0, args: LONG_LEASE });
  const members = await Promise.all([group.add(), group.add(), group.add(), group.add()]);
  assert.deepEqual((await Promise.all(members.map((member) => member.leads()))).sort(), [false, false, false, true]);
});

test('other framework settings are refused with the cause, until every gateway has stopped', async (t) => {
  const group = await startGateways(t, { count: 1, direct: true, args: LONG_LEASE });
  const [leader] = group.members;
  const join = (...args) => serve(t, group.database.url, ['--master', group.options.master, ...args]);
  const differences = [
    [['--mesos-name', 'other'], /mesos\.name: the other gateways .* 'offergate', and this one has 'other'/],
    [['--role', 'research'], /role: .* '\*', and this one has 'research'/],
    [['--mesos-failover-timeout', '1h'], /mesos\.failover_timeout: .* this one has '1h'/],
    [['--mesos-region-aware'], /mesos\.region_aware: /],
    [['--mesos-user', 'somebody'], /mesos\.user: .*'somebody'/],
    [['--mesos-principal', 'somebody'], /mesos\.principal: .*'somebody'/],
    [['--mesos-framework-id', 'other-0000'], /mesos\.framework_id: this database belongs to framework/],
    [['--master', 'local'], /master: .* 'a separate one', and this one has 'a built-in one/],
  ];
  for (const [args, cause] of differences) assertOneLine(join(...args), cause);
  await leader.run(sleepers('p'));

  await leader.stop();
  const renamed = await group.add({ args: ['--mesos-name', 'other'] });
  await renamed.waitForWorkers('p', 'running', 1);
});

test('a gateway with other settings cannot come in while the others have lost the database', async (t) => {
  const group = await startGateways(t, { count: 1, args: LONG_LEASE });
  const [leader] = group.members;
  leader.relay.reset();
  await leader.child.logged(/the database is away/);
  assertOneLine(serve(t, group.database.url, ['--master', group.options.master, '--mesos-name', 'typo']), /mesos\.name: /);
  leader.relay.restore();
  await group.client.run(sleepers('p'));
});

test('a newer format stops the gateways that run, and is refused at the start', async (t) => {
  const group = await startGateways(t, { direct: true, args: ['--leader-lease', '1s'] });
  await group.database.sql('UPDATE leadership SET format = format + 1');
  const cause = /it has format \d+, newer than this offergate's/;
  for (const { child } of group.members) {
    await child.logged(cause);
    assert.equal(await child.exited, 2);
  }
  assertOneLine(serve(t, group.database.url, ['--master', group.options.master]), cause);
  assertOneLine(offergate(['backup', `${temporaryFolder(t)}/backup.db`, '--database', group.database.url]), cause);
});

test('TLS to the database is as the URL says', async (t) => {
  // PostgreSQL offers TLS only over TCP, and cannot bind port 0.
  const restartWith = async (settings) => {
    await postgres.stop();
    Object.assign(postgres.settings, settings);
    await postgres.start();
  };
  await restartWith({ listen_addresses: '127.0.0.1', port: await freePort() });
  const database = await postgres.createDatabase();
  const urlWith = (query) => `${database.urlAt(`127.0.0.1:${postgres.port}`)}?${query}`;
  assertOneLine(serve(t, urlWith('sslmode=require')), /server does not support SSL/);

  const [own, other] = [makeCertificate(t), makeCertificate(t)];
  postgres.writeFile('server.crt', own.text);
  postgres.writeFile('server.key', own.key);
  await restartWith({ ssl: 'on' });
  assertOneLine(serve(t, urlWith(`sslmode=verify-full&sslrootcert=${other.file}`)), /certificate verify failed/);
  const byName = `postgresql:///${database.name}?host=db.example&hostaddr=127.0.0.1&port=${postgres.port}`;
  assertOneLine(serve(t, `${byName}&sslmode=verify-full&sslrootcert=${own.file}`), /does not match host name/);

  for (const [name, query, isEncrypted] of [['secured', `sslmode=verify-full&sslrootcert=${own.file}`, 't'], ['plain', 'sslmode=disable', 'f']]) {
    const gateway = await startChecked(t, { args: ['--database', urlWith(`${query}&application_name=${name}`), ...LONG_LEASE] });
    // Several TLS records long.
    await gateway.call('POST', '/v1/pools', sleepers(name, { count: 0, env: { FILLER: 'x'.repeat(30_000) } }));
    const sessions = `pg_stat_ssl JOIN pg_stat_activity USING (pid) WHERE application_name = '${name}'`;
    assert.equal(await postgres.sql(`SELECT DISTINCT ssl FROM ${sessions}`), isEncrypted);
    await gateway.stop();
  }
  assert.deepEqual(await storedPools(database), ['plain', 'secured']);
});
