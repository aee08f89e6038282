// A form's fields as controls, each with its hint or its errors.
import { h } from './dom.js';
import { textOf } from './form-fields.js';
import { redraw, state } from './store.js';

/** @typedef {import('./form-fields.js').Field} Field */

/** @param {Field} field @param {string} text @param {Record<string, unknown>} props */
function control({ control: kind, choices, placeholder }, text, props) {
  if (kind === 'checkbox') return h('input', { ...props, type: 'checkbox', checked: Boolean(text) });
  if (kind === 'select') {
    const options = new Set(['', ...((state.status && choices?.(state.status)) ?? []), text]);
    const option = (/** @type {string} */ value) =>
      h('option', { key: value, value, selected: value === text }, value || 'default');
    return h('select', props, [...options].map(option));
  }
  const typed = { ...props, placeholder, autocomplete: 'off', autocapitalize: 'off', spellcheck: 'false' };
  const rows = Math.min(12, Math.max(3, text.split('\n').length));
  return kind === 'lines' ? h('textarea', { ...typed, rows }, text) : h('input', { ...typed, value: text });
}

/** @param {Field} field @param {string} text @param {string[]} errors */
function labelled(field, text, errors) {
  const id = `field-${field.path}`;
  const props = { id, name: field.path, 'aria-invalid': String(errors.length > 0), 'aria-describedby': `${id}-note` };
  return h(
    'div.field',
    { key: field.path, class: [field.wide && 'wide', field.control].filter(Boolean).join(' ') },
    h('label', { for: id }, field.label),
    control(field, text, props),
    h(
      'div.note',
      { id: `${id}-note`, 'aria-live': 'polite' },
      errors.length > 0 ? errors.map((error) => h('p.error', {}, error)) : field.hint,
    ),
  );
}

/**
 * @param {import('./form-fields.js').Section} section
 * @param {Spec} base
 * @param {import('./form-draft.js').Draft} draft
 * @param {import('./form-fields.js').Fault[]} faults
 */
export function formSection({ title, folded, fields }, base, draft, faults) {
  const textIn = (/** @type {Field} */ field) => draft.edits[field.path] ?? textOf(field, base);
  // A field that the user has yet to reach is not marked. The preview says what it lacks.
  const isDue = (/** @type {Field} */ field) => draft.wasSent || field.path in draft.edits || textIn(field) !== '';
  const errorsAt = (/** @type {Field} */ field) =>
    faults.filter((fault) => fault.field === field && isDue(field)).map(({ text }) => text);
  const controls = h(
    'div.fields',
    {},
    fields.map((field) => labelled(field, textIn(field), errorsAt(field))),
  );
  if (!folded) return title ? h('fieldset', {}, h('legend', {}, title), controls) : controls;
  if (fields.some((field) => errorsAt(field).length > 0)) draft.unfolded = true;
  const open = draft.unfolded ?? fields.some(({ path }) => path in draft.edits);
  // The draft alone says whether it is open, so that the browser cannot close it over an error.
  const onclick = (/** @type {Event} */ event) => {
    event.preventDefault();
    draft.unfolded = !open;
    redraw();
  };
  return h('details', { open }, h('summary', { onclick }, title), controls);
}
