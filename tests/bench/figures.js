// What a benchmark measures, and how that is printed.

/** @typedef {number | string | undefined} Value It is undefined when the gateway does not give it. */
/** @typedef {{text: string, holds: (value: Value) => boolean}} Target */
/** @typedef {(measure: string, value: Value, unit?: string, target?: Target) => void} Report */
/** @typedef {Parameters<Report>} Figure */

/** @param {number} most @returns {Target} */
export const atMost = (most) => ({ text: `<= ${most}`, holds: (value) => Number(value) <= most });

/** @param {number} least @returns {Target} */
export const atLeast = (least) => ({ text: `>= ${least}`, holds: (value) => Number(value) >= least });

/** NaN without samples, which meets no target. @param {number[]} samples @param {number} share */
export const percentile = (samples, share) => samples.toSorted((a, b) => a - b)[Math.ceil(samples.length * share) - 1] ?? NaN;

/** @param {Value} value */
const cell = (value) => (typeof value === 'number' ? value.toFixed(1) : (value ?? 'absent')).padStart(10);

/** @param {string} measure @param {string} cells */
const printLine = (measure, cells) => console.log(`${measure.padEnd(66)}${cells}`.trimEnd());

/** A miss also sets the exit status. @param {Value} value @param {Target} [target] */
function judge(value, target) {
  if (!target || value === undefined) return '';
  if (target.holds(value)) return `${target.text} holds`;
  process.exitCode = 1;
  return `${target.text} MISSED`;
}

/** @type {Report} */
export function printFigure(measure, value, unit = '', target = undefined) {
  printLine(measure, `${cell(value)} ${unit.padEnd(4)} ${judge(value, target)}`);
}

/**
 * Prints the median of each figure over the runs of two binaries. Targets bind only the current one.
 * @param {string} name @param {Figure[][]} baselineRuns @param {Figure[][]} currentRuns
 */
export function printSideBySide(name, baselineRuns, currentRuns) {
  printLine(`${name}, median of ${currentRuns.length}`, `${cell('baseline')}${cell('current')}     ${cell('ratio')}`);
  currentRuns[0].forEach(([measure, , unit = '', target], line) => {
    const [baseline, current] = [baselineRuns, currentRuns].map((runs) => percentile(runs.map((run) => Number(run[line][1])), 0.5));
    const ratio = baseline > 0 ? (current / baseline).toFixed(2) : '-';
    printLine(measure, `${cell(baseline)}${cell(current)} ${unit.padEnd(4)}${cell(ratio)} ${judge(current, target)}`);
  });
}
