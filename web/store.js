// What the page shows, and the polling that keeps it current.
import { ApiError, request } from './api.js';

const POLL_MS = 1500;
const NOTICE_MS = 5000;

export const state = {
  /** @type {{view: View<any>, id: string, data?: unknown} | undefined} */
  page: undefined,
  /** @type {GatewayStatus | undefined} */
  status: undefined,
  /** @type {ApiError | undefined} Why the last refresh failed. */
  failure: undefined,
  refreshedAt: 0,
  /** @type {{text: string, failed: boolean} | undefined} The outcome of the user's last action. */
  notice: undefined,
};

export const changes = new EventTarget();
export const redraw = () => void changes.dispatchEvent(new Event('change'));
export const canWrite = () => state.status !== undefined && state.status.caller.scope !== 'read';

export const isOperator = () => state.status?.caller.scope === 'write';

/**
 * Whether the caller may change that owner's work and read its logs.
 * @param {string} owner @param {GatewayStatus['caller'] | undefined} caller
 */
export const actsFor = (owner, caller = state.status?.caller) =>
  caller?.scope === 'write' || Boolean(caller?.teams?.includes(owner));

let newestRefresh = 0;
let timer = 0;

/** Refreshes after a pause, in place of any refresh that is due or under way. @param {number} ms */
export function refreshIn(ms) {
  ++newestRefresh;
  clearTimeout(timer);
  timer = setTimeout(() => document.hidden || refresh(), ms);
}

export async function refresh() {
  clearTimeout(timer);
  const mine = ++newestRefresh;
  const began = performance.now();
  const { page } = state;
  let status, data, failure;
  try {
    status = /** @type {GatewayStatus} */ (await request('GET', 'v1/status'));
    data = await page?.view.load(page.id, status);
  } catch (error) {
    failure = error instanceof ApiError ? error : new ApiError(500, [String(error)]);
  }
  if (mine !== newestRefresh) return;
  state.failure = failure;
  state.status = failure?.status === 401 ? undefined : (status ?? state.status);
  if (page && !failure) {
    page.data = data;
    state.refreshedAt = Date.now();
  }
  // A large cluster is asked less often, so that no page keeps the gateway busy.
  if (failure?.status !== 401) refreshIn(failure ? POLL_MS : Math.max(POLL_MS, 2 * (performance.now() - began)));
  redraw();
}

export function dismissNotice() {
  state.notice = undefined;
  redraw();
}

/** A failure stays until it is dismissed. @param {string} text */
export function notify(text, failed = false) {
  const notice = (state.notice = { text, failed });
  if (!failed) setTimeout(() => state.notice === notice && dismissNotice(), NOTICE_MS);
  redraw();
}

/**
 * Makes a change, reports how it went, and shows the result.
 * @param {string} done What to say when it worked.
 * @param {string} method @param {string} url @param {unknown} [body]
 * @returns {Promise<boolean>} Whether it worked.
 */
export async function act(done, method, url, body) {
  try {
    await request(method, url, body);
    notify(done);
    return true;
  } catch (error) {
    notify(describeFailure(error).join('\n'), true);
    return false;
  } finally {
    await refresh();
  }
}

/** The messages of a change that failed. @param {unknown} error */
export function describeFailure(error) {
  if (!(error instanceof ApiError)) throw error;
  return error.status === 0 ? ['The gateway did not answer, so the change may not have been made.'] : error.messages;
}
