// The controls with which a restart or a rollback is told what state to start from.
import { h } from './dom.js';
import { date } from './format.js';

const TYPED = 'typed';

/** @typedef {import('./preview-dialog.js').Values} Values */

/**
 * @param {Application} application
 * @param {[from: string, label: string][]} usual The choices that come first. An empty `from` is left out.
 * @param {string} [preset] The `from` that is chosen at first.
 * @returns {{controls: (values: Values) => Content, bodyOf: (values: Values) => {from?: string} | undefined}}
 */
export function startChoice({ jar, status }, usual, preset = '') {
  const options = [
    ...usual,
    ...[...status.savepoints]
      .reverse()
      .map(({ path = '', number, cause, time }) => [path, `Savepoint ${number} (${cause}, ${date(time)})`]),
    [TYPED, 'Another checkpoint or savepoint…'],
    ['empty', 'Empty state'],
  ];
  const select = h(
    'select',
    { id: 'start-from', name: 'from' },
    options.map(([value, label]) => h('option', { value, selected: value === preset }, label)),
  );
  const pathField = (/** @type {string | undefined} */ value) =>
    h(
      'label.field',
      {},
      'Its path',
      h('input', { name: 'path', value, autocomplete: 'off', autocapitalize: 'off', spellcheck: 'false' }),
    );
  return {
    controls: ({ from, path }) =>
      jar && [
        h('div.field', {}, h('label', { for: 'start-from' }, 'Start from'), select),
        from === TYPED && pathField(path),
      ],
    bodyOf({ from = preset, path = '' }) {
      if (from !== TYPED) return from ? { from } : {};
      return path.trim() ? { from: path.trim() } : undefined;
    },
  };
}
