// How a pool is shown, in the list and on its own page.
import { path } from './api.js';
import { h } from './dom.js';
import { countsOf, duration, number, plural, resources, secondsSince } from './format.js';
import { poolActions } from './pool-actions.js';
import { roomCallout } from './room.js';
import { Table } from './table.js';
import { bar, callout, link, message, reasonList, tag } from './widgets.js';

/** @param {Pool} pool */
function kindOf({ id, command, application }) {
  if (id === application) return 'JobManager';
  return command ? 'Command' : 'TaskManager';
}

/** @param {Pool} pool */
export const summaryOf = (pool) =>
  [kindOf(pool), resources(pool.status.scalars), pool.status.owner].filter(Boolean).join(' · ');

/** @param {Pool} pool */
export function progressOf({ count, status }) {
  const { running, ready, launching, unreachable, pending, stopping, done, finished } = status;
  const isOver = count > 0 && done >= count;
  const unready = running - ready;
  const others = { 'running but not ready': unready, launching, waiting: pending, unreachable, stopping, ended: done };
  const parts = { ready, unready, done, launching, unreachable, pending };
  return h(
    'div.meter',
    {},
    isOver
      ? h('div', {}, h('b', {}, number(done)), ` of ${number(count)} ${finished ? 'finished' : 'ended'}`)
      : h('div', {}, h('b', {}, number(ready)), ` of ${number(count)} ready`),
    bar(Math.max(count, running + done + launching + unreachable + pending), parts),
    h('small.muted', {}, countsOf(isOver ? { stopping } : others)),
  );
}

/** What it means that the pool is a gang, if it is one. @param {Pool} pool */
export const gangOf = ({ placement }) =>
  placement.gang &&
  (placement.restart_together
    ? 'Its workers start together or not at all. When one of them fails or is stopped, all stop.'
    : 'Its missing workers start together or not at all.');

/** @param {Pool} pool */
export function flagsOf(pool) {
  const { status, preemptible, placement } = pool;
  const gang = gangOf(pool);
  const pause = status.backoff_until ? -secondsSince(status.backoff_until) : 0;
  return [
    gang && tag(placement.restart_together ? 'gang, restarts together' : 'gang', 'plain', gang),
    preemptible && tag('preemptible', 'plain', 'May borrow idle GPUs, and be stopped to give them back'),
    status.rollout_halted && tag('rollout halted', 'bad'),
    status.outdated > 0 && tag(`${number(status.outdated)} outdated`, 'busy', 'Launched from an earlier spec'),
    status.moving > 0 &&
      tag(`${number(status.moving)} moving`, 'warn', 'Being replaced ahead of maintenance or by a rollout'),
    pause > 0 && tag(`backing off ${duration(Math.ceil(pause))}`, 'bad'),
  ];
}

/** Failures in a row are only those that came early, so the last one shows without them too. @param {Pool} pool */
function lastFailure({ count, status }) {
  const { failures, timed_out: timedOut, last_failure: text, last_failed_worker: worker } = status;
  let headline = 'Last failure';
  if (timedOut > 0) headline = `${plural(timedOut, 'worker')} timed out`;
  else if (failures > 0) headline = `${plural(failures, 'failure')} in a row`;
  const tone = !status.finished && (failures > 0 || status.ready < count) ? 'bad' : 'plain';
  return callout(tone, headline, message(text), worker && link('workers', worker));
}

/** Why workers wait or are not ready, and how the last one failed. @param {Pool} pool */
export function troubleOf(pool) {
  const { reasons, waiting_since: since, last_failure: failure, running, ready, not_ready: whyNot } = pool.status;
  return [
    roomCallout(pool, !pool.application && pool.status.outdated > 0 && path`v1/pools/${pool.id}`),
    reasons.length > 0 &&
      callout('warn', since ? `Waiting for ${duration(secondsSince(since))}` : 'Waiting', reasonList(reasons)),
    running > ready && callout('warn', `${number(running - ready)} not ready`, message(whyNot)),
    // That reason quotes the failure.
    failure && reasons[0]?.reason !== 'backoff' && lastFailure(pool),
  ];
}

/** @type {Table<Pool>} */
export const poolTable = new Table({
  noun: 'pools',
  key: (pool) => pool.id,
  text: (pool) => `${pool.id} ${summaryOf(pool)}`,
  fields: ({ status }) => ({ owner: status.owner }),
  filters: {
    Waiting: ({ status }) => status.pending > 0 || status.waits_for_room !== '',
    'Not ready': ({ status }) => status.running > status.ready,
    Failing: ({ status }) => status.failures + status.timed_out > 0,
  },
  columns: [
    {
      label: 'Pool',
      kind: 'lead',
      cell: (pool) => [
        h('div.row.tight', {}, link('pools', pool.id), flagsOf(pool)),
        h('small.muted', {}, summaryOf(pool)),
        troubleOf(pool),
      ],
      sortBy: (pool) => pool.id,
    },
    {
      label: 'Progress',
      kind: 'progress',
      cell: progressOf,
      sortBy: ({ count, status }) => count - status.ready,
      largestFirst: true,
    },
    { label: '', kind: 'actions', cell: (pool) => h('div.row', {}, poolActions(pool)) },
  ],
});
