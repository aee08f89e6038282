// How a pool is shown, in the list and on its own page.
import { path } from './api.js';
import { h, withField } from './dom.js';
import { duration, number, plural, resources, secondsSince } from './format.js';
import { act, actsFor } from './store.js';
import { Table } from './table.js';
import { bar, button, confirmed, link, reasonList, tag } from './widgets.js';

const MOST_WORKERS = 50_000;

/** @param {Pool} pool */
export const summaryOf = ({ command, status }) =>
  `${command ? 'Command' : 'TaskManager'} · ${resources(status.scalars)}`;

/** @param {Pool} pool */
export function progressOf({ count, status: { running, launching, unreachable, pending, stopping, done } }) {
  const others = Object.entries({ launching, waiting: pending, unreachable, stopping, ended: done }).filter(
    ([, value]) => value > 0,
  );
  return h(
    'div.meter',
    {},
    h('div', {}, h('b', {}, number(running)), ` of ${number(count)} running`),
    bar(Math.max(count, running + done + launching + unreachable + pending), {
      running,
      done,
      launching,
      unreachable,
      pending,
    }),
    h('small.muted', {}, others.map(([name, value]) => `${number(value)} ${name}`).join(', ')),
  );
}

/** @param {Pool} pool */
export function flagsOf({ status }) {
  const pause = status.backoff_until ? -secondsSince(status.backoff_until) : 0;
  return [
    status.rollout_halted && tag('rollout halted', 'bad'),
    status.outdated > 0 && tag(`${number(status.outdated)} outdated`, 'busy', 'Launched from an earlier spec'),
    status.moving > 0 &&
      tag(`${number(status.moving)} moving`, 'warn', 'Being replaced ahead of maintenance or by a rollout'),
    pause > 0 && tag(`backing off ${duration(Math.ceil(pause))}`, 'bad'),
  ];
}

/** Why workers wait or are not ready, and how the last one failed. @param {Pool} pool */
export function troubleOf({ status }) {
  const { reasons, waiting_since: since, failures, last_failure: failure, running, ready } = status;
  // That reason quotes the failure.
  const showsFailure = failure && failures > 0 && reasons[0]?.reason !== 'backoff';
  return [
    reasons.length > 0 &&
      h(
        'div.callout.warn',
        {},
        h('b', {}, since ? `Waiting for ${duration(secondsSince(since))}` : 'Waiting'),
        reasonList(reasons),
      ),
    running > ready &&
      h(
        'div.callout.warn',
        {},
        h('b', {}, `${number(running - ready)} running but not ready`),
        h('p.message', {}, status.not_ready),
      ),
    showsFailure &&
      h('div.callout.bad', {}, h('b', {}, `${plural(failures, 'failure')} in a row`), h('p.message', {}, failure)),
  ];
}

/** @param {Pool} pool @param {number} count @param {HTMLFormElement} form */
async function scale({ id, count: before }, count, form) {
  const consequence = `The count goes from ${number(before)} to ${number(count)}. Waiting workers go first, then running ones stop.`;
  if (count < before && !(await confirmed(`Scale ${id} down?`, consequence, 'Scale down'))) return;
  // After a reset the field follows the pool's count again.
  if (await act(`${id} now wants ${plural(count, 'worker')}.`, 'PATCH', path`v1/pools/${id}`, { count })) form.reset();
}

/** @param {Pool} pool */
async function stop({ id, status }) {
  const consequence = `The pool is removed, and all its workers stop (${number(status.running)} running).`;
  if (!(await confirmed(`Stop pool ${id}?`, consequence, 'Stop pool'))) return;
  if (await act(`Stopped ${id}.`, 'DELETE', path`v1/pools/${id}`)) location.hash = '#/pools';
}

/** @param {Pool} pool */
export const clearBackoffButton = ({ id, status }) =>
  (status.failures > 0 || status.rollout_halted) &&
  actsFor(status.owner) &&
  button('Clear back-off', () => act(`${id} tries again now.`, 'DELETE', path`v1/pools/${id}/backoff`));

/** @param {Pool} pool */
export const poolActions = (pool) =>
  actsFor(pool.status.owner) &&
  h(
    'form.row.scale',
    { onsubmit: withField('count', (text, form) => scale(pool, Number(text), form)) },
    h('input', {
      name: 'count',
      type: 'number',
      min: 0,
      max: MOST_WORKERS,
      required: true,
      value: pool.count,
      'aria-label': `Count of ${pool.id}`,
    }),
    h('button', {}, 'Scale'),
    button('Stop', () => stop(pool), { class: 'danger', 'aria-label': `Stop pool ${pool.id}` }),
  );

/** @type {Table<Pool>} */
export const poolTable = new Table({
  noun: 'pools',
  key: (pool) => pool.id,
  text: (pool) => `${pool.id} ${pool.status.owner} ${summaryOf(pool)}`,
  filters: { Waiting: ({ status }) => status.pending > 0, Failing: ({ status }) => status.failures > 0 },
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
      sortBy: ({ count, status }) => count - status.running,
      largestFirst: true,
    },
    { label: '', kind: 'actions', cell: poolActions },
  ],
});
