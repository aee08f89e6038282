// What the page shows, and the polling that keeps it current.
import { ApiError, request } from './api.js';

export const POLL_MS = 1500;
export const TYPING_PAUSE_MS = 200;
const NOTICE_MS = 8000;

export const state = {
  /** @type {Page | undefined} */
  page: undefined,
  /** @type {GatewayStatus | undefined} */
  status: undefined,
  /** @type {ApiError | undefined} Why the last refresh failed. */
  failure: undefined,
  refreshedAt: 0,
  /** @type {{text: string, tone?: 'warn' | 'bad'} | undefined} The outcome of the user's last action. */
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
    const reply = await request('GET', 'v1/status');
    // A standby that has no leader to ask knows only why.
    if (!reply.master) throw new ApiError(503, [reply.problem]);
    status = /** @type {GatewayStatus} */ (reply);
    data = await page?.view.load(page.id, status, page.data);
  } catch (error) {
    failure = error instanceof ApiError ? error : new ApiError(500, [String(error)]);
  }
  if (mine !== newestRefresh) return;
  // The token was revoked. A reload forgets what it let the page read, and the secrets of drafts.
  if (failure?.status === 401 && state.status) return location.reload();
  state.failure = failure;
  if (failure?.status !== 401) state.status = status ?? state.status;
  if (page && !failure) {
    page.data = data;
    state.refreshedAt = Date.now();
  }
  // A large cluster is asked less often, so that no page keeps the gateway busy.
  const pause = failure ? failure.retryAfterMs : 2 * (performance.now() - began);
  if (failure?.status !== 401) refreshIn(Math.max(POLL_MS, pause));
  redraw();
}

export function dismissNotice() {
  state.notice = undefined;
  redraw();
}

/** One with a tone stays until it is dismissed or replaced. @param {string} text @param {'warn' | 'bad'} [tone] */
export function notify(text, tone) {
  const notice = (state.notice = { text, tone });
  if (!tone) setTimeout(() => state.notice === notice && dismissNotice(), NOTICE_MS);
  redraw();
}
