const decimals = new Intl.NumberFormat('en', { maximumFractionDigits: 3 });
const rounded = new Intl.NumberFormat('en', { maximumFractionDigits: 1 });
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

const UNITS = ['MiB', 'GiB', 'TiB', 'PiB'];
const unitOf = (/** @type {number} */ mib) => Math.max(0, Math.min(UNITS.length - 1, Math.floor(Math.log2(mib) / 10)));
const isSize = (/** @type {string} */ name) => name === 'mem' || name === 'disk';

/** @param {number} mib */
export const size = (mib, unit = unitOf(mib)) => `${rounded.format(mib / 1024 ** unit)}\u00a0${UNITS[unit]}`;

/** Never rounds, since a reservation is compared with what was asked. @param {number} mib */
const exactSize = (mib) => size(mib, mib % 512 === 0 ? Math.min(1, unitOf(mib)) : 0);

/** An amount of the Mesos scalar `name`. @param {string} name @param {number} value */
export const amount = (name, value) => (isSize(name) ? size(value) : number(value));

/** `part` in the unit that `amount` gives `whole`, without its name. @param {string} name @param {number} part @param {number} whole */
export const partOf = (name, part, whole) =>
  isSize(name) ? rounded.format(part / 1024 ** unitOf(whole)) : number(part);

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

/** The gateway's messages begin in lower case. @param {string} message */
export const sentence = (message) => message.charAt(0).toUpperCase() + message.slice(1);
