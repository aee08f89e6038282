// How workers are shown, wherever they are listed.
import { path } from './api.js';
import { h } from './dom.js';
import { act, actsFor, state as shown } from './store.js';
import { Table } from './table.js';
import { button, confirmed, link, panel, tag, timeAgo, windowTag } from './widgets.js';

/** @type {Record<string, import('./widgets.js').Tone>} In the order of the table. */
const TONES = {
  unreachable: 'bad',
  launching: 'busy',
  stopping: 'busy',
  running: 'good',
  pending: 'warn',
  failed: 'bad',
  lost: 'bad',
  finished: 'plain',
  stopped: 'plain',
};
const STATES = Object.keys(TONES);
const LONGER_THAN_ANY_TIME = 1e14;

const isActive = (/** @type {PoolWorker} */ { state }) =>
  ['pending', 'launching', 'running', 'unreachable'].includes(state);

/** @param {PoolWorker} worker */
export const stateOf = (worker) => [
  tag(worker.state, TONES[worker.state]),
  worker.state === 'running' && !worker.ready && tag('not ready', 'warn', worker.message),
  worker.moving && tag('moving', 'warn', 'Runs until its replacement is ready'),
  windowTag(worker.maintenance),
];

/** @param {PoolWorker} worker */
export const agentOf = ({ agent_id: id, hostname }) => id && link('agents', id, hostname || id);

/** The address comes from the master, so it must be one of the web. @param {PoolWorker} worker */
export const sandboxLink = ({ sandbox_url: url = '' }) =>
  /^https?:\/\//.test(url) && h('a.button', { href: url, target: '_blank', rel: 'noreferrer' }, 'Sandbox');

/** @param {PoolWorker} worker */
async function stop({ id }) {
  if (await confirmed(`Stop worker ${id}?`, 'It is not replaced: its pool’s count goes down by one.', 'Stop worker')) {
    await act(`Stopping ${id}.`, 'DELETE', path`v1/workers/${id}`);
  }
}

/** @param {PoolWorker} worker */
export const stopButton = (worker) =>
  isActive(worker) &&
  actsFor(worker.owner) &&
  button('Stop', () => stop(worker), { class: 'danger', 'aria-label': `Stop worker ${worker.id}` });

/** @param {string} name @param {string} text */
export const logPanel = (name, text) =>
  panel(
    name,
    '',
    text ? h('div.log', { tabindex: 0 }, h('pre', {}, text)) : h('p.muted', {}, 'Nothing has been written.'),
  );

/** @returns {Table<PoolWorker>} */
const newTable = () =>
  new Table({
    noun: 'workers',
    sortedBy: 'State',
    key: (worker) => worker.id,
    text: (worker) => [worker.id, worker.pool, worker.state, worker.hostname, worker.message].join(' '),
    filters: {
      Active: isActive,
      Failed: ({ state }) => state === 'failed' || state === 'lost',
      Maintenance: (worker) => worker.maintenance,
    },
    columns: [
      {
        label: 'Worker',
        kind: 'lead',
        cell: ({ id, message }) => [link('workers', id), message && h('small.muted.message', {}, message)],
        sortBy: (worker) => worker.id,
      },
      {
        label: 'State',
        cell: (worker) => h('div.row.tight', {}, stateOf(worker)),
        // The newest first within a state.
        sortBy: (worker) => STATES.indexOf(worker.state) * LONGER_THAN_ANY_TIME - Date.parse(worker.changed_at),
      },
      { label: 'Pool', cell: ({ pool }) => pool && link('pools', pool), sortBy: (worker) => worker.pool },
      { label: 'Agent', cell: agentOf, sortBy: (worker) => worker.hostname },
      {
        label: 'Changed',
        kind: 'since muted',
        cell: (worker) => timeAgo(worker.changed_at),
        sortBy: (worker) => Date.parse(worker.changed_at),
        largestFirst: true,
      },
      { label: '', kind: 'actions', cell: (worker) => h('div.row', {}, sandboxLink(worker), stopButton(worker)) },
    ],
  });

/** @type {WeakMap<object, Table<PoolWorker>>} Each page has its own, so that a search does not follow the user. */
const tables = new WeakMap();

/** @param {Listing<PoolWorker>} workers @param {string} whenEmpty */
export function workerPanel(workers, whenEmpty, title = 'Workers') {
  if (workers.items.length === 0) return panel(title, '', h('p.muted', {}, whenEmpty));
  const page = shown.page ?? {};
  const table = tables.get(page) ?? newTable();
  tables.set(page, table);
  return panel(title, table.controls(workers.items), table.render(workers));
}
