// An application's savepoints, from each of which it can start.
import { actionButton } from './actions.js';
import { restart } from './application-actions.js';
import { h } from './dom.js';
import { actsFor } from './store.js';
import { callout, foldedAfter, message, panel, tag, timeAgo } from './widgets.js';

const MOST_SHOWN = 10;

/** @param {Application} application @param {Savepoint} savepoint */
function entry(application, { number, cause, time, path }) {
  const label = `Start from savepoint ${number}`;
  return h(
    'li',
    { key: number },
    h(
      'div.entry-head',
      {},
      h('div.row.tight', {}, h('b', {}, `Savepoint ${number}`), tag(cause), h('span.muted', {}, timeAgo(time))),
      path &&
        actsFor(application.status.owner) &&
        actionButton('Start from here', restart(application, path), { 'aria-label': label }),
    ),
    path ? h('code.muted.path', {}, path) : h('div', {}, tag('being taken', 'busy')),
  );
}

/** @param {Application} application */
export function savepointPanel(application) {
  const { savepoints, savepoint_in_progress: current, savepoint_error: error } = application.status;
  const newestFirst = [...savepoints, ...(current ? [current] : [])].reverse();
  return panel(
    'Savepoints',
    '',
    error && callout('bad', 'The last one failed', message(error)),
    newestFirst.length === 0
      ? h('p.muted', {}, 'None yet.')
      : foldedAfter('ul.entries.ruled', newestFirst, MOST_SHOWN, (savepoint) => entry(application, savepoint)),
  );
}
