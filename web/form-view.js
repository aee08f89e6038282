// The page around every form: it makes or changes a pool or an application, and previews that as the user types.
import { act, isUnderWay } from './actions.js';
import { find, findWithTag, path } from './api.js';
import { forced } from './consequences.js';
import { h } from './dom.js';
import { formSection } from './form-controls.js';
import { Draft } from './form-draft.js';
import { applyEdits, locate } from './form-fields.js';
import { curlPanel, emptyPreview, previewPanels, readPreview } from './form-preview.js';
import { sentence } from './format.js';
import { actsFor, canWrite, redraw, refreshIn, state, TYPING_PAUSE_MS } from './store.js';
import { button, callout, notFound, pageHead } from './widgets.js';

/**
 * @typedef {object} Form
 * @property {string} tab
 * @property {'pool' | 'application'} noun
 * @property {(id: string) => string} title
 * @property {string} verb The label of the button that sends it.
 * @property {(base: Spec, edits: Record<string, string>) => import('./form-fields.js').Section[]} sections
 * @property {Spec} [blank] What a new one begins as. Without it, the form changes the one that its address names.
 * @property {(spec: Spec) => Spec} [fieldsOf] What the fields hold for a stored spec, where they do not mirror it.
 * @property {(fields: Spec) => {spec: Spec, lacks: string[]}} [specOf] The reverse, and the choices yet to be made.
 * @property {(reply: any) => string} report
 * @property {(reply: any, statusBefore: any) => string} [reportSameSpec] For a PUT of the spec that was stored.
 */

/** @typedef {import('./form-draft.js').Version} Version */
/** @typedef {{version?: Version, preview?: import('./form-preview.js').Preview, namesake?: Spec}} Loaded */

/** The label and the address of the form that changes what exists. */
const EDITORS = { pool: ['Edit', 'edit'], application: ['Upgrade', 'upgrade'] };
/** As in views.css. */
const ONE_COLUMN = matchMedia('(max-width: 1100px)');

const currentAddress = () => state.page?.address ?? '';

/** The request that the draft stands for. @param {Form} form @param {Version} version @param {Draft} draft */
function compose({ noun, sections, blank, specOf }, { base, etag }, draft) {
  const parts = sections(base, draft.edits);
  const fields = parts.flatMap((section) => section.fields);
  const typed = applyEdits(fields, base, draft.edits);
  const { spec, lacks } = specOf?.(typed.spec) ?? { spec: typed.spec, lacks: [] };
  /** @type {Change} */
  const change = blank
    ? { method: 'POST', url: `v1/${noun}s`, body: { ...spec, id: spec.id ?? `${noun}-${draft.serial}` } }
    : { method: 'PUT', url: path`v1/${`${noun}s`}/${base.id}`, body: spec, etag: draft.etag ?? etag };
  return { parts, fields, faults: [...typed.faults, ...lacks], change };
}

/** @param {Form} form @param {string} id @returns {Promise<Version | undefined>} */
async function readVersion({ noun, blank, fieldsOf }, id) {
  if (blank) return { base: blank };
  const found = await findWithTag(path`v1/${`${noun}s`}/${id}`);
  if (!found) return undefined;
  const { status, ...spec } = found.reply;
  return { base: fieldsOf?.(spec) ?? spec, etag: found.etag, status };
}

/** @param {Draft} draft @param {string[]} messages */
function showRefusal(draft, messages) {
  draft.refusal = messages;
  redraw();
  /** @type {HTMLElement | null} */ (document.querySelector('[aria-invalid=true]'))?.focus();
}

/** @param {{id: string}} reply */
const reportIdle = ({ id }) => `${id} exists already with this spec, so nothing was changed.`;

