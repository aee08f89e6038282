import { find, list, path } from './api.js';
import { h } from './dom.js';
import { eventPanel, readEvents } from './events.js';
import { plural, resources, windowTimes } from './format.js';
import { Output } from './logs.js';
import { orphanPanel } from './orphans.js';
import { actsFor, state } from './store.js';
import { emptyState, facts, link, message, notFound, pageHead, panel, requestLink, timeAgo } from './widgets.js';
import { agentOf, stateOf, workerActions, workerPanel } from './workers.js';

/** @type {View<{workers: Listing<PoolWorker>, orphans: Listing<Orphan>, pools: Pool[]}>} */
export const workersView = {
  tab: 'workers',

  async load() {
    const [workers, orphans] = await Promise.all([list('workers'), list('orphans')]);
    return { workers, orphans, pools: orphans.items.length > 0 ? (await list('pools')).items : [] };
  },

  render({ workers, orphans, pools }) {
    return [
      pageHead('Workers', `${plural(state.status?.workers.running ?? 0, 'worker')} running`, requestLink()),
      orphanPanel(orphans, pools),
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
      Application: worker.application && link('applications', worker.application),
      Agent: agentOf(worker),
      Maintenance: worker.maintenance && windowTimes(worker.maintenance),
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

/** @type {View<{worker?: PoolWorker, output?: Output, events: GatewayEvent[]}>} */
export const workerView = {
  tab: 'workers',

  async load(id, { caller }, before) {
    const [worker, events] = await Promise.all([find(path`v1/workers/${id}`), readEvents({ worker: id })]);
    const hasOutput = worker?.launched_at && actsFor(worker.owner, caller);
    const output = hasOutput ? (before?.output ?? new Output(id)) : undefined;
    // Not awaited, so that the rest of the page holds when an agent does not answer.
    output?.follow();
    return { worker, output, events };
  },

  render({ worker, output, events }, id) {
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
