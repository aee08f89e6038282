// What the gateway says that a change does: the fields that differ, and what would stop, wait or be lost.
import { h } from './dom.js';
import { number, plural, sentence } from './format.js';
import { callout, checkbox, firstOf, foldedAfter, message, reasonList } from './widgets.js';

const MOST_WORKERS_SHOWN = 9;

/** @param {string} tag @param {unknown} json */
const value = (tag, json) => json !== undefined && h(tag, {}, JSON.stringify(json));

/** @param {FieldChange[]} changes @param {number} most How many are in sight at first. */
export const changeList = (changes, most) =>
  foldedAfter('ul.changes', changes, most, ({ path, from, to }) =>
    h('li.row', { key: path }, h('b', {}, path), ' ', value('del', from), ' ', value('ins', to)),
  );

/** @param {string[]} texts */
export const sentences = (texts) => texts.map((text) => message(sentence(text)));

/** @param {string} url */
export const forced = (url) => `${url}?force=true`;

/** @param {DryRun} dryRun */
export function stoppingList({ stopping, stopping_count: count }) {
  const shown = stopping.slice(0, MOST_WORKERS_SHOWN);
  return (
    count > 0 &&
    callout(
      'plain',
      `${plural(count, 'worker')} would stop`,
      h(
        'ul.row.landing',
        {},
        shown.map((id) => h('li', { key: id }, id)),
        count > shown.length && h('li.muted', {}, `and ${number(count - shown.length)} more`),
      ),
    )
  );
}

/** The new workers that would find no room. @param {Plan} plan */
export const waitingCallouts = ({ waiting }) =>
  waiting.map(({ pool, count, reasons }) =>
    callout('warn', `${number(count)}${waiting.length > 1 ? ` of ${pool}` : ''} would wait`, reasonList(reasons)),
  );

/** @param {Plan} plan @param {(id: string) => Content} [show] */
export const victimsCallout = ({ victims = [] }, show = (id) => id) =>
  victims.length > 0 &&
  callout(
    'warn',
    `${plural(victims.length, 'worker')} would be pre-empted`,
    h(
      'ul.row.landing',
      {},
      firstOf(victims, MOST_WORKERS_SHOWN, ({ worker }) => h('li', { key: worker }, show(worker))),
    ),
  );

/**
 * Force ends some waits and not others, and the gateway knows which.
 * @param {DryRun} dryRun @param {() => Promise<DryRun | undefined>} rehearseForced @returns {Promise<DryRun>}
 */
export async function withForcedRun(dryRun, rehearseForced) {
  const forcedRun = dryRun.waits.length > 0 ? await rehearseForced() : undefined;
  return forcedRun && forcedRun.waits.length < dryRun.waits.length ? { ...dryRun, forcedRun } : dryRun;
}

/** What would wait and be lost. One control stands for both, since force does. @param {DryRun} dryRun */
export function risksOf({ waits, losses, forcedRun }, /** @type {(label: string) => Content} */ control = () => '') {
  return [
    waits.length > 0 &&
      callout(
        'warn',
        'What would wait',
        // Each begins with an id, which keeps its case.
        waits.map(message),
        forcedRun && message(`If you go ahead by force: ${forcedRun.effect}`),
        forcedRun && losses.length === 0 && control('Do not wait'),
      ),
    losses.length > 0 && callout('bad', 'What would be lost', sentences(losses), control('Do it anyway')),
  ];
}

/** The figures in the reason for a wait come and go, so only the wait itself counts. @param {DryRun} [dryRun] */
const stakesOf = (dryRun) => [...(dryRun?.losses ?? []), ...(dryRun?.forcedRun ? ['a wait'] : [])].join('\n');

/** A user's leave to force a change. It holds for what was shown to be at stake, and for nothing else. */
export class Consent {
  #accepted = '';

  /** @param {DryRun} [dryRun] */
  covers(dryRun) {
    return this.#accepted !== '' && this.#accepted === stakesOf(dryRun);
  }

  /** Whether the change would be refused for the lack of it. @param {DryRun} [dryRun] */
  isLacking(dryRun) {
    return Boolean(dryRun?.losses.length) && !this.covers(dryRun);
  }

  /** @param {DryRun | undefined} dryRun @param {() => void} redraw */
  ask(dryRun, redraw) {
    const key = stakesOf(dryRun);
    const onchange = (/** @type {Event} */ { target }) => {
      this.#accepted = /** @type {HTMLInputElement} */ (target).checked ? key : '';
      redraw();
    };
    // Other stakes get a new box, which has not been ticked.
    return dryRun && risksOf(dryRun, (label) => checkbox(label, { key, checked: this.covers(dryRun), onchange }));
  }
}
