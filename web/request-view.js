import { ApiError, path, request } from './api.js';
import { h } from './dom.js';
import { FIELDS, locate, MAIN_FIELDS, MORE_FIELDS, toPool } from './request-fields.js';
import { curlPanel, memoryPanel, placementPanel } from './request-preview.js';
import { canWrite, describeFailure, notify, redraw, refreshIn, state } from './store.js';
import { emptyState, pageHead } from './widgets.js';

/** @typedef {import('./request-fields.js').Field} Field */
/** @typedef {{sizes?: Sizes, plan?: Plan, faults: string[]}} Preview */

const TYPING_PAUSE_MS = 200;

/** Outlives the form, so that a look at another page loses nothing. */
const draft = new Map(FIELDS.map((field) => [field.path, field.initial ?? '']));
/** @type {string[]} Why the gateway refused the request as it now stands. */
let refusal = [];
let sending = false;
let showsMore = false;
/** @type {Preview | undefined} Stays in sight, dimmed, while a field is half typed. */
let lastValid;

/** @param {Event} event */
function edit(event) {
  const { name, type, checked, value } = /** @type {HTMLInputElement} */ (event.target);
  draft.set(name, type === 'checkbox' && !checked ? '' : value);
  refusal = [];
  refreshIn(TYPING_PAUSE_MS);
  redraw();
}

/** @param {SubmitEvent} event */
async function submit(event) {
  event.preventDefault();
  if (sending || !canWrite()) return;
  const { pool, faults } = toPool(draft);
  refusal = faults;
  if (faults.length === 0) {
    sending = true;
    redraw();
    try {
      const { id } = await request('POST', 'v1/pools', pool);
      notify(`Requested ${id}.`);
      location.hash = path`#/pools/${id}`;
    } catch (error) {
      refusal = describeFailure(error);
    }
    sending = false;
  }
  redraw();
  /** @type {HTMLElement | null} */ (document.querySelector('[aria-invalid=true]'))?.focus();
}

/** @param {Field} field @param {Record<string, unknown>} props */
function control({ path: name, control: kind, choices, placeholder }, props) {
  const text = draft.get(name);
  if (kind === 'checkbox') return h('input', { ...props, type: 'checkbox', checked: Boolean(text) });
  if (kind === 'select') {
    const options = state.status && choices?.(state.status);
    return h(
      'select',
      props,
      options?.map((choice, index) =>
        h('option', { value: index === 0 ? '' : choice, selected: choice === text }, choice),
      ),
    );
  }
  const typed = { ...props, placeholder, autocomplete: 'off', autocapitalize: 'off', spellcheck: 'false' };
  return kind === 'lines' ? h('textarea', { ...typed, rows: 3 }, text) : h('input', { ...typed, value: text });
}

/** @param {string[]} faults */
function form(faults) {
  const located = [...new Set(faults)].map(locate);
  const errorsAt = (/** @type {Field | undefined} */ field) =>
    located.filter((fault) => fault.field === field).map(({ text }) => h('p.error', {}, text));
  const render = (/** @type {Field} */ field) => {
    const id = `field-${field.path}`;
    const errors = errorsAt(field);
    return h(
      'div.field',
      { class: [field.wide && 'wide', field.control].filter(Boolean).join(' ') },
      h('label', { for: id }, field.label),
      control(field, {
        id,
        name: field.path,
        'aria-invalid': String(errors.length > 0),
        'aria-describedby': `${id}-note`,
      }),
      h('div.note', { id: `${id}-note`, 'aria-live': 'polite' }, errors.length > 0 ? errors : field.hint),
    );
  };
  showsMore ||= MORE_FIELDS.some((field) => errorsAt(field).length > 0);
  const ontoggle = (/** @type {Event} */ event) => {
    showsMore = /** @type {HTMLDetailsElement} */ (event.target).open;
    redraw();
  };
  return h(
    'form.panel',
    { oninput: edit, onsubmit: submit, 'aria-label': 'Request' },
    h('div.fields', {}, MAIN_FIELDS.map(render)),
    h(
      'details',
      { open: showsMore, ontoggle },
      h('summary', {}, 'More options'),
      h('div.fields', {}, MORE_FIELDS.map(render)),
    ),
    h('div', { role: 'alert' }, errorsAt(undefined)),
    canWrite()
      ? h('button.primary', { 'aria-disabled': String(sending) }, sending ? 'Requesting…' : 'Request')
      : h('p.muted', {}, 'Your token can try a request out, but only a team or write token can send it.'),
  );
}

/** @type {View<Preview>} */
export const requestView = {
  tab: 'request',

  async load() {
    const { pool, faults } = toPool(draft);
    try {
      const sizes = await request('POST', 'v1/specs/resolve', pool);
      return faults.length > 0 ? { faults } : { sizes, plan: await request('POST', 'v1/plan', pool), faults };
    } catch (error) {
      if (!(error instanceof ApiError) || error.status !== 400) throw error;
      return { faults: [...faults, ...error.messages] };
    }
  },

  render(preview) {
    if (preview.plan) lastValid = preview;
    const { pool, faults } = toPool(draft);
    return [
      pageHead('Request TaskManagers', 'Nothing is stored or launched until you send the request.'),
      h(
        'div.request',
        {},
        form([...preview.faults, ...refusal]),
        h(
          'div.stack',
          {},
          lastValid?.sizes && lastValid.plan
            ? h(
                'div.stack',
                { class: preview !== lastValid && 'stale' },
                memoryPanel(lastValid.sizes),
                placementPanel(lastValid.plan),
              )
            : emptyState(
                'No preview',
                'Mend the marked fields to see the memory split and where the workers would land.',
              ),
          faults.length === 0 && curlPanel(pool),
        ),
      ),
    ];
  },
};
