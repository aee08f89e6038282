// What a pool's owner can do to it.
import { actionButton, sendPatiently } from './actions.js';
import { path } from './api.js';
import { numberField } from './dialog.js';
import { h } from './dom.js';
import { number, plural } from './format.js';
import { askWithPreview, previewed } from './preview-dialog.js';
import { actsFor } from './store.js';

const MOST_WORKERS = 50_000;
/** @type {Record<string, string>} */
const CLEARED = {
  backoff: 'the back-off',
  rollout: 'the halt of the rollout',
  avoided_agents: 'the avoided agents',
  timed_out: 'the time-outs',
  claims: 'the failed claims',
};

/** Reads the pool afresh, since the page may be behind. @param {string} url */
async function askForCount(url) {
  const { reply: pool, etag } = await sendPatiently({ method: 'GET', url });
  return askWithPreview('PATCH', url, {
    title: `Scale ${pool.id}`,
    verb: 'Scale',
    etag,
    controls: () => numberField('Count', { name: 'count', min: 0, max: MOST_WORKERS, value: pool.count }),
    choice: ({ count = String(pool.count) }) => (count ? { body: { count: Number(count) } } : undefined),
  });
}

/** @param {Pool} pool */
export function poolActions({ id, application, status }) {
  if (application) return h('a.button', { href: path`#/applications/${application}` }, 'Application');
  const url = path`v1/pools/${id}`;
  const scale = {
    method: 'PATCH',
    url,
    ask: () => askForCount(url),
    report: (/** @type {Pool} */ { count }) => `${id} wants ${plural(count, 'worker')}.`,
  };
  const stop = {
    ...previewed('DELETE', url, { title: `Stop pool ${id}?`, verb: 'Stop pool', danger: true }),
    report: () => `Removed ${id}.`,
    afterwards: () => '#/pools',
  };
  return (
    actsFor(status.owner) && [
      actionButton('Scale', scale, { 'aria-label': `Scale pool ${id}` }),
      h('a.button', { href: path`#/pools/${id}/edit`, 'aria-label': `Edit pool ${id}` }, 'Edit'),
      actionButton('Stop', stop, { class: 'danger', 'aria-label': `Stop pool ${id}` }),
    ]
  );
}

/** @param {{id: string, status: {cleared: string[], retrying: number, done: number}}} pool */
function reportCleared({ id, status: { cleared, retrying, done } }) {
  const names = new Intl.ListFormat('en').format(cleared.map((name) => CLEARED[name] ?? name));
  return [
    names ? `Cleared ${names} of ${id}.` : `${id} had nothing to clear.`,
    retrying > 0 ? `${plural(retrying, 'worker')} may launch now.` : 'No worker waits to launch.',
    done > 0 && `${number(done)} ended and will not be replaced.`,
  ]
    .filter(Boolean)
    .join(' ');
}

/** @param {Pool} pool */
export function clearBackoffButton({ id, status }) {
  if (!actsFor(status.owner)) return undefined;
  const url = path`v1/pools/${id}/backoff`;
  if (status.rollout_halted) {
    const question = { title: `Resume the rollout of ${id}?`, verb: 'Resume rollout' };
    return actionButton(question.verb, { ...previewed('DELETE', url, question), report: reportCleared });
  }
  return (
    status.failures + status.timed_out + status.failed_claims > 0 &&
    actionButton('Clear back-off', { method: 'DELETE', url, report: reportCleared })
  );
}
