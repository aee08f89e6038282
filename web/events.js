import { request } from './api.js';
import { h } from './dom.js';
import { state } from './store.js';
import { link, panel, timeAgo } from './widgets.js';

const MOST_KEPT = 500;
const MOST_SHOWN = 14;

/** @type {GatewayEvent[]} Oldest first. */
let known = [];

/** The latest events. Only new ones are fetched. */
export async function readEvents() {
  // After an absence the gateway may have another database, with other numbers.
  const earlier = state.failure ? [] : known;
  const last = earlier.at(-1);
  const news = last && (await request('GET', `v1/events?limit=${MOST_KEPT}&after=${last.id}`));
  known =
    news && !news.next
      ? [...earlier, ...news.events].slice(-MOST_KEPT)
      : (await request('GET', `v1/events?limit=${MOST_KEPT}`)).events;
  return known;
}

/** @param {string} type */
function toneOf(type) {
  if (/failed|lost|halted|avoided/.test(type)) return 'bad';
  if (/unreachable|moving|found|\.cordoned/.test(type)) return 'warn';
  return /running|subscribed|finished/.test(type) ? 'good' : 'plain';
}

/** @param {GatewayEvent} event */
const eventItem = ({ id, time, type, pool, worker, message, actor }) =>
  h(
    'li',
    { key: id, class: toneOf(type) },
    h(
      'div.event-head',
      {},
      h('span', {}, type.replace(/[._]/g, ' '), actor && h('span.muted', {}, ` by ${actor}`)),
      h('small.muted', {}, timeAgo(time)),
    ),
    h(
      'small',
      {},
      worker ? link('workers', worker) : pool && link('pools', pool),
      ' ',
      h('span.muted.message', {}, message),
    ),
  );

/** @param {GatewayEvent[]} events */
export const eventPanel = (events) =>
  panel(
    'Recent events',
    '',
    events.length === 0
      ? h('p.muted', {}, known.length < MOST_KEPT ? 'None yet.' : `None among the gateway’s latest ${MOST_KEPT}.`)
      : h('ol.events', {}, events.slice(-MOST_SHOWN).reverse().map(eventItem)),
  );
