import { h, withText } from './dom.js';
import { number } from './format.js';
import { keep, recall } from './kept.js';
import { isFound } from './search.js';
import { redraw, state } from './store.js';
import { button } from './widgets.js';

const ROWS_PER_PAGE = 50;
const collator = new Intl.Collator('en', { numeric: true });

/**
 * @template Item
 * @typedef {object} Column
 * @property {string} label
 * @property {string} [kind] The cells' class.
 * @property {(item: Item) => Content} cell
 * @property {(item: Item) => string | number} [sortBy]
 * @property {boolean} [largestFirst]
 */

/** @typedef {{query: string, filter: string, sortedBy: string, descending: boolean, page: number}} Choices */

/**
 * A table that keeps its search, filter, order and page for each address. Only one page of rows is in the document.
 * @template Item
 */
export class Table {
  /** @type {Map<string, Choices>} */
  #choicesByKey = new Map();

  /**
   * @param {object} options
   * @param {string} options.noun What the rows are, in the plural.
   * @param {Column<Item>[]} options.columns
   * @param {(item: Item) => string} options.key
   * @param {(item: Item) => string} options.text What a search looks through.
   * @param {(item: Item) => Record<string, string | undefined>} [options.fields] For a search like `rack:r1,r2`.
   * @param {import('./search.js').Admits} [options.admits] The default is a value that is listed.
   * @param {Record<string, (item: Item) => unknown>} [options.filters]
   * @param {string} [options.sortedBy] A column's label; the default is the first.
   */
  constructor(options) {
    this.options = options;
  }

  get #key() {
    return `${this.options.noun}@${state.page?.address}`;
  }

  get #choices() {
    const key = this.#key;
    const { columns, sortedBy = columns[0].label } = this.options;
    if (!this.#choicesByKey.has(key))
      this.#choicesByKey.set(key, { query: '', filter: '', sortedBy, descending: false, page: 0, ...recall(key) });
    return /** @type {Choices} */ (this.#choicesByKey.get(key));
  }

  /** Whether `item` passes the search and the filter. @param {Item} item */
  matches(item) {
    const { query, filter } = this.#choices;
    const test = this.options.filters?.[filter];
    if (test && !test(item)) return false;
    const { text, fields, admits } = this.options;
    return !query || isFound(query, text(item), fields?.(item) ?? {}, admits);
  }

  /** @param {Item[]} items */
  controls(items) {
    const label = `Search ${this.options.noun}`;
    const chips = Object.entries(this.options.filters ?? {}).map(([name, test]) => {
      const count = items.filter(test).length;
      const chosen = this.#choices.filter === name;
      const toggle = () => this.#choose({ filter: chosen ? '' : name });
      return (
        (count > 0 || chosen) &&
        button(`${name} ${number(count)}`, toggle, { class: 'chip', 'aria-pressed': String(chosen) })
      );
    });
    const oninput = withText((query) => this.#choose({ query }));
    const value = this.#choices.query;
    const search = h('input', { type: 'search', placeholder: label, 'aria-label': label, value, oninput });
    return h('div.row.controls', {}, chips, search);
  }

  /** @param {Listing<Item>} listing */
  render({ items, complete }) {
    const { noun, columns, key } = this.options;
    const rows = this.#sort(items.filter((item) => this.matches(item)));
    const page = Math.max(0, Math.min(this.#choices.page, Math.ceil(rows.length / ROWS_PER_PAGE) - 1));
    const first = page * ROWS_PER_PAGE;
    const pager = rows.length > ROWS_PER_PAGE && this.#pager(page, rows.length);
    const row = (/** @type {Item} */ item) =>
      h(
        'tr',
        { key: key(item) },
        columns.map(({ label, kind, cell }) => h('td', { class: kind, 'data-label': label }, cell(item))),
      );
    return [
      pager,
      rows.length === 0
        ? h('p.muted.none', {}, `No ${noun} match.`)
        : h(
            'table',
            { class: noun, 'aria-label': noun },
            h(
              'thead',
              {},
              h(
                'tr',
                {},
                columns.map((column) => this.#heading(column)),
              ),
            ),
            h('tbody', {}, rows.slice(first, first + ROWS_PER_PAGE).map(row)),
          ),
      pager,
      !complete &&
        h('p.muted.none', {}, `Only the first ${number(items.length)} ${noun} are read; the API lists them all.`),
    ];
  }

  /** @param {Partial<Choices>} change */
  #choose(change) {
    keep(this.#key, Object.assign(this.#choices, { page: 0 }, change));
    redraw();
  }

  /** @param {Item[]} items */
  #sort(items) {
    const { sortedBy, descending } = this.#choices;
    const sortBy = this.options.columns.find(({ label }) => label === sortedBy)?.sortBy;
    const sign = descending ? -1 : 1;
    return items
      .map((item) => ({ item, by: sortBy?.(item) ?? 0 }))
      .sort((a, b) => sign * (typeof a.by === 'string' ? collator.compare(a.by, String(b.by)) : a.by - Number(b.by)))
      .map(({ item }) => item);
  }

  /** @param {Column<Item>} column */
  #heading(column) {
    const { sortedBy, descending } = this.#choices;
    const isSorted = column.label === sortedBy;
    const sort = () =>
      this.#choose({ sortedBy: column.label, descending: isSorted ? !descending : Boolean(column.largestFirst) });
    const order = isSorted && (descending ? 'descending' : 'ascending');
    return h(
      'th',
      { class: column.kind, scope: 'col', 'aria-sort': order },
      column.sortBy ? button(column.label, sort) : column.label,
    );
  }

  /** Turns the page, and goes on from the same button above the table. @param {number} page @param {string} label */
  #turnTo(page, label) {
    this.#choose({ page });
    const twin = /** @type {HTMLElement} */ (document.querySelector(`[name="${label} ${this.options.noun}"]`));
    twin.focus({ preventScroll: true });
    twin.scrollIntoView({ block: 'nearest' });
  }

  /** @param {number} page @param {number} count */
  #pager(page, count) {
    const first = page * ROWS_PER_PAGE;
    const last = Math.min(first + ROWS_PER_PAGE, count);
    // A disabled button would drop the keyboard's focus.
    const turn = (/** @type {string} */ label, /** @type {number} */ step, /** @type {boolean} */ atEnd) =>
      button(label, () => atEnd || this.#turnTo(page + step, label), {
        name: `${label} ${this.options.noun}`,
        'aria-disabled': String(atEnd),
      });
    return h(
      'div.row.pager',
      {},
      h('span.muted', {}, `${number(first + 1)}–${number(last)} of ${number(count)}`),
      turn('Previous', -1, first === 0),
      turn('Next', 1, last === count),
    );
  }
}
