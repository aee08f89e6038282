// What a gateway's process takes from the machine.
import { execFileSync } from 'node:child_process';
import { existsSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import { setTimeout as pause } from 'node:timers/promises';

/** @typedef {import('../support/gateway.js').Gateway} Gateway */

const TICKS_PER_SECOND = Number(execFileSync('getconf', ['CLK_TCK'], { encoding: 'utf8' }));

/** @param {Gateway} gateway @param {string} name */
const procFile = (gateway, name) => `/proc/${gateway.child?.process.pid}/${name}`;

/** NaN once the process has ended. @param {Gateway} gateway @param {'VmHWM' | 'VmRSS'} field */
export function memoryMb(gateway, field) {
  // Node reaps a child between turns of its loop, so the file cannot go between these two calls.
  const file = procFile(gateway, 'status');
  const status = existsSync(file) ? readFileSync(file, 'utf8') : '';
  return (Number(status.match(`${field}:\\s+(\\d+)`)?.[1]) * 1024) / 1e6;
}

/** Lowers VmHWM to the present size, and tells whether the kernel allowed it. @param {Gateway} gateway */
export function resetPeakMemory(gateway) {
  try {
    writeFileSync(procFile(gateway, 'clear_refs'), '5');
    return true;
  } catch {
    return false;
  }
}

/** User and system time of all threads. @param {number | undefined} pid */
export function cpuSecondsOf(pid) {
  const stat = readFileSync(`/proc/${pid}/stat`, 'utf8');
  // The program's name may hold spaces, so the fields count from its end.
  const [user, system] = stat.slice(stat.lastIndexOf(') ') + 2).split(' ').slice(11, 13);
  return (Number(user) + Number(system)) / TICKS_PER_SECOND;
}

/** The share of one core that the gateway takes during the next `seconds`. @param {Gateway} gateway @param {number} seconds */
export async function cpuPercentOver(gateway, seconds) {
  const pid = gateway.child?.process.pid;
  const [cpuBefore, began] = [cpuSecondsOf(pid), performance.now()];
  await pause(seconds * 1000);
  return (100 * (cpuSecondsOf(pid) - cpuBefore)) / ((performance.now() - began) / 1000);
}

/** With its write-ahead log. @param {Gateway} gateway */
export function databaseMb(gateway) {
  const file = `${gateway.dataDir}/offergate.db`;
  return (statSync(file).size + (statSync(`${file}-wal`, { throwIfNoEntry: false })?.size ?? 0)) / 1e6;
}
