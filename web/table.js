import { h, withText } from './dom.js';
import { number } from './format.js';
import { redraw } from './store.js';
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

/**
 * A table that remembers its search, filter, order and page. Only one page of rows is in the document.
 * @template Item
 */
export class Table {
  #query = '';
  #filter = '';
  #descending = false;
  #page = 0;
  #sorted;

  /**
   * @param {object} options
   * @param {string} options.noun What the rows are, in the plural.
   * @param {Column<Item>[]} options.columns
   * @param {(item: Item) => string} options.key
   * @param {(item: Item) => string} options.text What a search looks through.
   * @param {Record<string, (item: Item) => unknown>} [options.filters]
   * @param {string} [options.sortedBy] A column's label; the default is the first.
   */
  constructor(options) {
    this.options = options;
    this.#sorted = options.columns.find((column) => column.label === options.sortedBy) ?? options.columns[0];
  }

  /** Whether `item` passes the search and the filter. @param {Item} item */
  matches(item) {
    if (this.#filter && !this.options.filters?.[this.#filter](item)) return false;
    if (!this.#query) return true;
    const text = this.options.text(item).toLowerCase();
    return this.#query
      .toLowerCase()
      .split(/\s+/)
      .every((word) => text.includes(word));
  }

  /** @param {Item[]} items */
  controls(items) {
    const label = `Search ${this.options.noun}`;
    const chips = Object.entries(this.options.filters ?? {}).map(([name, test]) => {
      const count = items.filter(test).length;
      const chosen = this.#filter === name;
      const toggle = () => this.#change(() => (this.#filter = chosen ? '' : name));
      return (
        (count > 0 || chosen) &&
        button(`${name} ${number(count)}`, toggle, { class: 'chip', 'aria-pressed': String(chosen) })
      );
    });
    const oninput = withText((text) => this.#change(() => (this.#query = text)));
    const search = h('input', { type: 'search', placeholder: label, 'aria-label': label, value: this.#query, oninput });
    return h('div.row.controls', {}, chips, search);
  }

  /** @param {Listing<Item>} listing */
  render({ items, complete }) {
    const { noun, columns, key } = this.options;
    const rows = this.#sort(items.filter((item) => this.matches(item)));
    this.#page = Math.max(0, Math.min(this.#page, Math.ceil(rows.length / ROWS_PER_PAGE) - 1));
    const first = this.#page * ROWS_PER_PAGE;
    const row = (/** @type {Item} */ item) =>
      h(
        'tr',
        { key: key(item) },
        columns.map(({ label, kind, cell }) => h('td', { class: kind, 'data-label': label }, cell(item))),
      );
    return [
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
      rows.length > ROWS_PER_PAGE && this.#pager(first, rows.length),
      !complete &&
        h('p.muted.none', {}, `Only the first ${number(items.length)} ${noun} are read; the API lists them all.`),
    ];
  }

  /** @param {() => unknown} change */
  #change(change) {
    this.#page = 0;
    change();
    redraw();
  }

  /** @param {Item[]} items */
  #sort(items) {
    const sign = this.#descending ? -1 : 1;
    return items
      .map((item) => ({ item, by: this.#sorted.sortBy?.(item) ?? 0 }))
      .sort((a, b) => sign * (typeof a.by === 'string' ? collator.compare(a.by, String(b.by)) : a.by - Number(b.by)))
      .map(({ item }) => item);
  }

  /** @param {Column<Item>} column */
  #heading(column) {
    const isSorted = column === this.#sorted;
    const sort = () =>
      this.#change(() => {
        this.#descending = isSorted ? !this.#descending : Boolean(column.largestFirst);
        this.#sorted = column;
      });
    const order = isSorted && (this.#descending ? 'descending' : 'ascending');
    return h(
      'th',
      { class: column.kind, scope: 'col', 'aria-sort': order },
      column.sortBy ? button(column.label, sort) : column.label,
    );
  }

  /** @param {number} first @param {number} count */
  #pager(first, count) {
    const last = Math.min(first + ROWS_PER_PAGE, count);
    const page = this.#page;
    // A disabled button would drop the keyboard's focus.
    const turn = (/** @type {string} */ label, /** @type {number} */ step, /** @type {boolean} */ atEnd) =>
      button(label, () => this.#change(() => (this.#page = page + step)), { 'aria-disabled': String(atEnd) });
    return h(
      'div.row.pager',
      {},
      h('span.muted', {}, `${number(first + 1)}–${number(last)} of ${number(count)}`),
      turn('Previous', -1, first === 0),
      turn('Next', 1, last === count),
    );
  }
}
