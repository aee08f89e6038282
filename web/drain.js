// How far the drain of an agent has come.
import { h } from './dom.js';
import { number, plural, sentence } from './format.js';
import { callout, firstOf, link, message, panel, tag, timeAgo } from './widgets.js';

const MOST_SHOWN = 50;
/** @type {Record<string, import('./widgets.js').Tone>} What needs the operator comes first. */
const TONES = { blocked: 'bad', waiting: 'warn', moving: 'busy', stopping: 'busy' };
const ORDER = Object.keys(TONES);

/** @param {Drain} drain */
function verdict({ empty, cannot_move: blocked, workers, doubts }) {
  if (empty)
    return callout(doubts.length > 0 ? 'plain' : 'good', 'Empty', message('No worker of this gateway is left here.'));
  const left = `${plural(workers.length, 'worker')} left`;
  return blocked > 0 ? callout('bad', `${left}, of which ${number(blocked)} cannot move`) : callout('busy', left);
}

/** @param {Drain} drain */
export function drainPanel(drain) {
  const workers = drain.workers.toSorted((a, b) => ORDER.indexOf(a.progress) - ORDER.indexOf(b.progress));
  return panel(
    'Drain',
    h('span.muted', {}, 'Began ', timeAgo(drain.since)),
    verdict(drain),
    drain.doubts.length > 0 && callout('warn', 'This may not hold', drain.doubts.map(sentence).map(message)),
    workers.length > 0 &&
      h(
        'ul.entries',
        {},
        firstOf(workers, MOST_SHOWN, ({ id, progress, message: why }) =>
          h('li', { key: id }, link('workers', id), ' ', tag(progress, TONES[progress]), h('small.muted', {}, why)),
        ),
      ),
  );
}
