// The request form's fields, and how their text becomes a pool.

/**
 * @typedef {object} Field
 * @property {string} path Its place in the pool, which also begins the gateway's errors about it.
 * @property {string} label
 * @property {string} [hint]
 * @property {string} [placeholder]
 * @property {string} [initial]
 * @property {'lines' | 'checkbox' | 'select'} [control] The default is one line of text.
 * @property {(status: GatewayStatus) => string[]} [choices] The first is the gateway's default.
 * @property {(text: string) => unknown} [read] Throws what is wrong with the text.
 * @property {boolean} [wide]
 */

/** @param {string} text */
function readNumber(text) {
  if (!/^-?(\d+\.?\d*|\.\d+)$/.test(text)) throw new Error('write a number, like 2 or 0.5');
  return Number(text);
}

/** Lines of `key: value` or `key=value`. @param {string} text */
function readPairs(text) {
  const pairs = new Map();
  text.split('\n').forEach((line, index) => {
    if (/^\s*(#|$)/.test(line)) return;
    const [, key, value] = line.trim().match(/^([^\s:=]+)\s*[:=]\s*(.*)$/) ?? [];
    if (!key) throw new Error(`line ${index + 1} is not a setting; write it as key: value`);
    if (pairs.has(key)) throw new Error(`line ${index + 1} repeats ${key}; keep one of them`);
    pairs.set(key, value);
  });
  return Object.fromEntries(pairs);
}

/** Spark's text, or Marathon's lists. @param {string} text */
function readConstraints(text) {
  try {
    return text.startsWith('[') ? JSON.parse(text) : text;
  } catch {
    throw new Error('this is not JSON; write lists like [["rack", "IS", "r1"]]');
  }
}

/** @type {Field[]} */
export const MAIN_FIELDS = [
  { path: 'id', label: 'Pool name', placeholder: 'generated' },
  { path: 'count', label: 'TaskManagers', initial: '1', read: readNumber },
  {
    path: 'flink.jobmanager',
    label: 'JobManager',
    placeholder: 'jm.example:6123',
    hint: 'Its RPC address, as the agents reach it.',
    wide: true,
  },
  { path: 'memory', label: 'Memory', initial: '2g', hint: 'The whole process, like 1728m or 4g.' },
  { path: 'flink.slots', label: 'Slots', placeholder: '1', read: readNumber },
  { path: 'cpus', label: 'CPUs', placeholder: '1 per slot', read: readNumber },
  { path: 'gpus', label: 'GPUs', placeholder: '0', read: readNumber },
  {
    path: 'placement.constraints',
    label: 'Constraints',
    placeholder: 'gpu_model:T4,A10',
    hint: 'Agents’ attributes, separated by “;”, or lists like [["@hostname", "UNIQUE"]].',
    read: readConstraints,
    wide: true,
  },
];

/** @type {Field[]} */
export const MORE_FIELDS = [
  { path: 'placement.strategy', label: 'Strategy', control: 'select', choices: () => ['gpu-aware', 'pack', 'spread'] },
  { path: 'role', label: 'Role', control: 'select', choices: (status) => status.roles },
  { path: 'priority', label: 'Priority', placeholder: '0', read: readNumber },
  { path: 'disk', label: 'Disk', placeholder: 'none' },
  { path: 'placement.gang', label: 'Start all together, or none', control: 'checkbox', read: Boolean, wide: true },
  {
    path: 'flink.conf',
    label: 'Flink configuration',
    control: 'lines',
    placeholder: 'taskmanager.memory.managed.fraction: 0.2',
    read: readPairs,
    wide: true,
  },
  { path: 'env', label: 'Environment', control: 'lines', placeholder: 'NAME=value', read: readPairs, wide: true },
];

export const FIELDS = [...MAIN_FIELDS, ...MORE_FIELDS];

/**
 * @param {Map<string, string>} draft The text of each field, by its path.
 * @returns {{pool: Record<string, any>, faults: string[]}} The faults are in the gateway's form.
 */
export function toPool(draft) {
  /** @type {Record<string, any>} */
  const pool = {};
  const faults = [];
  for (const { path, read = String } of FIELDS) {
    const text = draft.get(path)?.trim();
    if (!text) continue;
    const [outer, inner] = path.split('.');
    try {
      pool[outer] = inner ? { ...pool[outer], [inner]: read(text) } : read(text);
    } catch (error) {
      faults.push(`${path}: ${/** @type {Error} */ (error).message}`);
    }
  }
  pool.flink ??= {};
  return { pool, faults };
}

/**
 * Finds the field that an error names, and drops the name from the text.
 * @param {string} message
 * @returns {{field?: Field, text: string}}
 */
export function locate(message) {
  const field = FIELDS.find(({ path }) => message.startsWith(path) && /^[:.[]/.test(message.slice(path.length)));
  return { field, text: field ? message.slice(field.path.length).replace(/^(\[\d+\])*[:.] ?/, '') : message };
}
