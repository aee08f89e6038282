// The top bar, the banners about what is away, and the sign-in form.
import { operatorButton } from './actions.js';
import { token } from './api.js';
import { h, withField } from './dom.js';
import { ago, duration, number, sentence } from './format.js';
import { forgetAll } from './kept.js';
import { previewed } from './preview-dialog.js';
import { dismissNotice, redraw, refresh, state } from './store.js';
import { button } from './widgets.js';

/** @type {Record<number, string>} By status. */
const FAILURES = { 0: 'The gateway is not answering.', 503: 'The gateway cannot answer just now.' };
const THEME_KEY = 'offergate-theme';
const page = document.documentElement;
page.dataset.theme = localStorage.getItem(THEME_KEY) ?? '';

const isDark = () =>
  page.dataset.theme ? page.dataset.theme === 'dark' : matchMedia('(prefers-color-scheme: dark)').matches;

function switchTheme() {
  page.dataset.theme = isDark() ? 'light' : 'dark';
  localStorage.setItem(THEME_KEY, page.dataset.theme);
  redraw();
}

/** Reloading forgets what the token let the page read. */
function signOut() {
  token.clear();
  forgetAll();
  location.reload();
}

/** @param {GatewayStatus} status */
function navigation({ workers, orphans }) {
  const entry = (/** @type {string} */ tab, /** @type {Content} */ badge = '') =>
    h('a', { href: `#/${tab}`, 'aria-current': state.page?.view.tab === tab && 'page' }, sentence(tab), badge);
  const badge = (/** @type {number} */ count, /** @type {string} */ title) =>
    count > 0 && h('span.tag.warn', { title }, number(count));
  return h(
    'nav',
    {},
    entry('offers'),
    entry('pools', badge(workers.pending, 'Workers that wait')),
    entry('applications'),
    entry('workers', badge(orphans, 'Orphans')),
    entry('teams'),
    entry('request'),
  );
}

/** @param {GatewayStatus} status */
function connection({ master, storage, version, framework_id }) {
  const title = `offergate ${version}\nMaster: ${master.address}\nFramework: ${framework_id || 'not registered'}`;
  if (state.failure?.status === 0) return h('span.link-state.bad', { title }, 'Gateway away');
  if (state.failure?.status === 503) return h('span.link-state.warn', { title }, 'Gateway busy');
  if (!storage.writable) return h('span.link-state.bad', { title }, 'Storage fault');
  if (!master.connected) return h('span.link-state.warn', { title }, 'Master away');
  return h('span.link-state.good', { title }, master.built_in ? 'Built-in master' : 'Mesos connected');
}

function topBar() {
  const { status } = state;
  const theme = isDark() ? 'Light theme' : 'Dark theme';
  return h(
    'header.top',
    {},
    h('a.brand', { href: '#/offers' }, h('img', { src: 'web/icon.svg', alt: '', width: 24, height: 24 }), 'offergate'),
    status && navigation(status),
    h(
      'div.row.session',
      {},
      status && connection(status),
      status?.caller.name &&
        h('span.muted.caller', {}, status.caller.name, status.caller.scope === 'read' && ' (read only)'),
      status && token.get() && button('Sign out', signOut, { class: 'quiet' }),
      button('', switchTheme, { class: 'quiet theme', 'aria-label': theme, title: theme }),
    ),
  );
}

const registerAgainButton = () =>
  operatorButton('Register again', {
    ...previewed('POST', 'v1/framework/register', { title: 'Register again?', verb: 'Register', danger: true }),
    report: () => 'Registering again.',
  });

function banner() {
  const { failure, status, refreshedAt } = state;
  const say = (
    /** @type {string} */ tone,
    /** @type {string} */ headline,
    /** @type {Content} */ detail,
    /** @type {Content} */ action = '',
  ) => h('div.banner', { class: tone }, h('p', {}, h('strong', { role: 'alert' }, headline), ' ', detail), action);
  const failing = status?.storage.writable === false;
  // The storage fault explains a 503, and says more than it.
  if (failure && !(failing && failure.status === 503)) {
    const headline = FAILURES[failure.status] ?? 'The page cannot refresh.';
    return say(failure.status === 503 ? 'warn' : 'bad', headline, [
      failure.message && sentence(failure.message).replace(/\.?$/, '.'),
      refreshedAt > 0 && ` What you see is from ${ago(refreshedAt)}.`,
      ' Trying again…',
    ]);
  }
  const age = status?.stale ? `What you see is ${duration(status.stale.age_seconds)} old. ` : '';
  if (failing) return say('bad', 'The gateway cannot store changes.', age + sentence(status.storage.problem));
  if (status?.ready && age) return say('warn', 'The Mesos master is silent.', age);
  if (!status || status.ready) return undefined;
  const linkState = status.master.state;
  const problem = sentence(status.problem);
  if (linkState === 'subscribed') return say('warn', 'The gateway is not ready.', problem);
  if (linkState === 'connecting')
    return say('warn', 'The Mesos master is away.', `${age}${problem}. Requests wait, and the gateway keeps trying.`);
  return say('bad', 'The gateway is no longer registered.', problem, registerAgainButton());
}

function signInForm() {
  const onsubmit = withField('token', (text) => {
    token.set(text);
    refresh();
  });
  // A header cannot hold other characters.
  const pattern = '\\s*[!-~]+\\s*';
  return h(
    'form.panel.sign-in',
    { onsubmit },
    h('h1', {}, 'Sign in'),
    h('p.muted', {}, 'This gateway needs a token. It stays in this tab until you sign out or close the tab.'),
    h('input', { name: 'username', autocomplete: 'username', value: 'offergate', hidden: true }),
    h('label', { for: 'token' }, 'Token'),
    h('input', {
      id: 'token',
      name: 'token',
      type: 'password',
      autocomplete: 'current-password',
      required: true,
      pattern,
      autofocus: true,
    }),
    token.get() && h('p.error', { role: 'alert' }, 'The gateway does not know this token. Ask its operator for one.'),
    h('button.primary', {}, 'Sign in'),
  );
}

function content() {
  const { page: current, failure, status } = state;
  if (current?.data === undefined || !status) return !failure && h('p.muted.none.loading', {}, 'Loading…');
  return h(
    'div.stack',
    { key: current.address, class: failure && 'stale' },
    current.view.render(current.data, current.id),
  );
}

export function frame() {
  const { failure, notice } = state;
  return [
    topBar(),
    h('main', { tabindex: -1 }, failure?.status === 401 ? signInForm() : [banner(), content()]),
    h(
      'div.notices',
      { role: 'status' },
      notice &&
        h(
          'div.notice',
          { class: notice.tone },
          h('p', {}, notice.text),
          button('Dismiss', dismissNotice, { class: 'quiet' }),
        ),
    ),
  ];
}
