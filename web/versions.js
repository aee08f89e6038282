// An application's versions, to each of which it can go back.
import { actionButton } from './actions.js';
import { rollBack } from './application-actions.js';
import { stateAt } from './application-status.js';
import { changeList } from './consequences.js';
import { h } from './dom.js';
import { sentence } from './format.js';
import { actsFor } from './store.js';
import { facts, foldedAfter, message, panel, tag, timeAgo } from './widgets.js';

const MOST_SHOWN = 5;
const MOST_CHANGES_SHOWN = 4;
const SHORT_DIGEST = 12;
/** @type {Record<string, import('./widgets.js').Tone>} The other outcomes are plain. */
const TONES = { pending: 'busy', current: 'good', rolled_back: 'bad', called_off: 'warn', failed: 'bad' };

/** @param {Application} application @param {ApplicationVersion} one */
function entry(application, one) {
  const { status } = application;
  const { version, outcome, actor, changes, jar_digest: digest } = one;
  const label = `Roll back to version ${version}`;
  return h(
    'li',
    { key: version, 'aria-label': `Version ${version}` },
    h(
      'div.entry-head',
      {},
      h(
        'div.row.tight',
        {},
        h('b', {}, `Version ${version}`),
        tag(outcome.replace('_', ' '), TONES[outcome]),
        one.stable && tag('stable'),
        h('span.muted', {}, timeAgo(one.created_at), actor && ` by ${actor}`),
      ),
      version !== status.version &&
        outcome !== 'pending' &&
        actsFor(status.owner) &&
        actionButton('Roll back to this', rollBack(application, one), { 'aria-label': label }),
    ),
    message(sentence(one.message)),
    facts({
      Changed: changes.length > 0 && changeList(changes, MOST_CHANGES_SHOWN),
      'Began from': application.jar && stateAt(one.restored_from, status.savepoints),
      'Stopped with': stateAt(one.savepoint, status.savepoints),
      'Jar’s digest': digest && h('code', { title: `SHA-256 ${digest}` }, digest.slice(0, SHORT_DIGEST)),
    }),
  );
}

/** @param {Application} application @param {ApplicationVersion[]} versions Oldest first. */
export const versionPanel = (application, versions) =>
  panel(
    'Versions',
    '',
    foldedAfter('ul.entries.ruled', [...versions].reverse(), MOST_SHOWN, (one) => entry(application, one)),
  );
