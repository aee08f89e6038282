// The forms that create an application, and that upgrade one.
import { CONSTRAINTS, DECIMAL, FLINK_KEYS, LOCATION, PREEMPTIBLE, VARIABLES, WHOLE, WORDS } from './form-fields.js';
import { formView } from './form-view.js';

/** @typedef {import('./form-fields.js').Field} Field */

/** @type {Field} */
const NAME = { path: 'id', label: 'Application name', hint: 'Left empty, one is made up.', wide: true };

/** @type {Field[]} */
const JOB = [
  {
    ...LOCATION,
    path: 'jar',
    label: 'Jar',
    placeholder: 'file:///srv/jobs/clicks.jar',
    hint: 'A URI, or a path on the agents. Without one, it is a session cluster.',
  },
  { path: 'class', label: 'Main class', hint: 'Left empty, the manifest’s.' },
  { ...WHOLE, path: 'parallelism', label: 'Parallelism', placeholder: '1' },
  { ...WORDS, path: 'args', label: 'Arguments' },
  {
    ...LOCATION,
    path: 'state_dir',
    label: 'State folder',
    placeholder: 'file:///mnt/flink/clicks',
    hint: 'Its own folder, which every agent sees. Without one, no state is kept.',
  },
];

/** @type {import('./form-fields.js').Section[]} */
const PROCESSES = [
  {
    title: 'Each TaskManager',
    fields: [
      { path: 'taskmanager.memory', label: 'Memory', placeholder: '1728m' },
      { ...WHOLE, path: 'taskmanager.slots', label: 'Slots', placeholder: '1' },
      { ...DECIMAL, path: 'taskmanager.cpus', label: 'CPUs', hint: 'Left empty, one for each slot.' },
      { ...WHOLE, path: 'taskmanager.gpus', label: 'GPUs', placeholder: '0' },
      { ...CONSTRAINTS, path: 'taskmanager.placement.constraints' },
    ],
  },
  {
    title: 'More options',
    folded: true,
    fields: [
      { path: 'jobmanager.memory', label: 'JobManager’s memory', placeholder: '1600m' },
      { ...DECIMAL, path: 'jobmanager.cpus', label: 'JobManager’s CPUs', placeholder: '1' },
      {
        path: 'upgrade',
        label: 'Upgrade from',
        control: 'select',
        choices: () => ['savepoint', 'checkpoint', 'stateless'],
      },
      { path: 'savepoints.interval', label: 'Savepoint every', hint: 'Like 6h. Left empty, only on request.' },
      PREEMPTIBLE,
      { ...VARIABLES, path: 'taskmanager.env', label: 'TaskManagers’ environment' },
      { ...FLINK_KEYS, path: 'conf' },
    ],
  },
];

/** @param {Spec} base */
const sections = ({ id }) => [{ fields: id ? JOB : [NAME, ...JOB] }, ...PROCESSES];

export const newApplicationView = formView({
  tab: 'applications',
  noun: 'application',
  title: () => 'New application',
  verb: 'Create',
  sections,
  blank: {},
  report: ({ id }) => `Created ${id}.`,
});

export const upgradeView = formView({
  tab: 'applications',
  noun: 'application',
  title: (id) => `Upgrade ${id}`,
  verb: 'Upgrade',
  sections,
  report: (/** @type {Application} */ { id, status }) => `Saved ${id}, which is ${status.phase}.`,
});
