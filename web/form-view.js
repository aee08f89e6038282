// The page around every form: it makes or changes a pool or an application, and previews that as the user types.
import { act, isUnderWay } from './actions.js';
import { findWithTag, path } from './api.js';
import { h } from './dom.js';
import { formSection } from './form-controls.js';
import { Draft } from './form-draft.js';
import { applyEdits, locate } from './form-fields.js';
import { curlPanel, previewPanels, readPreview } from './form-preview.js';
import { sentence } from './format.js';
import { actsFor, canWrite, redraw, refreshIn, state } from './store.js';
import { button, callout, notFound, pageHead } from './widgets.js';

/**
 * @typedef {object} Form
 * @property {string} tab
 * @property {'pool' | 'application'} noun
 * @property {(id: string) => string} title
 * @property {string} verb The label of the button that sends it.
 * @property {(base: Spec) => import('./form-fields.js').Section[]} sections
 * @property {Spec} [blank] What a new one begins as. Without it, the form changes the one that its address names.
 * @property {(reply: any) => string} report
 */

/** @typedef {{base: Spec, etag?: string, owner?: string}} Version */

const TYPING_PAUSE_MS = 200;
/** As in views.css. */
const ONE_COLUMN = matchMedia('(max-width: 1100px)');

const currentDraft = () => Draft.at(state.page?.address ?? '');

/** The request that the draft stands for. @param {Form} form @param {Version} version @param {Draft} draft */
function compose({ noun, sections, blank }, { base, etag }, draft) {
  const parts = sections(base);
  const fields = parts.flatMap((section) => section.fields);
  const { spec, faults } = applyEdits(fields, base, draft.edits);
  /** @type {Change} */
  const change = blank
    ? { method: 'POST', url: `v1/${noun}s`, body: { ...spec, id: spec.id ?? `${noun}-${draft.serial}` } }
    : { method: 'PUT', url: path`v1/${`${noun}s`}/${base.id}`, body: spec, etag: draft.etag ?? etag };
  return { parts, fields, faults, change };
}

/** @param {Form} form @param {string} id @returns {Promise<Version | undefined>} */
async function readVersion({ noun, blank }, id) {
  if (blank) return { base: blank };
  const found = await findWithTag(path`v1/${`${noun}s`}/${id}`);
  if (!found) return undefined;
  const { status, ...base } = found.reply;
  return { base, etag: found.etag, owner: status.owner };
}

/** @param {Draft} draft @param {string[]} messages */
function showRefusal(draft, messages) {
  draft.refusal = messages;
  redraw();
  /** @type {HTMLElement | null} */ (document.querySelector('[aria-invalid=true]'))?.focus();
}

/** @param {Form} form @param {Draft} draft @param {{change: Change, faults: string[]}} request */
function send({ noun, report }, draft, { change, faults }) {
  draft.wasSent = true;
  if (faults.length > 0) return showRefusal(draft, faults);
  // A generated name can only have been taken by an earlier try of this draft.
  const wasTaken = (/** @type {Answer} */ { status }) =>
    change.method === 'POST' && status === 200 && !change.body.id.endsWith(draft.serial);
  const changedNothing = (/** @type {Answer} */ answer) =>
    wasTaken(answer) || (change.method === 'PUT' && answer.etag === change.etag);
  act({
    ...change,
    report: (reply, answer) =>
      changedNothing(answer) ? `${reply.id} exists already with this spec, so nothing was changed.` : report(reply),
    refused: (messages) => showRefusal(draft, messages),
    afterwards(answer) {
      if (wasTaken(answer)) return undefined;
      draft.discard();
      return path`#/${`${noun}s`}/${change.body.id}`;
    },
  });
}

/** In one column, Enter leads to the button, so that the preview above it is seen first. @param {KeyboardEvent} event */
function enterLeadsToPreview(event) {
  const sendButton = /** @type {HTMLElement | null} */ (document.querySelector('.send .primary'));
  if (event.key !== 'Enter' || !(event.target instanceof HTMLInputElement) || !ONE_COLUMN.matches || !sendButton)
    return;
  event.preventDefault();
  sendButton.focus({ preventScroll: true });
  sendButton.scrollIntoView({ block: 'end' });
}

/** @param {() => void} change Of the draft. */
function revise(change) {
  change();
  refreshIn(TYPING_PAUSE_MS);
  redraw();
}

/** @param {Draft} draft @param {Version} version */
const overtaken = (draft, { base, etag }) =>
  draft.etag !== undefined &&
  draft.etag !== etag &&
  callout(
    'warn',
    `${base.id} has changed since you began`,
    h('p', {}, 'The fields that you left alone show its new values, and the preview compares with them.'),
    button('Keep my edits', () => revise(() => draft.goOnFrom(etag))),
  );

/** @param {Form} form @returns {View<{version?: Version, preview?: import('./form-preview.js').Preview}>} */
export const formView = (form) => ({
  tab: form.tab,

  async load(id, { caller }) {
    const draft = currentDraft();
    const version = await readVersion(form, id);
    if (!version) return {};
    return { version, preview: await readPreview(form.noun, compose(form, version, draft).change, caller) };
  },

  render({ version, preview }, id) {
    if (!version || !preview) return notFound(`${form.noun} ${id}`, 'It may have been removed.', `${form.noun}s`);
    const draft = currentDraft();
    const request = compose(form, version, draft);
    const { parts, fields, change } = request;
    const located = (/** @type {string[]} */ errors) => [...new Set(errors)].map((error) => locate(fields, error));
    const foreseen = [...request.faults, ...preview.faults];
    const faults = located([...foreseen, ...draft.refusal]);
    const maySend = version.owner === undefined ? canWrite() : actsFor(version.owner);

    const oninput = (/** @type {Event} */ event) => {
      const { name, type, checked, value } = /** @type {HTMLInputElement} */ (event.target);
      const field = fields.find((candidate) => candidate.path === name);
      if (field) revise(() => draft.edit(field, type === 'checkbox' && !checked ? '' : value, version.etag));
    };
    const onsubmit = (/** @type {Event} */ event) => {
      event.preventDefault();
      if (maySend) send(form, draft, request);
    };
    const unplaced = located(draft.refusal).filter(({ field }) => !field);
    return [
      pageHead(form.title(id), 'Nothing is stored or launched until you send it.'),
      h(
        'form.request',
        // A new draft gets new controls, which have not been typed into.
        { key: draft.serial, oninput, onsubmit, onkeydown: enterLeadsToPreview, 'aria-label': form.title(id) },
        h(
          'div.panel',
          {},
          parts.map((section) => formSection(section, version.base, draft, faults)),
        ),
        h(
          'div.stack.preview',
          { class: preview.body !== JSON.stringify(change.body) && 'stale' },
          previewPanels(form.noun, preview, located(foreseen)),
        ),
        h(
          'div.stack.send',
          {},
          overtaken(draft, version),
          unplaced.map(({ text }) => h('p.error', { role: 'alert' }, sentence(text))),
          h(
            'div.row',
            {},
            maySend
              ? h('button.primary', { 'aria-disabled': String(isUnderWay(change.url)) }, form.verb)
              : h('p.muted', {}, 'Only a write token or that of its team can send this.'),
            !draft.isEmpty && button('Discard edits', () => revise(() => draft.discard()), { class: 'quiet' }),
          ),
          request.faults.length === 0 && curlPanel(change),
        ),
      ),
    ];
  },
});
