// A question whose consequences are the gateway's: it shows the dry run of the request that its controls stand for.
import { ApiError, exchange } from './api.js';
import {
  changeList,
  Consent,
  forced,
  risksOf,
  sentences,
  stoppingList,
  victimsCallout,
  waitingCallouts,
  withForcedRun,
} from './consequences.js';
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
 * @property {string} [etag] Of what the question was made from. The default is that of the last dry run.
 * @property {(values: Values) => Content} [controls]
 * @property {(values: Values) => Choice | undefined} [choice] Gives nothing while a control is yet to be filled.
 */

/** @param {string} method @param {string} url @param {Choice} choice @returns {Promise<Answer>} */
async function rehearse(method, url, choice) {
  const ask = (/** @type {string} */ depth) =>
    exchange(method, `${url}?dry_run=${depth}${choice.force ? '&force=true' : ''}`, choice);
  try {
    return await ask('true');
  } catch (error) {
    if (!(error instanceof ApiError) || ![400, 503].includes(error.status)) throw error;
    // A plan that is too costly, or has to queue, must not keep the change from being made.
    const answer = await ask('check');
    answer.reply.doubts.push(...error.messages);
    return answer;
  }
}

/** @param {string} method @param {string} url @param {Choice} choice @returns {Promise<Outlook>} */
async function readOutlook(method, url, choice) {
  const rehearseForced = async () => (await rehearse(method, url, { ...choice, force: true })).reply;
  try {
    const { reply, etag } = await rehearse(method, url, choice);
    return { choice: JSON.stringify(choice), dryRun: await withForcedRun(reply, rehearseForced), etag };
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
      stoppingList(dryRun),
      // A wait gives the same reason.
      dryRun.waits.length === 0 && waitingCallouts(dryRun),
      victimsCallout(dryRun),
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
export async function askWithPreview(method, url, { title, verb, danger, etag, controls, choice = () => ({}) }) {
  const dialog = new Dialog(title, verb, { danger });
  const consent = new Consent();
  /** @type {Values} */
  const values = {};
  /** @type {Outlook | undefined} */
  let outlook;
  let timer = 0;

  function draw() {
    const chosen = choice(values);
    const isCurrent = chosen !== undefined && outlook?.choice === JSON.stringify(chosen);
    const dryRun = outlook?.dryRun;
    const isAllowed = Boolean(dryRun) && (chosen?.force || !consent.isLacking(dryRun));
    const shown = outlook
      ? [describe(outlook), chosen?.force ? dryRun && risksOf(dryRun) : consent.ask(dryRun, draw)]
      : h('p.muted.loading', {}, 'Asking the gateway…');
    dialog.show(
      [
        h('div', { oninput }, controls?.(values)),
        h('div.stack.preview', { class: !isCurrent && 'stale', 'aria-live': 'polite' }, chosen && shown),
      ],
      isCurrent && isAllowed,
    );
  }

  /** The cluster goes on changing while the question is open, so it is asked again and again. */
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
  return { url: force || consent.covers(outlook?.dryRun) ? forced(url) : url, body, etag: etag ?? outlook?.etag };
}

/**
 * The part of an action that asks before it is sent.
 * @param {string} method @param {string} url @param {Question} question
 */
export const previewed = (method, url, question) => ({ method, url, ask: () => askWithPreview(method, url, question) });
