const decimals = new Intl.NumberFormat('en', { maximumFractionDigits: 3 });
const rounded = new Intl.NumberFormat('en', { maximumFractionDigits: 1 });
const hundredths = new Intl.NumberFormat('en', { maximumFractionDigits: 2 });
const dates = new Intl.DateTimeFormat(undefined, {
  month: 'short',
  day: 'numeric',
  hour: '2-digit',
  minute: '2-digit',
});

export const MIB = 2 ** 20;

export const number = (/** @type {number} */ value) => (value < 100 ? decimals : rounded).format(value);

/** @param {number} count @param {string} noun */
export const plural = (count, noun) => `${number(count)} ${noun}${count === 1 ? '' : 's'}`;

/** Like "2 waiting, 1 stopping", without the zeros. @param {Record<string, number>} counts */
export const countsOf = (counts) =>
  Object.entries(counts)
    .filter(([, count]) => count > 0)
    .map(([name, count]) => `${number(count)} ${name}`)
    .join(', ');

const UNITS = ['MiB', 'GiB', 'TiB', 'PiB'];
const unitOf = (/** @type {number} */ mib) => Math.max(0, Math.min(UNITS.length - 1, Math.floor(Math.log2(mib) / 10)));
const isSize = (/** @type {string} */ name) => name === 'mem' || name === 'disk';

/** @param {number} mib */
export const size = (mib, unit = unitOf(mib)) => `${rounded.format(mib / 1024 ** unit)}\u00a0${UNITS[unit]}`;

/** Reads a size as the gateway writes it, like "1536m". @param {string} text */
export const mibOf = (text) => (parseInt(text) * 1024 ** 'bkmgt'.indexOf(text.slice(-1))) / MIB;

/** Never rounds, since a reservation is compared with what was asked. @param {number} mib */
const exactSize = (mib) => size(mib, mib % 512 === 0 ? Math.min(1, unitOf(mib)) : 0);

/** An amount of the Mesos scalar `name`. @param {string} name @param {number} value */
export const amount = (name, value) => (isSize(name) ? size(value) : number(value));

/**
 * A part and its whole, with the unit and the digits that tell the part from nothing and from all.
 * @param {string} name @param {number} part @param {number} whole
 */
export function partAndWhole(name, part, whole) {
  if (!isSize(name)) return [number(part), number(whole)];
  const unit = unitOf(whole);
  if (part > 0 && unitOf(part) < unit) return [size(part), size(whole)];
  const digits = size(part, unit) === size(whole) && part !== whole ? hundredths : rounded;
  return [digits.format(part / 1024 ** unit), `${digits.format(whole / 1024 ** unit)}\u00a0${UNITS[unit]}`];
}

/** Like "2 CPUs · 4 GiB · 1 GPU". @param {Scalars} scalars */
export function resources({ cpus, mem, gpus, disk, ...others }) {
  return [
    cpus && plural(cpus, 'CPU'),
    mem && exactSize(mem),
    gpus && plural(gpus, 'GPU'),
    disk && `${size(disk)} disk`,
    ...Object.entries(others).map(([name, value]) => `${number(value)} ${name}`),
  ]
    .filter(Boolean)
    .join(' · ');
}

/** @param {number} seconds */
export function duration(seconds) {
  if (seconds < 60) return `${Math.max(0, Math.floor(seconds))}\u00a0s`;
  if (seconds < 3600) return `${Math.floor(seconds / 60)}\u00a0min`;
  return seconds < 2 * 86_400 ? `${Math.floor(seconds / 3600)}\u00a0h` : `${Math.floor(seconds / 86_400)}\u00a0d`;
}

export const secondsSince = (/** @type {string | number} */ time) => (Date.now() - new Date(time).getTime()) / 1000;
export const ago = (/** @type {string | number} */ time) => `${duration(secondsSince(time))} ago`;
export const date = (/** @type {string} */ time) => dates.format(new Date(time));

/** @param {MaintenanceWindow} window */
export const windowTimes = ({ start, end }) =>
  end ? `${date(start)} to ${date(end)}` : `from ${date(start)}, with no end`;

/** @param {MaintenanceWindow} window */
export function windowLabel({ start, end }) {
  if (end && secondsSince(end) > 0) return 'maintenance over';
  return secondsSince(start) < 0 ? `maintenance in ${duration(-secondsSince(start))}` : 'in maintenance';
}

/** The gateway's messages begin in lower case. A field's name stays so. @param {string} message */
export const sentence = (message) => message.replace(/^[a-z](?=[a-z']*([ ,]|$))/, (letter) => letter.toUpperCase());

/* eslint-disable no-control-regex -- a terminal's sequences are made of control characters */
const ESCAPES = /\x1b(\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b\n]*|[ -/]*[0-~])?|[\0-\x08\x0b\x0c\x0e-\x1f\x7f]/g;
/** The start of a sequence whose end is yet to be read. */
export const UNFINISHED_ESCAPE = /\x1b(\[[0-?]*[ -/]*|\][^\x07\x1b\n]*|[ -/]*)$/;
/* eslint-enable no-control-regex */

/** Drops colour codes and whatever else is meant for a terminal. @param {string} text */
export const withoutEscapes = (text) => text.replace(ESCAPES, '');

/**
 * Leaves of each line only what follows its last carriage return, such as the last state of a progress bar.
 * @param {string[]} texts The pieces of one text, which may end within a line.
 */
export function lastStates(texts) {
  // Both are about the rest of the present line, since it is read from the end.
  let hasText = false;
  let isOverwritten = false;
  const survives = (/** @type {string} */ part) => {
    if (part === '\n') hasText = isOverwritten = false;
    else if (part === '\r') isOverwritten = hasText;
    else hasText ||= part !== '';
    return part !== '\r' && !isOverwritten;
  };
  return texts
    .toReversed()
    .map((text) =>
      text
        .split(/([\r\n])/)
        .reverse()
        .filter(survives)
        .reverse()
        .join(''),
    )
    .reverse();
}
