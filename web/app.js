// Routes, and the frame around every view.
import { agentView } from './agent-view.js';
import { newApplicationView, upgradeView } from './application-form.js';
import { applicationsView, applicationView } from './application-views.js';
import { holdFocus, patch } from './dom.js';
import { frame } from './frame.js';
import { offersView } from './offers-view.js';
import { editPoolView, requestView } from './pool-form.js';
import { poolsView, poolView } from './pool-views.js';
import { changes, redraw, refresh, state } from './store.js';
import { teamsView } from './teams-view.js';
import { workersView, workerView } from './worker-views.js';

/** @type {Map<string, View<any>>} By address, with `*` for an id. */
const ROUTES = new Map(
  Object.entries({
    offers: offersView,
    'agents/*': agentView,
    pools: poolsView,
    'pools/*': poolView,
    'pools/*/edit': editPoolView,
    request: requestView,
    applications: applicationsView,
    'applications/*': applicationView,
    'applications/*/upgrade': upgradeView,
    'new-application': newApplicationView,
    workers: workersView,
    'workers/*': workerView,
    teams: teamsView,
  }),
);

/** @type {Map<string, Page>} A page without an id keeps its data and scroll position, so going back is instant. */
const visited = new Map();

/** @param {string} text */
function decode(text) {
  try {
    return decodeURIComponent(text);
  } catch {
    return text;
  }
}

/** @param {string} name @param {string} [id] @param {string} [step] @returns {Page} */
function pageAt(name, id, step) {
  const address = [name, id, step].filter(Boolean).join('/');
  const view = ROUTES.get([name, id && '*', step].filter(Boolean).join('/'));
  if (!view) return step ? pageAt(name, id) : pageAt(id ? name : 'offers');
  const page = visited.get(address) ?? { view, address, id: decode(id ?? ''), scroll: 0 };
  if (!id) visited.set(address, page);
  return page;
}

function navigate() {
  if (state.page) state.page.scroll = scrollY;
  const [, name, id, step] = location.hash.split('/');
  state.page = pageAt(name, id, step);
  redraw();
  scrollTo(0, state.page.scroll);
  refresh();
}

const root = /** @type {HTMLElement} */ (document.getElementById('app'));
changes.addEventListener('change', () => {
  const { page, failure, status } = state;
  const alarm = failure?.status === 0 || status?.ready === false ? '⚠ ' : '';
  document.title = `${alarm}${page?.id || page?.view.tab} · offergate`;
  const restoreFocus = holdFocus();
  patch(root, frame());
  restoreFocus();
});

addEventListener('hashchange', navigate);
document.addEventListener('visibilitychange', () => document.hidden || refresh());
addEventListener('keydown', (event) => {
  // A held Enter would press whatever a button has turned into.
  if (event.key === 'Enter' && event.repeat && !(event.target instanceof HTMLTextAreaElement)) event.preventDefault();
  const search = /** @type {HTMLElement | null} */ (root.querySelector('input[type=search]'));
  if (event.key !== '/' || !search || document.activeElement?.matches('input, textarea, select')) return;
  event.preventDefault();
  search.focus();
});

history.scrollRestoration = 'manual';
navigate();
