// The kinds of field that forms share, and how their text changes a spec.
import { keepSettings, keepText, keepWords, looksSecret, NOT_KEPT } from './form-secrets.js';
import { changesOf, readSettings, showSettings, showWords, withChanges } from './settings-text.js';

/**
 * @typedef {object} Field
 * @property {string} path Its place in the spec, which also begins the gateway's errors about it.
 * @property {string} label
 * @property {string} [hint]
 * @property {string} [placeholder] A value that would be accepted.
 * @property {'lines' | 'checkbox' | 'select'} [control] The default is one line of text.
 * @property {(status: GatewayStatus) => string[]} [choices]
 * @property {(text: string) => unknown} [read] Throws what is wrong with the text.
 * @property {(value: any) => string} [show] The reverse of `read`.
 * @property {(text: string, stored: any, earlier?: Kept) => Kept} [toKeep] What of the text may outlast a reload.
 * @property {(text: string, before: any, now: any) => string} [merge] The same edits, made to a newer stored value.
 * @property {boolean} [wide]
 */

/** @typedef {{title?: string, folded?: boolean, fields: Field[]}} Section */

/** @typedef {import('./form-secrets.js').Kept} Kept */

/** @param {RegExp} pattern @param {string} cure @returns {Partial<Field>} */
const numeric = (pattern, cure) => ({
  read(text) {
    if (!pattern.test(text.trim())) throw new Error(cure);
    return Number(text);
  },
});

/** @param {string} text @param {string} example */
function readJson(text, example) {
  try {
    return JSON.parse(text);
  } catch {
    throw new Error(`this is not JSON; write it like ${example}`);
  }
}

/**
 * @param {boolean} nested @param {'=' | ': '} sign @param {(text: string) => boolean} isSecret
 * @returns {Partial<Field>}
 */
const settings = (nested, sign, isSecret) => ({
  control: 'lines',
  wide: true,
  read: (text) => readSettings(text, { nested }),
  show: (map) => showSettings(map, sign),
  toKeep: (text, stored, earlier) => keepSettings({ nested, sign, isSecret }, text, stored ?? {}, earlier),
  merge(text, before = {}, now = {}) {
    if (changesOf(before, now).length === 0) return text;
    return showSettings(withChanges(now, changesOf(before, readSettings(text, { nested }))), sign);
  },
});

export const WHOLE = numeric(/^-?\d+$/, 'write a whole number, like 2');
export const DECIMAL = numeric(/^-?(\d+\.?\d*|\.\d+)$/, 'write a number, like 2 or 0.5');
export const FLINK_KEYS = {
  ...settings(true, ': ', looksSecret),
  label: 'Flink configuration',
  placeholder: 'taskmanager.memory.managed.fraction: 0.2',
  hint: 'One key a line, or nested as in Flink’s config.yaml.',
};
export const VARIABLES = { ...settings(false, '=', () => true), placeholder: 'NAME=value' };

/** @type {Partial<Field>} */
export const LOCATION = { wide: true, toKeep: keepText };

/** @type {Partial<Field>} */
export const SWITCH = { control: 'checkbox', wide: true, read: Boolean, show: (value) => (value ? 'on' : '') };

/** @param {string} text @returns {string[]} */
const readWords = (text) =>
  /^\s*\[/.test(text) ? readJson(text, '["--topic", "clicks"]') : text.trim().split(/\s*\n\s*/);

/** @type {Partial<Field>} */
export const WORDS = {
  control: 'lines',
  wide: true,
  hint: 'One argument a line, or a JSON list. No shell reads them.',
  read: readWords,
  show: showWords,
  toKeep(text, stored) {
    if (!looksSecret(text)) return { text };
    try {
      return keepWords(readWords(text), stored ?? []);
    } catch {
      return { text: NOT_KEPT };
    }
  },
};

/** Spark's text, or Marathon's lists. @type {Omit<Field, 'path'>} */
export const CONSTRAINTS = {
  label: 'Constraints',
  placeholder: 'gpu_model:T4,A10',
  hint: 'Agents’ attributes, separated by “;”, or lists like [["@hostname", "UNIQUE"]].',
  wide: true,
  read: (text) => (/^\s*\[/.test(text) ? readJson(text, '[["rack", "IS", "r1"]]') : text.trim()),
  show: (value) => (typeof value === 'string' ? value : value.length > 0 ? JSON.stringify(value) : ''),
};

/** @type {Field} */
export const PREEMPTIBLE = { ...SWITCH, path: 'preemptible', label: 'Borrow idle GPUs, and give them back on demand' };

/** @param {string} path @param {Spec} spec @returns {any} */
export const valueAt = (path, spec) => path.split('.').reduce((outer, name) => outer?.[name], spec);

/** The field's text for what a spec holds. @param {Field} field @param {Spec} spec */
export function textOf({ path, show = String }, spec) {
  const value = valueAt(path, spec);
  return value === undefined ? '' : show(value);
}

/** @param {Spec} spec @param {string[]} names @param {unknown} value Undefined removes it. @returns {Spec} */
const withValue = (spec, [name, ...inner], value) => ({
  ...spec,
  [name]: inner.length > 0 ? withValue(spec[name] ?? {}, inner, value) : value,
});

/**
 * Applies what was typed to `base`. Everything else stays as it is, whether or not a field shows it.
 * @param {Field[]} fields @param {Spec} base @param {Record<string, string>} edits Text by path.
 * @returns {{spec: Spec, faults: string[]}} The faults are in the gateway's form.
 */
export function applyEdits(fields, base, edits) {
  let spec = base;
  const faults = [];
  for (const field of fields) {
    const { path, read = (/** @type {string} */ typed) => typed.trim() } = field;
    const text = edits[path];
    if (text === undefined || text === textOf(field, base)) continue;
    try {
      if (text.includes(NOT_KEPT))
        throw new Error(`what may be secret was not kept; type it again in place of ${NOT_KEPT}`);
      spec = withValue(spec, path.split('.'), text.trim() ? read(text) : undefined);
    } catch (error) {
      faults.push(`${path}: ${/** @type {Error} */ (error).message}`);
    }
  }
  return { spec, faults };
}

/**
 * Finds the field that an error names, and drops the name from the text.
 * @param {Field[]} fields @param {string} error
 * @returns {Fault}
 */
export function locate(fields, error) {
  const message = error.replace(/^(jobmanager|taskmanager): (?=[\w.]+:)/, '$1.');
  const field = fields.find(({ path }) => message.startsWith(path) && /^[:.[]/.test(message.slice(path.length)));
  return { field, text: field ? message.slice(field.path.length).replace(/^(\[\d+\])*[:.]? ?/, '') : error };
}

/** @typedef {{field?: Field, text: string}} Fault */
