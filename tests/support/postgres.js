import { execFile, execFileSync } from 'node:child_process';
import { chownSync, existsSync, readdirSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { Child } from './child.js';
import { startRelay } from './database_relay.js';
import { atEnd, temporaryFolder, until } from './lifetime.js';

/** @typedef {import('./lifetime.js').Owner} Owner */

const RELEASES = '/usr/lib/postgresql';
const SUPERUSER = 'admin';
const NOBODY = 65534;
const IS_ROOT = process.getuid() === 0;
// PostgreSQL refuses to run as root.
const AS_SERVER = IS_ROOT ? ['setpriv', `--reuid=${NOBODY}`, `--regid=${NOBODY}`, '--clear-groups'] : [];
const PGBOUNCER = '/usr/sbin/pgbouncer';
export const WITHOUT_PGBOUNCER = !existsSync(PGBOUNCER) && "Debian's pgbouncer is not installed";
const STOP_SIGNALS = { fast: 'SIGINT', immediate: 'SIGQUIT' };

/** @param {string} name */
function program(name) {
  const paths = (existsSync(RELEASES) ? readdirSync(RELEASES) : []).sort((a, b) => b - a).map((release) => join(RELEASES, release, 'bin', name));
  const found = paths.find(existsSync);
  if (!found) throw new Error(`${name} is not under ${RELEASES}; install Debian's postgresql package`);
  return found;
}

/** A database, and the role that a gateway uses for it. */
class Database {
  /** @param {Postgres} server @param {string} name @param {{name: string, password: string}} role */
  constructor(server, name, role) {
    this.server = server;
    this.name = name;
    this.role = role;
  }

  /** Straight to the server's socket. */
  get url() {
    return this.urlAt(`${encodeURIComponent(this.server.folder)}:${this.server.port}`);
  }

  /** @param {string} address HOST:PORT, as of a relay. @param {string} [password] An empty one is left out. */
  urlAt(address, password = this.role.password) {
    return `postgresql://${this.role.name}${password && `:${encodeURIComponent(password)}`}@${address}/${this.name}`;
  }

  /** As the superuser. @param {string} statements */
  sql(statements) {
    return this.server.sql(statements, this.name);
  }

  /** Stops the server process that took the leader's last commit, and gives a function that lets it go on. @param {Owner} owner */
  async freezeCommits(owner) {
    const last = `SELECT pid FROM pg_stat_activity WHERE datname = '${this.name}' AND state = 'idle' AND query LIKE 'DO % FOR KEY SHARE%' ORDER BY backend_start DESC LIMIT 1`;
    const pid = await until("the leader's session", async () => Number(await this.sql(last)));
    let isFrozen = process.kill(pid, 'SIGSTOP');
    const thaw = () => {
      if (isFrozen) process.kill(pid, 'SIGCONT');
      isFrozen = false;
    };
    atEnd(owner, thaw);
    return thaw;
  }
}

/** Debian's PostgreSQL on a temporary folder, which also holds its Unix socket. */
class Postgres {
  #names = 0;

  /** @param {Owner} owner @param {Record<string, string | number>} settings */
  constructor(owner, settings) {
    this.owner = owner;
    this.folder = temporaryFolder(owner);
    this.dataDir = join(this.folder, 'data');
    // Without an address to listen on, the port only names the socket.
    this.settings = { listen_addresses: '', port: 5432, unix_socket_directories: this.folder, shared_buffers: '32MB', ...settings };
    if (IS_ROOT) chownSync(this.folder, NOBODY, NOBODY);
    const [first, ...rest] = [...AS_SERVER, program('initdb'), '--no-sync', '--no-locale', '-E', 'UTF8', '-A', 'trust', '-U', SUPERUSER, this.dataDir];
    execFileSync(first, rest, { cwd: this.folder, stdio: 'pipe' });
    this.writeFile('pg_hba.conf', `local all,replication ${SUPERUSER} trust\nlocal all all scram-sha-256\nhost all all 127.0.0.1/32 scram-sha-256\n`);
  }

  get port() {
    return this.settings.port;
  }

  /** A file in the data folder that only the server may read. @param {string} name @param {string | Buffer} content */
  writeFile(name, content) {
    writeFileSync(join(this.dataDir, name), content, { mode: 0o600 });
    if (IS_ROOT) chownSync(join(this.dataDir, name), NOBODY, NOBODY);
  }

  /** Also starts it again after a stop. */
  async start() {
    const flags = Object.entries(this.settings).flatMap(([name, value]) => ['-c', `${name}=${value}`]);
    const child = new Child(this.owner, [...AS_SERVER, program('postgres'), '-D', this.dataDir, ...flags], { cwd: this.folder });
    // At SIGTERM it would wait for its clients.
    atEnd(this.owner, () => child.stop(STOP_SIGNALS.immediate));
    this.child = child;
    await child.logged(/ready to accept connections/, 120);
    return this;
  }

  /** @param {'fast' | 'immediate'} mode After an immediate stop, the next start recovers as from a crash. */
  stop(mode = 'fast') {
    return this.child.stop(STOP_SIGNALS[mode]);
  }

  /** Copies the running server, and gives a function that puts that copy in its place. */
  async takeReplica() {
    const replica = join(this.folder, 'replica');
    await this.#copyTo(replica);
    return async () => {
      await this.stop();
      rmSync(this.dataDir, { recursive: true });
      renameSync(replica, this.dataDir);
      await this.start();
    };
  }

  /** Another server, which is down until `takeOver` starts it on a copy of this one's data. */
  successor() {
    const server = new Postgres(this.owner, { fsync: 'off' });
    const takeOver = async () => {
      rmSync(server.dataDir, { recursive: true });
      await this.#copyTo(server.dataDir);
      server.writeFile('postgresql.auto.conf', '');
      await server.start();
    };
    return { server, takeOver };
  }

  /** @param {string} folder */
  #copyTo(folder) {
    const [first, ...rest] = [...AS_SERVER, program('pg_basebackup'), ...this.#asSuperuser(), '--no-sync', '--checkpoint=fast', '-D', folder];
    return promisify(execFile)(first, rest, { cwd: this.folder, timeout: 120_000 });
  }

  /** Changes a setting for the sessions that are open too. @param {string} name @param {string} value */
  async reloadWith(name, value) {
    await this.sql(`ALTER SYSTEM SET ${name} = '${value}'; SELECT pg_reload_conf()`);
    await until(`${name} to change`, async () => (await this.sql(`SHOW ${name}`)) === value);
  }

  #asSuperuser() {
    return ['-h', this.folder, '-p', String(this.port), '-U', SUPERUSER];
  }

  /** Runs SQL as the superuser, and gives one line for each row, with `|` between columns. @param {string} statements */
  async sql(statements, database = 'postgres') {
    const flags = ['-XqAt', '-v', 'ON_ERROR_STOP=1', ...this.#asSuperuser(), '-d', database];
    const running = promisify(execFile)(program('psql'), flags, { timeout: 60_000 });
    running.child.stdin.on('error', () => {}).end(statements);
    return (await running).stdout.trim();
  }

  /** A role that may sign in, and nothing more. */
  async createRole(password = 'hush-4be1') {
    const name = `role_${++this.#names}`;
    await this.sql(`CREATE ROLE ${name} LOGIN PASSWORD '${password.replaceAll("'", "''")}'`);
    return { name, password };
  }

  /** An empty database that a new role owns. @param {string} [password] */
  async createDatabase(password) {
    const role = await this.createRole(password);
    const name = `database_${++this.#names}`;
    await this.sql(`CREATE DATABASE ${name} OWNER ${role.name}`);
    return new Database(this, name, role);
  }

  /** A way to the server that can be cut. @param {Owner} owner */
  relay(owner) {
    return startRelay(owner, join(this.folder, `.s.PGSQL.${this.port}`));
  }
}

/**
 * For one server in a file, pass `{ after }` from node:test as the owner.
 * @param {Owner} owner @param {Record<string, string | number>} [settings] As in postgresql.conf.
 */
export const startPostgres = (owner, settings = {}) => new Postgres(owner, settings).start();

/** Gives the URL of `database` through a PgBouncer. @param {Owner} owner @param {Database} database @param {'session' | 'transaction'} mode */
export async function startPgBouncer(owner, database, mode) {
  const folder = temporaryFolder(owner);
  const { server, role } = database;
  if (IS_ROOT) chownSync(folder, NOBODY, NOBODY);
  writeFileSync(join(folder, 'users'), `"${role.name}" "${role.password}"\n`);
  const settings = `[databases]\n* = host=${server.folder} port=${server.port}
[pgbouncer]\nunix_socket_dir = ${folder}\nlisten_port = 6432\nauth_type = scram-sha-256\nauth_file = users\npool_mode = ${mode}\n`;
  writeFileSync(join(folder, 'pgbouncer.ini'), settings);
  const child = new Child(owner, [...AS_SERVER, PGBOUNCER, 'pgbouncer.ini'], { cwd: folder });
  atEnd(owner, () => child.stop('SIGKILL'));
  await child.logged(/process up/);
  return database.urlAt(`${encodeURIComponent(folder)}:6432`);
}
