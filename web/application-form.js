// The forms that create an application, and that upgrade one.
import { stateOf } from './application-status.js';
import {
  CONSTRAINTS,
  DECIMAL,
  FLINK_KEYS,
  LOCATION,
  PREEMPTIBLE,
  SWITCH,
  VARIABLES,
  WHOLE,
  WORDS,
} from './form-fields.js';
import { formView } from './form-view.js';

/** @typedef {import('./form-fields.js').Field} Field */

/** @type {Field} */
const NAME = { path: 'id', label: 'Application name', hint: 'Left empty, one is made up.', wide: true };

// These two are choices that a spec expresses by what it leaves out, and that must not be made by an oversight.
/** @type {Field} */
const SESSION = { ...SWITCH, path: 'is_session', label: 'A session cluster, which takes its jobs through Flink' };
/** @type {Field} */
const STATELESS = { ...SWITCH, path: 'is_stateless', label: 'Keep no state: start empty after each crash or change' };

/** @type {Field[]} */
const PROGRAM = [
  {
    ...LOCATION,
    path: 'jar',
    label: 'Jar',
    placeholder: 'file:///srv/jobs/clicks.jar',
    hint: 'A URI, or a path on the agents.',
  },
  { path: 'class', label: 'Main class', hint: 'Left empty, the manifest’s.' },
];

/** @type {Field} */
const PARALLELISM = { ...WHOLE, path: 'parallelism', label: 'Parallelism', placeholder: '1' };
/** @type {Field} */
const ARGUMENTS = { ...WORDS, path: 'args', label: 'Arguments' };

/** @type {Field} */
const FOLDER = {
  ...LOCATION,
  path: 'state_dir',
  label: 'State folder',
  placeholder: 'file:///mnt/flink/clicks',
  hint: 'Its own folder, which every agent sees.',
};

/** @type {Field} */
const UPGRADE = {
  path: 'upgrade',
  label: 'Upgrade from',
  control: 'select',
  choices: () => ['savepoint', 'checkpoint', 'stateless'],
  hint: 'The default is savepoint. With stateless, each new version starts empty.',
  wide: true,
};

/** @type {Field[]} */
const TASKMANAGER = [
  { path: 'taskmanager.memory', label: 'Memory', placeholder: '1728m' },
  { ...WHOLE, path: 'taskmanager.slots', label: 'Slots', placeholder: '1' },
  { ...DECIMAL, path: 'taskmanager.cpus', label: 'CPUs', hint: 'Left empty, one for each slot.' },
  { ...WHOLE, path: 'taskmanager.gpus', label: 'GPUs', placeholder: '0' },
  { ...CONSTRAINTS, path: 'taskmanager.placement.constraints' },
];

/** @type {Field[]} */
const JOBMANAGER = [
  { path: 'jobmanager.memory', label: 'JobManager’s memory', placeholder: '1600m' },
  { ...DECIMAL, path: 'jobmanager.cpus', label: 'JobManager’s CPUs', placeholder: '1' },
];

/** @type {Field[]} */
const RECOVERY = [
  { ...WHOLE, path: 'retries', label: 'Retries', hint: 'In a row. Left empty, no limit, or 3 for a batch job.' },
  { path: 'savepoints.interval', label: 'Savepoint every', hint: 'Like 6h. Left empty, only on request.' },
];

/** @type {Field[]} */
const MORE = [
  PREEMPTIBLE,
  { ...VARIABLES, path: 'taskmanager.env', label: 'TaskManagers’ environment' },
  { ...FLINK_KEYS, path: 'conf' },
];

/** @param {Spec} base @param {Record<string, string>} edits */
function sections(base, edits) {
  const isSession = edits.is_session ?? base.is_session;
  const hasFolder = (edits.state_dir ?? base.state_dir)?.trim();
  const job = [...PROGRAM, PARALLELISM, ARGUMENTS, FOLDER, hasFolder ? UPGRADE : STATELESS];
  return [
    { fields: [...(base.id ? [] : [NAME, SESSION]), ...(isSession ? [PARALLELISM, FOLDER] : job)] },
    { title: 'Each TaskManager', fields: TASKMANAGER },
    { title: 'More options', folded: true, fields: [...JOBMANAGER, ...(isSession ? [] : RECOVERY), ...MORE] },
  ];
}

/** Without a folder a job has to be `stateless`, which says nothing of what is wanted with one. @param {Spec} spec */
function fieldsOf(spec) {
  if (!spec.jar) return { ...spec, is_session: true };
  return spec.state_dir ? spec : { ...spec, upgrade: undefined, is_stateless: true };
}

/** @param {Spec} fields */
function specOf({ is_session: isSession, is_stateless: isStateless, ...spec }) {
  if (isSession) return { spec, lacks: [] };
  const lacks = [];
  if (!spec.jar) lacks.push('jar: name the jar that it runs');
  if (!spec.state_dir && !isStateless) lacks.push('state_dir: name a folder, or tick “Keep no state”');
  return { spec: spec.state_dir || !isStateless ? spec : { ...spec, upgrade: 'stateless' }, lacks };
}

export const newApplicationView = formView({
  tab: 'applications',
  noun: 'application',
  title: () => 'New application',
  verb: 'Create',
  sections,
  specOf,
  blank: {},
  report: ({ id }) => `Created ${id}.`,
});

export const upgradeView = formView({
  tab: 'applications',
  noun: 'application',
  title: (id) => `Upgrade ${id}`,
  verb: 'Upgrade',
  sections,
  fieldsOf,
  specOf,
  report: (/** @type {Application} */ { id, status }) => `Saved ${id}, which is ${stateOf(status)}.`,
  reportSameSpec: (/** @type {Application} */ { id, status }, before) =>
    stateOf(status) === stateOf(before)
      ? `${id} has this spec already, and is still ${stateOf(status)}.`
      : `${id} had this spec already. It was ${stateOf(before)}, and is now ${stateOf(status)}.`,
});
