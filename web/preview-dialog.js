// A question whose consequences are the gateway's: it shows the dry run of the request that its controls stand for.
import { ApiError, exchange } from './api.js';
import { changeList, Consent, forced, lossesCallout, sentences } from './consequences.js';
import { Dialog } from './dialog.js';
import { h } from './dom.js';
import { POLL_MS, TYPING_PAUSE_MS } from './store.js';
import { callout } from './widgets.js';

const MOST_CHANGES_SHOWN = 6;

/** @typedef {Record<string, string | undefined>} Values The text of the controls that were touched, by name. */
/** @typedef {{body?: object, force?: boolean}} Choice */
/** @typedef {{choice: string, dryRun?: DryRun, etag?: string, error?: ApiError}} Outlook */

/**
 * @typedef {object} Question
 * @property {string} title
 * @property {string} verb The label of the button that says yes.
 * @property {boolean} [danger]
 * @property {(values: Values) => Content} [controls]
 * @property {(values: Values) => Choice | undefined} [choice] Gives nothing while a control is yet to be filled.
 */

/** @param {string} method @param {string} url @param {Choice} choice @returns {Promise<Outlook>} */
async function readOutlook(method, url, choice) {
  const address = `${url}?dry_run=check${choice.force ? '&force=true' : ''}`;
  try {
    const { reply, etag } = await exchange(method, address, choice);
    return { choice: JSON.stringify(choice), dryRun: reply, etag };
  } catch (error) {
    if (!(error instanceof ApiError)) throw error;
    return { choice: JSON.stringify(choice), error };
  }
}

/** @param {Outlook} outlook */
function describe({ dryRun, error }) {
  if (dryRun)
    return [
      changeList(dryRun.changes, MOST_CHANGES_SHOWN),
      h('div.effect', {}, sentences([dryRun.effect])),
      dryRun.doubts.length > 0 && callout('warn', 'This preview may not hold', sentences(dryRun.doubts)),
    ];
  return error?.status === 0 || error?.status === 503
    ? callout('warn', 'The gateway cannot say just now what would happen', sentences(error.messages))
    : callout('bad', 'It would be refused', sentences(error?.messages ?? []));
}

/**
 * @param {string} method @param {string} url @param {Question} question
 * @returns {Promise<false | {url: string, body?: object, etag?: string}>} The request that the user agreed to.
 */
async function askWithPreview(method, url, { title, verb, danger, controls, choice = () => ({}) }) {
  const dialog = new Dialog(title, verb, { danger });
  const consent = new Consent();
  /** @type {Values} */
  const values = {};
  /** @type {Outlook | undefined} */
  let outlook;
  let timer = 0;

  const losses = () => outlook?.dryRun?.losses ?? [];

  function draw() {
    const chosen = choice(values);
    const isCurrent = chosen !== undefined && outlook?.choice === JSON.stringify(chosen);
    const isAllowed = Boolean(outlook?.dryRun) && (losses().length === 0 || chosen?.force || consent.covers(losses()));
    const shown = outlook
      ? [describe(outlook), chosen?.force ? lossesCallout(losses()) : consent.ask(losses(), draw)]
      : h('p.muted.loading', {}, 'Asking the gateway…');
    dialog.show(
      [
        h('div', { oninput }, controls?.(values)),
        h('div.stack.preview', { class: !isCurrent && 'stale', 'aria-live': 'polite' }, chosen && shown),
      ],
      isCurrent && isAllowed,
    );
  }

  /** The application goes on changing while the question is open, so it is asked again and again. */
  function lookIn(/** @type {number} */ ms) {
    clearTimeout(timer);
    const mine = (timer = setTimeout(async () => {
      const chosen = choice(values);
      const next = chosen && (await readOutlook(method, url, chosen));
      if (mine !== timer || !dialog.isOpen) return;
      outlook = next;
      draw();
      lookIn(POLL_MS);
    }, ms));
  }

  function oninput(/** @type {Event} */ { target }) {
    const { name, type, checked, value } = /** @type {HTMLInputElement} */ (target);
    values[name] = type === 'checkbox' && !checked ? '' : value;
    draw();
    lookIn(TYPING_PAUSE_MS);
  }

  draw();
  lookIn(0);
  const answer = await dialog.answer;
  clearTimeout(timer);
  if (!answer) return false;
  const { body, force } = choice(values) ?? {};
  return { url: force || consent.covers(losses()) ? forced(url) : url, body, etag: outlook?.etag };
}

/**
 * The part of an action that asks before it is sent.
 * @param {string} method @param {string} url @param {Question} question
 */
export const previewed = (method, url, question) => ({ method, url, ask: () => askWithPreview(method, url, question) });
