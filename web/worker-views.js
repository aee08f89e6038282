import { find, list, path } from './api.js';
import { h } from './dom.js';
import { eventPanel, readEvents } from './events.js';
import { plural, resources, windowTimes } from './format.js';
import { Output } from './logs.js';
import { orphanPanel, readOrphans } from './orphans.js';
import { actsFor, state } from './store.js';
import { emptyState, facts, link, message, notFound, pageHead, panel, requestLink, timeAgo } from './widgets.js';
import { agentOf, stateOf, workerActions, workerPanel } from './workers.js';

/** @typedef {import('./orphans.js').Orphans} Orphans */

/** @type {View<{workers: Listing<PoolWorker>, orphans: Orphans}>} */
export const workersView = {
  tab: 'workers',

  async load(_, status) {
    const [workers, orphans] = await Promise.all([list('workers'), readOrphans(status)]);
    return { workers, orphans };
  },

  render({ workers, orphans }) {
    return [
      pageHead('Workers', `${plural(state.status?.workers.running ?? 0, 'worker')} running`, requestLink()),
      orphanPanel(orphans),
      workers.items.length === 0
        ? emptyState('No workers yet', 'Each pool’s workers appear here, and stay for a while after they end.')
        : workerPanel(workers, '', 'All workers'),
    ];
  },
};

/** @param {PoolWorker} worker */
function details(worker) {
  const { cpus, mem, gpus, ports } = worker;
  return panel(
    'Details',
    '',
    facts({
      Message: message(worker.message),
      Reason: worker.reason,
      Pool: worker.pool && link('pools', worker.pool),
      Rank: worker.rank?.toString(),
      Owner: worker.owner,
      Application: worker.application && link('applications', worker.application),
      Agent: agentOf(worker),
      Maintenance: worker.maintenance && windowTimes(worker.maintenance),
      'Waits for': worker.wants && resources(worker.wants),
      Reserved: resources({ cpus, mem, gpus }),
      Ports:
        Object.keys(ports).length > 0 &&
        Object.entries(ports).map(([name, port]) => h('div', {}, `${port} `, h('span.muted', {}, name))),
      Requested: timeAgo(worker.created_at),
      Launched: worker.launched_at && timeAgo(worker.launched_at),
      Changed: timeAgo(worker.changed_at),
    }),
  );
}

/** @type {View<{worker?: PoolWorker, orphans?: Orphans, output?: Output, events: GatewayEvent[]}>} */
export const workerView = {
  tab: 'workers',

  async load(id, status, before) {
    const [worker, events] = await Promise.all([find(path`v1/workers/${id}`), readEvents({ worker: id })]);
    if (!worker) return { orphans: await readOrphans(status, (orphan) => orphan.id === id), events };
    const hasOutput = worker.launched_at && actsFor(worker.owner, status.caller);
    const output = hasOutput ? (before?.output ?? new Output(id)) : undefined;
    // Not awaited, so that the rest of the page holds when an agent does not answer.
    output?.follow();
    return { worker, output, events };
  },

  render({ worker, orphans, output, events }, id) {
    if (orphans?.items.length) return [pageHead(id, 'Orphan'), orphanPanel(orphans), eventPanel(events)];
    if (!worker) return notFound(`worker ${id}`, 'A worker is forgotten some time after it ends.', 'workers');
    return [
      pageHead(id, ['Worker', stateOf(worker)], workerActions(worker)),
      h('div.halves', {}, details(worker), eventPanel(events)),
      output?.render(),
      !actsFor(worker.owner) &&
        h('p.muted', {}, 'A worker’s output may hold secrets, so it needs a write token or that of its team.'),
    ];
  },
};
