import { find, list, path } from './api.js';
import { applicationActions } from './application-actions.js';
import { h } from './dom.js';
import { eventPanel, readEvents } from './events.js';
import { countsOf, plural, sentence } from './format.js';
import { lastOutputPanel } from './logs.js';
import { canWrite } from './store.js';
import { Table } from './table.js';
import {
  asJson,
  callout,
  emptyState,
  facts,
  firstOf,
  link,
  message,
  notFound,
  outsideLink,
  pageHead,
  panel,
  tag,
  timeAgo,
} from './widgets.js';
import { workerPanel } from './workers.js';

const MOST_SAVEPOINTS_SHOWN = 10;
/** @type {Record<string, import('./widgets.js').Tone>} In the order of the table. */
const TONES = {
  failed: 'bad',
  starting: 'warn',
  upgrading: 'busy',
  running: 'good',
  suspended: 'plain',
  finished: 'plain',
};

/** @param {Application} application */
const phaseOf = ({ status }) => [
  tag(status.phase, TONES[status.phase]),
  status.rolled_back && tag('rolled back', 'bad'),
  status.preempted && tag('pre-empted', 'warn'),
];

/** @param {Application} application */
const summaryOf = ({ jar, status }) =>
  [jar?.replace(/\?.*/, '').split('/').pop() ?? 'Session cluster', status.owner].filter(Boolean).join(' · ');

/** @param {Application} application */
const taskManagersOf = ({ status: { taskmanagers } }) => {
  const { ready, running, pending, ...others } = taskmanagers;
  return countsOf({ ready, 'not ready': running - ready, waiting: pending, ...others }) || 'None';
};

/** @param {Application} application */
const flinkLink = ({ status }) => outsideLink('Open Flink', status.rest_url);

const newLink = () => canWrite() && h('a.button.primary', { href: '#/new-application' }, 'New application');

/** @type {Table<Application>} */
const table = new Table({
  noun: 'applications',
  key: ({ id }) => id,
  text: (application) => `${application.id} ${application.status.phase} ${summaryOf(application)}`,
  pairs: ({ status }) => [`owner:${status.owner}`],
  filters: Object.fromEntries(
    Object.keys(TONES).map((phase) => [sentence(phase), ({ status }) => status.phase === phase]),
  ),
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
      cell: (application) => h('div.row.tight', {}, phaseOf(application)),
      sortBy: ({ status }) => Object.keys(TONES).indexOf(status.phase),
    },
    { label: 'TaskManagers', cell: taskManagersOf },
    { label: '', kind: 'actions', cell: (application) => h('div.row', {}, flinkLink(application)) },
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

/** @param {Application} application */
function statusPanel(application) {
  const { status, ...spec } = application;
  return panel(
    'Status',
    '',
    status.message &&
      callout(
        status.rolled_back ? 'bad' : TONES[status.phase],
        status.rolled_back ? 'Rolled back' : sentence(status.phase),
        message(status.message),
      ),
    facts({
      Version: `${status.version}${status.stable ? ', stable' : ''}`,
      Job: status.job_id && h('code', {}, status.job_id),
      'Began from': status.restored_from === 'empty' ? 'Empty state' : status.restored_from,
      JobManager: status.jobmanager && link('workers', status.jobmanager),
      TaskManagers: link('pools', status.taskmanager_pool, taskManagersOf(application)),
      Parallelism: spec.parallelism,
      'State folder': spec.state_dir,
      Created: timeAgo(status.created_at),
    }),
    asJson(spec),
  );
}

/** @param {Application} application */
function savepointPanel({ status: { savepoints, savepoint_in_progress: current, savepoint_error: error } }) {
  const newestFirst = [...savepoints, ...(current ? [current] : [])].reverse();
  const item = (/** @type {Savepoint} */ { number, cause, time, path: location }) =>
    h(
      'li',
      { key: number },
      h('div.row.tight', {}, h('b', {}, `Savepoint ${number}`), tag(cause), h('span.muted', {}, timeAgo(time))),
      location ? h('code', {}, location) : tag('being taken', 'busy'),
    );
  return panel(
    'Savepoints',
    '',
    error && callout('bad', 'The last one failed', message(error)),
    newestFirst.length === 0
      ? h('p.muted', {}, 'None yet.')
      : h('ul.entries', {}, firstOf(newestFirst, MOST_SAVEPOINTS_SHOWN, item)),
  );
}

/** @type {View<{application: Application, workers: Listing<PoolWorker>, events: GatewayEvent[]} | null>} */
export const applicationView = {
  tab: 'applications',

  async load(id) {
    const application = await find(path`v1/applications/${id}`);
    if (!application) return null;
    const [events, ...pools] = await Promise.all([
      readEvents({ application: id }),
      list('workers', { pool: id }),
      list('workers', { pool: application.status.taskmanager_pool }),
    ]);
    const workers = { items: pools.flatMap(({ items }) => items), complete: pools.every(({ complete }) => complete) };
    return { application, workers, events };
  },

  render(data, id) {
    if (!data) return notFound(`application ${id}`, 'It may have been deleted.', 'applications');
    const { application, workers, events } = data;
    return [
      pageHead(
        id,
        [summaryOf(application), phaseOf(application)],
        flinkLink(application),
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
          application.jar && application.state_dir && savepointPanel(application),
          workerPanel(workers, 'It has no workers.'),
        ),
        eventPanel(events),
      ),
    ];
  },
};
