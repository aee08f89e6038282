// What befalls a gateway during a row of a benchmark.
import { setTimeout as pause } from 'node:timers/promises';
import { atMost } from './figures.js';
import { memoryMb, resetPeakMemory } from './usage.js';

/** @typedef {import('../support/gateway.js').Gateway} Gateway */

/**
 * Reads the peak all along, since it is gone when the process dies.
 * @param {Gateway} gateway @param {import('./figures.js').Report} report
 */
export function watchMemory(gateway, report) {
  const measure = resetPeakMemory(gateway) ? 'peak resident memory' : "peak resident memory since the gateway's start";
  let peak = NaN;
  const read = () => (peak = memoryMb(gateway, 'VmHWM') || peak);
  read();
  const timer = setInterval(read, 50);
  return () => {
    clearInterval(timer);
    report(measure, read(), 'MB', atMost(400));
  };
}

/** @param {Gateway} gateway @param {unknown} error */
export async function reportFailure({ child }, error) {
  // A broken connection shows before the exit does.
  await Promise.race([child?.exited, pause(2000)]);
  const cause = child?.ended ? `the gateway died (${await child.exited})` : [error, Object(error).cause].filter(Boolean).join(': ').slice(0, 300);
  console.log(`  FAILED: ${cause}`);
  process.exitCode = 1;
}
