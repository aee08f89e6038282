// How far the drain of an agent has come.
import { h } from './dom.js';
import { number, plural, sentence } from './format.js';
import { callout, foldedAfter, link, message, panel, tag, timeAgo } from './widgets.js';

const MOST_SHOWN = 50;
/** @type {Record<string, import('./widgets.js').Tone>} What needs the operator comes first. */
const TONES = { blocked: 'bad', waiting: 'warn', moving: 'busy', stopping: 'busy' };
const ORDER = Object.keys(TONES);

/** @param {Drain['workers']} workers */
const byNeed = (workers) => workers.toSorted((a, b) => ORDER.indexOf(a.progress) - ORDER.indexOf(b.progress));

/** @param {Drain} drain */
function verdict({ empty, cannot_move: blocked, workers, doubts }) {
  if (empty)
    return callout(doubts.length > 0 ? 'plain' : 'good', 'Empty', message('No worker of this gateway is left here.'));
  const left = `${plural(workers.length, 'worker')} left`;
  return blocked > 0 ? callout('bad', `${left}, of which ${number(blocked)} cannot move`) : callout('busy', left);
}

/**
 * How far a drain has come, in a line.
 * @param {Drain | undefined} drain Undefined when it was not read.
 * @returns {{mark: Content, text: string, urgency: number}}
 */
export function drainSummary(drain) {
  if (!drain) return { mark: tag('drain', 'bad'), text: 'its page tells how far it has come', urgency: 1 };
  const { empty, workers, doubts } = drain;
  if (empty && doubts.length > 0) return { mark: tag('drain in doubt', 'warn'), text: doubts[0], urgency: 2 };
  if (empty) return { mark: tag('drain done', 'good'), text: 'is empty, and takes no new workers', urgency: 0 };
  const [{ progress, message: why }] = byNeed(workers);
  const text = `${plural(workers.length, 'worker')} left; ${why}`;
  if (progress === 'blocked') return { mark: tag('drain stuck', 'bad'), text, urgency: 4 };
  if (progress === 'waiting') return { mark: tag('drain waits', 'warn'), text, urgency: 3 };
  return { mark: tag('draining', 'busy'), text, urgency: 1 };
}

/** @param {Drain} drain */
export function drainPanel(drain) {
  return panel(
    'Drain',
    h('span.muted', {}, 'Began ', timeAgo(drain.since)),
    verdict(drain),
    drain.doubts.length > 0 && callout('warn', 'This may not hold', drain.doubts.map(sentence).map(message)),
    foldedAfter('ul.entries', byNeed(drain.workers), MOST_SHOWN, ({ id, progress, message: why }) =>
      h('li', { key: id }, link('workers', id), ' ', tag(progress, TONES[progress]), h('small.muted', {}, why)),
    ),
  );
}
