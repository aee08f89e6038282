// How an application is doing: its marks, and its status panel.
import { path } from './api.js';
import { h } from './dom.js';
import { countsOf, number, plural, sentence } from './format.js';
import { roomCallout } from './room.js';
import { asJson, callout, facts, foldedAfter, link, message, panel, tag, timeAgo } from './widgets.js';

const MOST_OPERATORS_SHOWN = 5;

/** @type {Record<string, import('./widgets.js').Tone>} By `stateOf`, in the order of the table. */
export const TONES = {
  failed: 'bad',
  starting: 'warn',
  'being pre-empted': 'warn',
  'rolling back': 'busy',
  upgrading: 'busy',
  restarting: 'busy',
  moving: 'busy',
  suspending: 'busy',
  'being deleted': 'busy',
  running: 'good',
  suspended: 'plain',
  finished: 'plain',
};

/** @type {Record<string, string>} Where an activity's name does not follow "is". */
const ACTIVITIES = { rolling_back: 'rolling back', preempting: 'being pre-empted', deleting: 'being deleted' };

/** The phase, or what the phase `upgrading` is about. @param {Application['status']} status */
export const stateOf = ({ phase, activity }) =>
  phase === 'upgrading' && activity ? (ACTIVITIES[activity] ?? activity) : phase;

/** One that has failed is marked as that alone. @param {Application} application */
export const isDegraded = ({ status }) => status.health === 'degraded' && status.phase !== 'failed';

/** @param {Application} application */
export function marksOf(application) {
  const { status } = application;
  return [
    tag(stateOf(status), TONES[stateOf(status)]),
    isDegraded(application) && tag('degraded', 'bad'),
    status.rolled_back && tag('rolled back', 'bad'),
    status.preempted && tag('pre-empted', 'warn'),
    status.waits_for_room && tag('waits for room', 'warn'),
    status.jar_changed && tag('jar changed', 'warn'),
  ];
}

/** @param {Application} application */
export const taskManagersOf = ({ status: { taskmanagers } }) => {
  const { ready, running, pending, ...others } = taskmanagers;
  return countsOf({ ready, 'not ready': running - ready, waiting: pending, ...others }) || 'None';
};

/** Gives nothing for what keeps no state and has had no checkpoint. @param {Application} application */
export function checkpointsOf({ jar, state_dir: folder, status: { checkpoints } }) {
  const { completed, failed_in_a_row: failed, last_completed_at: last } = checkpoints;
  if (!(jar && folder) && completed + failed === 0) return undefined;
  return [
    last ? timeAgo(last) : 'None yet',
    completed > 0 && [' ', h('span.muted.whole', {}, `· ${number(completed)} in this run`)],
    failed > 0 && h('div.error', {}, `${number(failed)} failed in a row`),
  ];
}

/** A path of state, under the name that it has on the page. @param {string} location @param {Savepoint[]} savepoints */
export function stateAt(location, savepoints) {
  if (location === 'empty') return 'Empty state';
  const known = location === '(hidden)' ? undefined : savepoints.find((one) => one.path === location);
  return location && [known && `Savepoint ${known.number} `, h('code.muted.path', {}, location)];
}

/** @param {Application} application */
function messageCallout(application) {
  const { status } = application;
  const text = message(sentence(status.message));
  if (status.phase === 'failed') return callout('bad', 'Failed', text);
  if (isDegraded(application)) return callout('bad', 'Degraded', text);
  if (status.rolled_back) return callout('bad', 'Rolled back', text);
  return callout(TONES[stateOf(status)], sentence(stateOf(status)), text);
}

/** @param {Application} application */
function parallelismOf({ parallelism: asked, status: { parallelism: running } }) {
  if (!running) return asked && `${number(asked)} in its spec`;
  return asked && asked !== running ? `${number(running)} now, and ${number(asked)} in its spec` : number(running);
}

/** @param {Application} application */
export function statusPanel(application) {
  const { status, ...spec } = application;
  const { new_operators: operators } = status;
  return panel(
    'Status',
    '',
    // The message of a healthy one says the same.
    status.message && (!status.waits_for_room || isDegraded(application)) && messageCallout(application),
    roomCallout(application, !['', 'moving'].includes(status.activity) && path`v1/applications/${application.id}`),
    status.jar_changed &&
      callout(
        'warn',
        'The jar has changed under its name',
        h('p', {}, 'It is no longer the file that this version runs. Upgrade tries it as a new version.'),
      ),
    operators.length > 0 &&
      callout(
        'warn',
        `${plural(operators.length, 'operator')} began without state`,
        foldedAfter('ul', operators, MOST_OPERATORS_SHOWN, (name) => h('li', {}, name)),
      ),
    facts({
      Health: isDegraded(application) ? 'Degraded' : status.phase === 'running' && 'OK',
      Version: `${status.version}${status.stable ? ', stable' : ''}`,
      'Last checkpoint': checkpointsOf(application),
      Restarts: number(status.restarts),
      'Last exception': message(status.last_exception),
      Parallelism: parallelismOf(application),
      Jobs: !spec.jar && status.phase === 'running' && number(status.jobs),
      'Began from': spec.jar && stateAt(status.restored_from, status.savepoints),
      'State folder': spec.state_dir ?? (spec.jar && 'None, so no state is kept'),
      Job: status.job_id && h('code', {}, status.job_id),
      JobManager: status.jobmanager && link('workers', status.jobmanager),
      TaskManagers: link('pools', status.taskmanager_pool, taskManagersOf(application)),
      Created: timeAgo(status.created_at),
    }),
    asJson(spec),
  );
}
