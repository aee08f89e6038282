// Asks /healthz again and again from a thread of its own, so that the benchmark's work delays no probe.
import { once } from 'node:events';
import { setTimeout as pause } from 'node:timers/promises';
import { isMainThread, parentPort, Worker, workerData } from 'node:worker_threads';
import { send } from './harness.js';

const INTERVAL_MS = 10;
const TIMEOUT_MS = 10_000;

/**
 * @param {string} url
 * @returns {Promise<() => Promise<import('./harness.js').Answer[]>>} Stops it, once the probe in flight has ended.
 */
export async function startProbe(url) {
  const thread = new Worker(new URL(import.meta.url), { workerData: url });
  await once(thread, 'message');
  return async () => {
    thread.postMessage('stop');
    return (await once(thread, 'message'))[0];
  };
}

/** @param {string} url @param {import('node:worker_threads').MessagePort} parent */
async function probeUntilStopped(url, parent) {
  // A new connection each time: a kept one would not notice that the gateway accepts no more.
  const ask = () => send({ url }, 'GET', '/healthz', undefined, { agent: false, signal: AbortSignal.timeout(TIMEOUT_MS) });
  // The first request also loads the client's own code, so it does not count.
  await ask();
  let stopped = false;
  parent.once('message', () => (stopped = true));
  parent.postMessage('started');
  const answers = [];
  while (!stopped) {
    answers.push(await ask());
    await pause(INTERVAL_MS);
  }
  parent.postMessage(answers);
}

if (!isMainThread && parentPort) await probeUntilStopped(workerData, parentPort);
