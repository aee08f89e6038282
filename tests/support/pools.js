// Agents and pools for tests that care about something else.
import { realPorts } from './ports.js';

/** @type {import('./gateway.js').Agent[]} */
export const AGENTS = [
  { hostname: 'cpu-1', resources: 'cpus:4;mem:8192;disk:1000;ports:[31000-31099]', attributes: 'rack:r1' },
  {
    hostname: 'gpu-1',
    resources: 'cpus:4;mem:8192;disk:1000;gpus:4;ports:[31100-31199]',
    attributes: 'gpu_model:T4;rack:r2',
  },
];

/** @type {import('./gateway.js').Agent[]} */
export const AGENTS_WITH_REAL_PORTS = [
  { hostname: 'cpu-1', resources: `cpus:4;mem:8192;disk:1000;${realPorts(0)}`, attributes: 'rack:r1' },
  { hostname: 'gpu-1', resources: `cpus:4;mem:8192;disk:1000;gpus:2;${realPorts(1)}`, attributes: 'rack:r2' },
];

/** A pool of small commands that run until they are stopped. @param {string} id @param {object} [fields] */
export const sleepers = (id, fields = {}) => ({
  id,
  cpus: 0.1,
  memory: '32m',
  command: { argv: ['sleep', '600'] },
  ...fields,
});

/** A pool that runs a shell script, which finds `args` in $1, $2, ... @param {string} id @param {string} text */
export const scripts = (id, text, fields = {}, args = []) =>
  sleepers(id, { command: { argv: ['sh', '-c', text, 'script', ...args] }, ...fields });

/** A Flink pool with no worker, so that no JVM starts. @param {string} id */
export const emptyFlinkPool = (id, fields = {}, flink = {}) => ({
  id,
  count: 0,
  memory: '1728m',
  flink: { jobmanager: 'jm.example:6123', ...flink },
  ...fields,
});

/** @param {{id: string}[]} items */
export const idsOf = (items) => items.map((item) => item.id).sort();
