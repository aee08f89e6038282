import assert from 'node:assert/strict';
import { after } from 'node:test';
import { startLocalMaster } from '../support/gateway.js';
import { startGroup } from '../support/group.js';
import { AGENTS } from '../support/pools.js';
import { startPostgres } from '../support/postgres.js';

/** The server of the test file that imports this. No test cuts the power, so it need not wait for the disk. */
export const postgres = await startPostgres({ after }, { fsync: 'off' });

/** The least there is, for tests that wait for a lease to run out. */
export const SHORT_LEASE = ['--leader-lease', '1s'];
/** For tests in which the leader must not change by itself, however slow the machine is. */
export const LONG_LEASE = ['--leader-lease', '10m'];

/**
 * Gateways on a new database, with a built-in master of their own unless `options` name one.
 * @param {import('../support/lifetime.js').Owner} owner
 * @param {import('../support/checked_gateway.js').CheckedOptions & {count?: number}} [options]
 */
export async function startGateways(owner, { agents = AGENTS, ...options } = {}) {
  const master = options.master ?? (await startLocalMaster(owner, { agents })).address;
  return startGroup(owner, await postgres.createDatabase(), { ...options, master });
}

/** @param {{sql: (statements: string) => Promise<string>}} database */
export const epochOf = async (database) => Number(await database.sql('SELECT epoch FROM leadership'));

/** The pools' ids as the database has them, whatever any gateway believes. */
export async function storedPools(database) {
  return (await database.sql("SELECT convert_from(id, 'UTF8') FROM pools ORDER BY id")).split('\n').filter(Boolean);
}

/** Asserts that a command refused its input in one line. @param {{status: number, stderr: string}} result @param {RegExp} cause */
export function assertOneLine({ status, stderr }, cause) {
  assert.match(stderr, /^offergate: .*\n$/);
  assert.match(stderr, cause);
  assert.equal(status, 2, stderr);
}
