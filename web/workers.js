// How workers are shown, wherever they are listed.
import { actionButton } from './actions.js';
import { path } from './api.js';
import { h } from './dom.js';
import { withoutEscapes } from './format.js';
import { previewed } from './preview-dialog.js';
import { actsFor } from './store.js';
import { Table } from './table.js';
import { link, outsideLink, panel, tag, timeAgo, windowTag } from './widgets.js';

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

export const isPreempted = (/** @type {PoolWorker} */ { reason }) => reason === 'preempted';

/** @param {PoolWorker} worker */
export const stateOf = (worker) => [
  tag(worker.state, TONES[worker.state]),
  worker.state === 'running' && (worker.ready ? tag('ready', 'good') : tag('not ready', 'warn', worker.message)),
  isPreempted(worker) && tag('pre-empted', 'warn'),
  worker.moving && isActive(worker) && tag('moving', 'warn', 'Runs until its replacement is ready'),
  windowTag(worker.maintenance),
];

/** @param {PoolWorker} worker */
export const agentOf = ({ agent_id: id, hostname }) => id && link('agents', id, hostname || id);

/** For a request that came too late. @param {PoolWorker} worker */
const tooLate = ({ id, state, message }) =>
  `${id} ${state === 'stopping' ? 'was already stopping' : `had already ended as ${state}`}, so nothing was changed.` +
  (message && `\n${withoutEscapes(message)}`);

/** @param {PoolWorker} worker @returns {import('./actions.js').Action} */
const stop = ({ id }) => ({
  ...previewed('DELETE', path`v1/workers/${id}`, { title: `Stop worker ${id}?`, verb: 'Stop worker', danger: true }),
  report: (reply) => (reply.changed ? `${id} is ${reply.state}.` : tooLate(reply)),
});

/** @param {PoolWorker} worker @returns {import('./actions.js').Action} */
const restart = ({ id }) => ({
  ...previewed('POST', path`v1/workers/${id}/restart`, {
    title: `Restart worker ${id}?`,
    verb: 'Restart worker',
    danger: true,
  }),
  report: (reply) =>
    reply.changed ? `Restarting ${id}${reply.replacement ? ` as ${reply.replacement}` : ''}.` : tooLate(reply),
});

/** @param {PoolWorker} worker */
export function workerActions(worker) {
  const { id, state } = worker;
  const mayChange = isActive(worker) && actsFor(worker.owner);
  return [
    outsideLink('Sandbox', worker.sandbox_url),
    mayChange &&
      state !== 'pending' &&
      actionButton('Restart', restart(worker), { 'aria-label': `Restart worker ${id}` }),
    // An application would only ask for another.
    mayChange &&
      !worker.application &&
      actionButton('Stop', stop(worker), { class: 'danger', 'aria-label': `Stop worker ${id}` }),
  ];
}

/** @type {Table<PoolWorker>} */
const table = new Table({
  noun: 'workers',
  sortedBy: 'State',
  key: (worker) => worker.id,
  text: ({ id, state, message }) => [id, state, message].join(' '),
  fields: ({ pool, hostname, owner, reason }) => ({
    '@pool': pool,
    '@agent': hostname,
    '@hostname': hostname,
    '@owner': owner,
    '@reason': reason,
  }),
  filters: {
    Active: isActive,
    'Not ready': ({ state, ready }) => state === 'running' && !ready,
    Failed: ({ state }) => state === 'failed' || state === 'lost',
    'Pre-empted': isPreempted,
    Maintenance: (worker) => worker.maintenance,
  },
  columns: [
    {
      label: 'Worker',
      kind: 'lead',
      cell: ({ id, rank, message }) => [
        link('workers', id),
        rank !== undefined && h('small.muted', {}, `rank ${rank}`),
        message && h('small.muted.message', {}, withoutEscapes(message)),
      ],
      sortBy: (worker) => worker.id,
    },
    {
      label: 'State',
      cell: (worker) => h('div.row.tight', {}, stateOf(worker)),
      // The newest first within a state.
      sortBy: (worker) => STATES.indexOf(worker.state) * LONGER_THAN_ANY_TIME - Date.parse(worker.changed_at),
    },
    {
      label: 'Pool',
      kind: 'pool',
      cell: ({ pool, owner }) => [pool && link('pools', pool), owner && h('small.muted', {}, `of ${owner}`)],
      sortBy: (worker) => worker.pool,
    },
    { label: 'Agent', kind: 'host', cell: agentOf, sortBy: (worker) => worker.hostname },
    {
      label: 'Changed',
      kind: 'since muted',
      cell: (worker) => timeAgo(worker.changed_at),
      sortBy: (worker) => Date.parse(worker.changed_at),
      largestFirst: true,
    },
    { label: '', kind: 'actions', cell: (worker) => h('div.row', {}, workerActions(worker)) },
  ],
});

/** @param {Listing<PoolWorker>} workers @param {string} whenEmpty */
export function workerPanel(workers, whenEmpty, title = 'Workers') {
  if (workers.items.length === 0) return panel(title, '', h('p.muted', {}, whenEmpty));
  return panel(title, table.controls(workers.items), table.render(workers));
}
