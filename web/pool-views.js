import { find, list, path } from './api.js';
import { h } from './dom.js';
import { eventPanel, readEvents } from './events.js';
import { number, plural } from './format.js';
import { lastOutputPanel } from './logs.js';
import { clearBackoffButton, poolActions } from './pool-actions.js';
import { flagsOf, gangOf, poolTable, progressOf, summaryOf, troubleOf } from './pools.js';
import { asJson, bar, callout, emptyState, facts, notFound, pageHead, panel, requestLink, timeAgo } from './widgets.js';
import { workerPanel } from './workers.js';

/** @type {View<{pools: Listing<Pool>, events: GatewayEvent[]}>} */
export const poolsView = {
  tab: 'pools',

  async load() {
    const [pools, events] = await Promise.all([list('pools'), readEvents()]);
    return { pools, events };
  },

  render({ pools, events }) {
    const { items } = pools;
    const hint = 'A pool is a worker spec and a count. The gateway finds room for its workers and keeps them running.';
    return [
      pageHead('Pools', plural(items.length, 'pool'), items.length > 0 && requestLink()),
      h(
        'div.with-aside',
        {},
        items.length === 0
          ? emptyState('No pools yet', hint, requestLink())
          : panel('All pools', poolTable.controls(items), poolTable.render(pools)),
        eventPanel(events),
      ),
    ];
  },
};

/** @param {Pool} pool */
function specPanel({ status, ...spec }) {
  return panel(
    'Spec',
    '',
    facts({ Created: [timeAgo(status.created_at), status.owner && ` by ${status.owner}`], Revision: status.revision }),
    asJson(spec),
  );
}

/** @param {Pool} pool @param {Listing<PoolWorker>} workers */
function rolloutPanel({ count, managed_by: manager, status }, { items, complete }) {
  const { revision, outdated, rollout_halted: halted } = status;
  if (manager !== 'gateway' || (revision === 1 && !halted)) return undefined;
  const ready = items.filter((worker) => worker.ready && worker.revision === revision).length;
  return panel(
    'Rollout',
    h('span.muted', {}, `Revision ${revision}`),
    h(
      'div.meter',
      {},
      h('div', {}, !complete && 'At least ', h('b', {}, number(ready)), ` of ${number(count)} ready with the new spec`),
      bar(Math.max(count, ready + outdated), { ready, outdated }),
      h('small.muted', {}, outdated > 0 ? `${number(outdated)} still on an earlier one` : 'None is on an earlier one.'),
    ),
    halted &&
      callout('bad', 'Halted', h('p', {}, 'A new worker failed, so the old ones run on. Edit the pool, or resume.')),
  );
}

/** @type {View<{pool?: Pool, workers: Listing<PoolWorker>, events: GatewayEvent[]}>} */
export const poolView = {
  tab: 'pools',

  async load(id) {
    const [pool, workers, events] = await Promise.all([
      find(path`v1/pools/${id}`),
      list('workers', { pool: id }),
      readEvents({ pool: id }),
    ]);
    return { pool, workers, events };
  },

  render({ pool, workers, events }, id) {
    if (!pool) return notFound(`pool ${id}`, 'It may have been stopped, or its lease may have run out.', 'pools');
    const gang = gangOf(pool);
    return [
      pageHead(id, [summaryOf(pool), flagsOf(pool)], clearBackoffButton(pool), poolActions(pool)),
      h(
        'div.with-aside',
        {},
        h(
          'div.stack',
          {},
          panel('Progress', '', progressOf(pool), gang && h('p.muted', {}, `It is a gang. ${gang}`), troubleOf(pool)),
          rolloutPanel(pool, workers),
          lastOutputPanel(pool.status),
          workerPanel(workers, 'The pool has no workers. Scale it up to get some.'),
          specPanel(pool),
        ),
        eventPanel(events),
      ),
    ];
  },
};
