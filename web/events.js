import { request } from './api.js';
import { h } from './dom.js';
import { withoutEscapes } from './format.js';
import { link, panel, timeAgo } from './widgets.js';

const MOST_SHOWN = 14;

/** The latest events, oldest first. @param {Record<string, string>} [filter] @returns {Promise<GatewayEvent[]>} */
export async function readEvents(filter) {
  return (await request('GET', `v1/events?${new URLSearchParams({ ...filter, limit: String(MOST_SHOWN) })}`)).events;
}

/** @param {string} type */
function toneOf(type) {
  if (/failed|lost|halted|avoided|rolled_back|degraded/.test(type)) return 'bad';
  if (/unreachable|moving|found|\.cordoned|job_restarted|jar_changed|new_operators/.test(type)) return 'warn';
  return /running|subscribed|finished|recovered/.test(type) ? 'good' : 'plain';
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
      worker ? link('workers', worker) : pool && link(type.startsWith('application.') ? 'applications' : 'pools', pool),
      ' ',
      h('span.muted.message', {}, withoutEscapes(message)),
    ),
  );

/** @param {GatewayEvent[]} events */
export const eventPanel = (events) =>
  panel(
    'Recent events',
    '',
    events.length === 0 ? h('p.muted', {}, 'None yet.') : h('ol.events', {}, [...events].reverse().map(eventItem)),
  );
