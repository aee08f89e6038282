import { find, list, path } from './api.js';
import { applicationActions } from './application-actions.js';
import {
  checkpointsOf,
  isDegraded,
  marksOf,
  stateOf,
  statusPanel,
  taskManagersOf,
  TONES,
} from './application-status.js';
import { h } from './dom.js';
import { eventPanel, readEvents } from './events.js';
import { plural, sentence } from './format.js';
import { lastOutputPanel } from './logs.js';
import { flinkButton } from './open-flink.js';
import { savepointPanel } from './savepoints.js';
import { canWrite } from './store.js';
import { Table } from './table.js';
import { versionPanel } from './versions.js';
import { emptyState, link, message, notFound, pageHead, panel } from './widgets.js';
import { workerPanel } from './workers.js';

/** @param {Application} application */
const summaryOf = ({ jar, status }) =>
  [jar?.replace(/\?.*/, '').split('/').pop() ?? 'Session cluster', status.owner].filter(Boolean).join(' · ');

/** @param {string} name */
const isIn = (name) => (/** @type {Application} */ { status }) => stateOf(status) === name;

const newLink = () => canWrite() && h('a.button.primary', { href: '#/new-application' }, 'New application');

/** @type {Table<Application>} */
const table = new Table({
  noun: 'applications',
  key: ({ id }) => id,
  text: (application) => `${application.id} ${stateOf(application.status)} ${summaryOf(application)}`,
  fields: ({ status: { owner, health } }) => ({ owner, health }),
  filters: {
    Degraded: isDegraded,
    ...Object.fromEntries(Object.keys(TONES).map((name) => [sentence(name), isIn(name)])),
  },
  columns: [
    {
      label: 'Application',
      kind: 'lead',
      cell: (application) => [
        link('applications', application.id),
        h('small.muted', {}, summaryOf(application), message(application.status.message)),
      ],
      sortBy: ({ id }) => id,
    },
    {
      label: 'Phase',
      cell: (application) => h('div.row.tight', {}, marksOf(application)),
      sortBy: ({ status }) => Object.keys(TONES).indexOf(stateOf(status)),
    },
    { label: 'Last checkpoint', cell: checkpointsOf },
    { label: 'TaskManagers', cell: taskManagersOf },
    { label: '', kind: 'actions', cell: (application) => h('div.row', {}, flinkButton(application)) },
  ],
});

/** @type {View<Listing<Application>>} */
export const applicationsView = {
  tab: 'applications',

  load: () => list('applications'),

  render(applications) {
    const { items } = applications;
    const hint = 'An application is a Flink job that the gateway keeps running, and upgrades by savepoint.';
    return [
      pageHead('Applications', plural(items.length, 'application'), items.length > 0 && newLink()),
      items.length === 0
        ? emptyState('No applications yet', hint, newLink())
        : panel('All applications', table.controls(items), table.render(applications)),
    ];
  },
};

/**
 * @typedef {object} ApplicationPage
 * @property {Application} application
 * @property {ApplicationVersion[]} versions
 * @property {Listing<PoolWorker>} workers
 * @property {GatewayEvent[]} events
 */

/** @type {View<ApplicationPage | null>} */
export const applicationView = {
  tab: 'applications',

  async load(id) {
    const application = await find(path`v1/applications/${id}`);
    if (!application) return null;
    const [history, events, ...pools] = await Promise.all([
      find(path`v1/applications/${id}/versions`),
      readEvents({ application: id }),
      list('workers', { pool: id }),
      list('workers', { pool: application.status.taskmanager_pool }),
    ]);
    if (!history) return null;
    const workers = { items: pools.flatMap(({ items }) => items), complete: pools.every(({ complete }) => complete) };
    return { application, versions: history.versions, workers, events };
  },

  render(data, id) {
    if (!data) return notFound(`application ${id}`, 'It may have been deleted.', 'applications');
    const { application, versions, workers, events } = data;
    return [
      pageHead(
        id,
        [summaryOf(application), marksOf(application)],
        flinkButton(application),
        applicationActions(application),
      ),
      h(
        'div.with-aside',
        {},
        h(
          'div.stack',
          {},
          statusPanel(application),
          lastOutputPanel(application.status),
          versionPanel(application, versions),
          application.jar && application.state_dir && savepointPanel(application),
          workerPanel(workers, 'It has no workers.'),
        ),
        eventPanel(events),
      ),
    ];
  },
};
