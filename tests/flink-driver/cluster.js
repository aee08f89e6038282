import assert from 'node:assert/strict';
import { existsSync } from 'node:fs';
import { resolve } from 'node:path';
import { FLINK_2_2, JobManager, JVM_SECONDS } from '../support/flink.js';
import { ROOT } from '../support/gateway.js';
import { until } from '../support/lifetime.js';
import { realPorts } from '../support/ports.js';

/** @typedef {import('../support/lifetime.js').Owner} Owner */
/** @typedef {import('../support/gateway.js').Gateway} Gateway */

export const JAR = resolve(process.env.OFFERGATE_JAR ?? `${ROOT}/build/offergate-flink.jar`);

/** Test options that skip without this Flink. A missing jar is a failure. */
export function needs(flink = FLINK_2_2) {
  assert.ok(flink.skip || existsSync(JAR), `${JAR} is missing; configure the build with FLINK_HOME set`);
  return { skip: flink.skip };
}

/** @param {string} hostname @param {number} gpus */
export function agent(hostname, gpus, attributes = 'rack:r1') {
  return { hostname, attributes, resources: `cpus:4;mem:8192;disk:8192;gpus:${gpus};${realPorts(hostname.endsWith('2') ? 3 : 2)}` };
}

/**
 * Starts a JobManager with the driver, without waiting for it.
 * @param {Owner} owner
 * @param {string | undefined} url The gateway's.
 * @param {import('../support/flink.js').JobManagerOptions} [options]
 */
export function launch(owner, url, { conf, ...options } = {}) {
  return new JobManager(owner, {
    entrypoint: 'org.offergate.flink.SessionEntrypoint',
    classPath: [JAR],
    conf: { ...(url && { 'offergate.url': url }), ...conf },
    ...options,
  });
}

/** Waits until the driver has declared its pool, and gives the id. @param {JobManager} jobManager */
export async function poolOf(jobManager) {
  return (await jobManager.child.logged(/TaskManagers come from pool (\S+)/, JVM_SECONDS))[1];
}

/** @param {JobManager} jobManager */
export async function exitOf({ child }) {
  await until('the JobManager to exit', () => child.ended, JVM_SECONDS).catch(() => assert.fail(child.log.slice(-6000)));
  return child.exited;
}

/** Waits until there is no pool and every worker has ended, and gives those workers. @param {Gateway} gateway */
export function nothingLeft(gateway) {
  return until('every pool and worker to go', async () => {
    assert.deepEqual((await gateway.call('GET', '/v1/pools')).pools, []);
    assert.deepEqual(await gateway.workers('', 'active,stopping'), []);
    return gateway.workers('');
  });
}

/** @param {{id: string}[]} items */
export const idsOf = (items) => items.map((item) => item.id).sort();
