import { path } from './api.js';
import { h } from './dom.js';
import { ago, number, plural, windowLabel, windowTimes, withoutEscapes } from './format.js';
import { canWrite } from './store.js';

/** @typedef {'good' | 'busy' | 'warn' | 'bad' | 'plain'} Tone */

/** @param {string} text @param {Tone} tone @param {string} [title] */
export const tag = (text, tone = 'plain', title) => h('span.tag', { class: tone, title }, text);

/** @param {MaintenanceWindow | undefined} window */
export const windowTag = (window) => window && tag(windowLabel(window), 'warn', windowTimes(window));

/** @param {string} time */
export const timeAgo = (time) => h('time', { datetime: time, title: new Date(time).toLocaleString() }, ago(time));

/** @param {'agents' | 'pools' | 'workers' | 'applications'} kind @param {string} id */
export const link = (kind, id, text = id) => h('a.name', { href: path`#/${kind}/${id}` }, text);

/** @param {string} label @param {() => unknown} onclick @param {Record<string, unknown>} [props] */
export const button = (label, onclick, props = {}) => h('button', { type: 'button', onclick, ...props }, label);

/** @param {string} label @param {Record<string, unknown>} props Those of the box, and a list item's `key`. */
export const checkbox = (label, { key, ...props }) =>
  h('label.field.checkbox', { key }, label, h('input', { type: 'checkbox', ...props }));

/** The address comes from outside the gateway, so it must be one of the web. @param {string} label */
export const outsideLink = (label, url = '') =>
  /^https?:\/\//.test(url) && h('a.button', { href: url, target: '_blank', rel: 'noreferrer' }, label);

/** @param {Tone} tone @param {Content} headline @param {Content[]} body */
export const callout = (tone, headline, ...body) => h('div.callout', { class: tone }, h('b', {}, headline), body);

/** Text from the gateway, which may quote a worker. @param {string | undefined} text */
export const message = (text) => text && h('p.message', {}, withoutEscapes(text));

/** @param {object} spec */
export const asJson = (spec) =>
  h('details', {}, h('summary', {}, 'As JSON'), h('pre.code', { tabindex: 0 }, JSON.stringify(spec, null, 2)));

/** @param {string} title @param {Content} aside Shown beside the title. @param {Content[]} body */
export const panel = (title, aside, ...body) =>
  h('section.panel', { 'aria-label': title }, h('header', {}, h('h2', {}, title), aside), body);

/** @param {string} title @param {Content} subtitle @param {Content[]} actions */
export const pageHead = (title, subtitle, ...actions) =>
  h('div.page-head', {}, h('div', {}, h('h1', {}, title), h('p.muted.row', {}, subtitle)), h('div.row', {}, actions));

/** @param {string} title @param {Content} hint @param {Content} [action] */
export const emptyState = (title, hint, action) =>
  h('div.empty', {}, h('h2', {}, title), h('p.muted', {}, hint), action);

/** @param {string} what @param {string} hint @param {string} tab The list to go back to. */
export const notFound = (what, hint, tab) =>
  emptyState(`There is no ${what}`, hint, h('a.button', { href: `#/${tab}` }, `Back to ${tab}`));

export const requestLink = () => canWrite() && h('a.button.primary', { href: '#/request' }, 'Request TaskManagers');

/** Leaves out the facts that are empty. @param {Record<string, Content>} values */
export const facts = (values) =>
  h(
    'dl.facts',
    {},
    Object.entries(values).map(([name, value]) => value && [h('dt', {}, name), h('dd', {}, value)]),
  );

/**
 * A bar of coloured parts. The text beside it must say the same, since screen readers skip it.
 * @param {number} whole
 * @param {Record<string, number>} parts Amounts by the class that colours them.
 */
export const bar = (whole, parts) =>
  h(
    'div.bar',
    { 'aria-hidden': 'true' },
    Object.entries(parts).map(
      ([kind, part]) =>
        part > 0 && h('i', { class: kind, style: { width: `${(100 * part) / Math.max(whole, part)}%` } }),
    ),
  );

/** @param {Record<string, string>} labels By the class that colours them. */
export const legend = (labels) =>
  h(
    'ul.legend',
    {},
    Object.entries(labels).map(([kind, label]) => h('li', {}, h('i.swatch', { class: kind }), label)),
  );

/** @param {Reason[]} reasons */
export const reasonList = (reasons) =>
  h(
    'ul.reasons',
    {},
    reasons.map(({ agents, message }) =>
      h('li', {}, message, agents > 0 && [' ', h('span.muted.whole', {}, `· ${plural(agents, 'agent')}`)]),
    ),
  );

/**
 * The first few of `items`, and how many are left.
 * @template Item
 * @param {Item[]} items @param {number} most @param {(item: Item) => Content} render
 */
export const firstOf = (items, most, render) => [
  items.slice(0, most).map(render),
  items.length > most && h('li.muted', {}, `and ${number(items.length - most)} more`),
];

/**
 * A list of the first few of `items`, and the others behind a fold.
 * @template Item
 * @param {string} selector @param {Item[]} items @param {number} most @param {(item: Item) => Content} render
 */
export const foldedAfter = (selector, items, most, render) => [
  items.length > 0 && h(selector, {}, items.slice(0, most).map(render)),
  items.length > most &&
    h(
      'details',
      {},
      h('summary', {}, `${number(items.length - most)} more`),
      h(selector, {}, items.slice(most).map(render)),
    ),
];
