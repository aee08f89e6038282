// The forms that request a pool of TaskManagers, and that edit any pool.
import { CONSTRAINTS, DECIMAL, FLINK_KEYS, PREEMPTIBLE, SWITCH, VARIABLES, WHOLE, WORDS } from './form-fields.js';
import { formView } from './form-view.js';
import { plural } from './format.js';

/** @typedef {import('./form-fields.js').Field} Field */

/** @type {Field} */
const NAME = { path: 'id', label: 'Pool name', hint: 'Left empty, one is made up.' };

/** @type {Field[]} */
const FLINK = [
  { ...WHOLE, path: 'count', label: 'TaskManagers' },
  {
    path: 'flink.jobmanager',
    label: 'JobManager',
    placeholder: 'jm.example:6123',
    hint: 'Its RPC address, as the agents reach it.',
    wide: true,
  },
  { path: 'memory', label: 'Memory', hint: 'The whole process, like 1728m or 4g.' },
  { ...WHOLE, path: 'flink.slots', label: 'Slots', placeholder: '1' },
  { ...DECIMAL, path: 'cpus', label: 'CPUs', hint: 'Left empty, one for each slot.' },
];

/** @type {Field[]} */
const COMMAND = [
  { ...WORDS, path: 'command.argv', label: 'Command' },
  { ...WHOLE, path: 'count', label: 'Workers' },
  { path: 'memory', label: 'Memory', hint: 'Like 512m or 4g.' },
  { ...DECIMAL, path: 'cpus', label: 'CPUs', placeholder: '1' },
];

/** @type {Field[]} */
const PLACE = [
  { ...WHOLE, path: 'gpus', label: 'GPUs', placeholder: '0' },
  { ...CONSTRAINTS, path: 'placement.constraints' },
];

/** @type {Field[]} */
const MORE = [
  { path: 'placement.strategy', label: 'Strategy', control: 'select', choices: () => ['gpu-aware', 'pack', 'spread'] },
  { path: 'role', label: 'Role', control: 'select', choices: (status) => status.roles },
  { ...WHOLE, path: 'priority', label: 'Priority', placeholder: '0' },
  { path: 'disk', label: 'Disk', hint: 'Like 10g. Left empty, none.' },
  { ...SWITCH, path: 'placement.gang', label: 'Start all together, or none' },
  PREEMPTIBLE,
  { ...VARIABLES, path: 'env', label: 'Environment' },
];

/** @type {Field} */
const CONF = { ...FLINK_KEYS, path: 'flink.conf' };

/** @param {Spec} base */
const sections = ({ id, flink }) => [
  { fields: [...(id ? [] : [NAME]), ...(flink ? FLINK : COMMAND), ...PLACE] },
  { title: 'More options', folded: true, fields: flink ? [...MORE, CONF] : MORE },
];

export const requestView = formView({
  tab: 'request',
  noun: 'pool',
  title: () => 'Request TaskManagers',
  verb: 'Request',
  sections,
  blank: { count: 1, memory: '2g', flink: {} },
  report: ({ id }) => `Requested ${id}.`,
});

export const editPoolView = formView({
  tab: 'pools',
  noun: 'pool',
  title: (id) => `Edit ${id}`,
  verb: 'Save',
  sections,
  report: (/** @type {Pool} */ { id, status: { outdated } }) =>
    `Saved ${id}.${outdated > 0 ? ` An earlier spec still runs on ${plural(outdated, 'worker')}.` : ''}`,
});