/** @param {Form} form @param {Version} version @param {Draft} draft @param {Change} change @param {string[]} faults */
function send({ noun, report, reportSameSpec = reportIdle }, version, draft, change, faults) {
  draft.wasSent = true;
  if (faults.length > 0) return showRefusal(draft, faults);
  // A generated name can only have been taken by an earlier try of this draft.
  const wasTaken = (/** @type {Answer} */ { status }) =>
    change.method === 'POST' && status === 200 && !change.body.id.endsWith(draft.serial);
  act({
    ...change,
    report(reply, answer) {
      if (wasTaken(answer)) return reportIdle(reply);
      return change.method === 'PUT' && answer.etag === change.etag
        ? reportSameSpec(reply, version.status)
        : report(reply);
    },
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

/** @param {Draft} draft @param {Version} version @param {ReturnType<typeof compose>} request */
const overtaken = (draft, version, { fields, faults }) =>
  draft.etag !== undefined &&
  draft.etag !== version.etag &&
  callout(
    'warn',
    `${version.base.id} has changed since you began`,
    h(
      'p',
      {},
      'The fields that you left alone show its new values. Keeping your edits also brings in its new variables and ',
      'Flink keys, which the preview until then takes for removed.',
    ),
    faults.length > 0
      ? h('p', {}, 'To keep your edits, first mend what would be refused.')
      : button('Keep my edits', () => revise(() => draft.moveTo(fields, version))),
  );

/** Leads to the one that has the name which a new one was to get. @param {Form} form @param {Spec} namesake */
function nameTaken({ noun }, { id, status }) {
  const [label, step] = EDITORS[noun];
  const address = path`#/${`${noun}s`}/${id}/${step}`;
  return callout(
    'warn',
    `The name ${id} is taken`,
    actsFor(status.owner) && h('p', {}, h('a.button', { href: address }, `${label} ${id} instead`)),
  );
}

/** @param {Form} form @returns {View<Loaded>} */
export const formView = (form) => ({
  tab: form.tab,

  async load(id, { caller }) {
    const address = currentAddress();
    const version = await readVersion(form, id);
    if (!version) return {};
    const { change, faults } = compose(form, version, Draft.at(address, version));
    // Without a field that cannot be read or a choice that is open, the gateway would preview what was not meant.
    if (faults.length > 0) return { version };
    const preview = await readPreview(form.noun, change, caller);
    const mayBeTaken = form.blank && preview.isConflict;
    const namesake = mayBeTaken && (await find(path`v1/${`${form.noun}s`}/${change.body.id}`));
    return { version, preview, namesake };
  },

  render({ version, preview: lastPreview, namesake }, id) {
    if (!version) return notFound(`${form.noun} ${id}`, 'It may have been removed.', `${form.noun}s`);
    const draft = Draft.at(currentAddress(), version);
    const request = compose(form, version, draft);
    const { parts, fields } = request;
    const isReadable = request.faults.length === 0;
    const preview = (isReadable && lastPreview) || emptyPreview(request.change);
    const isStale = isReadable && lastPreview?.body !== JSON.stringify(request.change.body);
    const { dryRun } = preview;
    const change = { ...request.change, ...(draft.consent.covers(dryRun) && { url: forced(request.change.url) }) };
    const located = (/** @type {string[]} */ errors) => [...new Set(errors)].map((error) => locate(fields, error));
    const foreseen = [...request.faults, ...preview.faults];
    const faults = located([...foreseen, ...draft.refusal]);
    const maySend = version.status ? actsFor(version.status.owner) : canWrite();
    const lacksConsent = draft.consent.isLacking(dryRun);

    const oninput = (/** @type {Event} */ event) => {
      const { name, type, checked, value } = /** @type {HTMLInputElement} */ (event.target);
      const field = fields.find((candidate) => candidate.path === name);
      if (field) revise(() => draft.edit(field, type === 'checkbox' && !checked ? '' : value, version));
    };
    const onsubmit = (/** @type {Event} */ event) => {
      event.preventDefault();
      if (maySend && !lacksConsent) send(form, version, draft, change, request.faults);
    };
    const unplaced = located(draft.refusal).filter(({ field }) => !field);
    return [
      pageHead(form.title(id), 'Nothing is stored or launched until you send it.'),
      h(
        'form.request',
        // A new or moved draft gets new controls, which have not been typed into.
        { key: `${draft.serial}.${draft.moves}`, oninput, onsubmit, onkeydown: enterLeadsToPreview, 'aria-label': form.title(id) },
        h(
          'div.panel',
          {},
          parts.map((section) => formSection(section, version.base, draft, faults)),
        ),
        h(
          'div.stack.preview',
          { class: isStale && 'stale' },
          previewPanels(form.noun, preview, located(foreseen)),
        ),
        h(
          'div.stack.send',
          {},
          overtaken(draft, version, request),
          namesake && nameTaken(form, namesake),
          draft.consent.ask(dryRun, redraw),
          unplaced.map(({ text }) => h('p.error', { role: 'alert' }, sentence(text))),
          h(
            'div.row',
            {},
            maySend
              ? h('button.primary', { 'aria-disabled': String(lacksConsent || isUnderWay(change.url)) }, form.verb)
              : h('p.muted', {}, 'Only a write token or that of its team can send this.'),
            !draft.isEmpty && button('Discard edits', () => revise(() => draft.discard()), { class: 'quiet' }),
          ),
          isReadable && curlPanel(change),
        ),
      ),
    ];
  },
});
