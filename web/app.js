// Routes, and the frame around every view.
import { agentView } from './agent-view.js';
import { patch } from './dom.js';
import { frame } from './frame.js';
import { offersView } from './offers-view.js';
import { poolsView, poolView } from './pool-views.js';
import { requestView } from './request-view.js';
import { changes, redraw, refresh, state } from './store.js';
import { workersView, workerView } from './worker-views.js';

/** A tab keeps its last data and scroll position, so that going back to it is instant. */
const tabs = new Map(
  [offersView, poolsView, workersView, requestView].map((view) => [view.tab, { view, id: '', scroll: 0 }]),
);
/** @type {Map<string, View<any>>} */
const details = new Map(Object.entries({ agents: agentView, pools: poolView, workers: workerView }));

/** @param {string} text */
function decode(text) {
  try {
    return decodeURIComponent(text);
  } catch {
    return text;
  }
}

function navigate() {
  for (const tab of tabs.values()) if (tab === state.page) tab.scroll = scrollY;
  const [, name, id] = location.hash.split('/');
  const view = id && details.get(name);
  const page = view ? { view, id: decode(id), scroll: 0 } : (tabs.get(name) ?? tabs.get('offers'));
  state.page = page;
  redraw();
  scrollTo(0, page?.scroll ?? 0);
  refresh();
}

const root = /** @type {HTMLElement} */ (document.getElementById('app'));
changes.addEventListener('change', () => {
  const { page, failure, status } = state;
  const alarm = failure?.status === 0 || status?.ready === false ? '⚠ ' : '';
  document.title = `${alarm}${page?.id || page?.view.tab} · offergate`;
  patch(root, frame());
});

addEventListener('hashchange', () => {
  navigate();
  // The link that had the focus may be gone.
  if (document.activeElement === document.body) root.querySelector('main')?.focus({ preventScroll: true });
});
document.addEventListener('visibilitychange', () => document.hidden || refresh());
addEventListener('keydown', (event) => {
  const search = /** @type {HTMLElement | null} */ (root.querySelector('input[type=search]'));
  if (event.key !== '/' || !search || document.activeElement?.matches('input, textarea, select')) return;
  event.preventDefault();
  search.focus();
});

history.scrollRestoration = 'manual';
navigate();
