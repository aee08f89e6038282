// Every change goes through `act`: one at a time for each address, and reported in the words of its reply.
import { ApiError, exchange } from './api.js';
import { h } from './dom.js';
import { sentence } from './format.js';
import { dismissNotice, isOperator, notify, redraw, refresh, state } from './store.js';

const PATIENCE_MS = 20_000;
const SHORTEST_PAUSE_MS = 500;
/** @type {Record<number, string>} By status, where the gateway's own words do not serve. */
const FAILURES = {
  0: 'The gateway did not answer, so the change may or may not have been made.',
  412: 'It has changed since you looked, so this was not stored. Look again, and repeat the change if it still applies.',
};

/**
 * @typedef {object} Action
 * @property {string} method
 * @property {string} url
 * @property {unknown} [body]
 * @property {string} [etag] Of what the user saw.
 * @property {number} [timeoutMs] For a request that the gateway may take long over.
 * @property {() => Promise<boolean | Partial<Action>>} [ask] Says whether to go on, or with what.
 * @property {(reply: any, answer: Answer) => string} report What really happened.
 * @property {(answer: Answer) => string | undefined} [afterwards] May give the page to go to.
 * @property {(messages: string[]) => void} [refused] Shows a failure, in place of a notice.
 */

/** @type {Set<string>} */
const underWay = new Set();

/** @param {string} url */
export const isUnderWay = (url) => underWay.has(url);

/**
 * After a 503 the same request is sent again. One that got no answer is not.
 * @param {Pick<Action, 'method' | 'url' | 'body' | 'etag' | 'timeoutMs'>} request
 */
export async function sendPatiently(request) {
  const deadline = Date.now() + PATIENCE_MS;
  // A savepoint, a restart or a rollback would happen twice.
  // Every other change has the same effect again, or is refused.
  const isHarmlessTwice = request.method !== 'POST' || !request.url.startsWith('v1/applications/');
  let isInDoubt = false;
  for (let hasWaited = false; ; hasWaited = true) {
    try {
      const answer = await exchange(request.method, request.url, request);
      if (hasWaited) dismissNotice();
      return answer;
    } catch (error) {
      if (!(error instanceof ApiError)) throw error;
      isInDoubt ||= error.isInDoubt;
      const pause = Math.max(SHORTEST_PAUSE_MS, error.retryAfterMs);
      if (error.status !== 503 || Date.now() + pause > deadline || (isInDoubt && !isHarmlessTwice))
        throw isInDoubt ? new ApiError(0, []) : error;
      notify(`${sentence(error.message)}\nTrying again…`, 'warn');
      await new Promise((resolve) => setTimeout(resolve, pause));
    }
  }
}

/** Makes a change, reports how it went, and shows the result. @param {Action} action */
export async function act(action) {
  const { url, ask, refused } = action;
  const { page } = state;
  if (underWay.has(url)) return;
  underWay.add(url);
  redraw();
  try {
    const consent = (await ask?.()) ?? true;
    if (!consent) return;
    const answer = await sendPatiently({ ...action, ...(consent !== true && consent) });
    notify(action.report(answer.reply, answer));
    const next = action.afterwards?.(answer);
    if (next && state.page === page) location.hash = next;
  } catch (error) {
    if (!(error instanceof ApiError)) throw error;
    const messages = error.status in FAILURES ? [FAILURES[error.status]] : error.messages;
    if (refused && state.page === page) {
      dismissNotice();
      refused(messages);
    } else {
      notify(messages.map(sentence).join('\n'), 'bad');
    }
  } finally {
    // Until then the button still stands for the old state.
    await refresh();
    underWay.delete(url);
    redraw();
  }
}

/** @param {string} label @param {Action} action @param {Record<string, unknown>} [props] */
export function actionButton(label, action, props = {}) {
  // By the second half of a double-click, Cordon may have become Uncordon.
  const onclick = (/** @type {MouseEvent} */ { detail }) => detail > 1 || act(action);
  return h('button', { type: 'button', onclick, 'aria-disabled': String(isUnderWay(action.url)), ...props }, label);
}

/** A button that only the operator sees. @param {Parameters<typeof actionButton>} args */
export const operatorButton = (...args) => isOperator() && actionButton(...args);
