import { act, actionButton } from './actions.js';
import { list, path } from './api.js';
import { h, withField } from './dom.js';
import { previewed } from './preview-dialog.js';
import { isOperator } from './store.js';
import { Table } from './table.js';
import { link, panel, timeAgo } from './widgets.js';

/** @param {Orphan} orphan */
function actions({ id }) {
  const onsubmit = withField('pool', (pool) =>
    act({
      method: 'POST',
      url: path`v1/orphans/${id}/adopt`,
      body: { pool },
      report: (worker) => `${id} now belongs to ${worker.pool}.`,
    }),
  );
  const kill = {
    ...previewed('DELETE', path`v1/orphans/${id}`, { title: `Kill orphan ${id}?`, verb: 'Kill orphan', danger: true }),
    report: () => `Killing ${id}.`,
  };
  return h(
    'form.row',
    { onsubmit },
    h('input', {
      name: 'pool',
      list: 'pool-ids',
      required: true,
      autocomplete: 'off',
      placeholder: 'Pool',
      'aria-label': `Pool for ${id}`,
      size: 14,
    }),
    h('button', {}, 'Adopt'),
    actionButton('Kill', kill, { class: 'danger' }),
  );
}

/** @type {Table<Orphan>} */
const table = new Table({
  noun: 'orphans',
  key: (orphan) => orphan.id,
  text: (orphan) => `${orphan.id} ${orphan.hostname}`,
  columns: [
    { label: 'Task', kind: 'lead', cell: (orphan) => h('b', {}, orphan.id), sortBy: (orphan) => orphan.id },
    {
      label: 'Agent',
      cell: ({ agent_id: id, hostname }) => link('agents', id, hostname || id),
      sortBy: (orphan) => orphan.hostname,
    },
    { label: 'Seen', kind: 'muted', cell: (orphan) => timeAgo(orphan.seen_at) },
    { label: '', kind: 'actions', cell: (orphan) => isOperator() && actions(orphan) },
  ],
});

/** @typedef {Listing<Orphan> & {pools: Pool[]}} Orphans With the pools that could adopt them. */

/** @param {GatewayStatus} status @param {(orphan: Orphan) => boolean} [isWanted] @returns {Promise<Orphans>} */
export async function readOrphans(status, isWanted = () => true) {
  const all = status.orphans > 0 ? await list('orphans') : { items: [], complete: true };
  const items = all.items.filter(isWanted);
  return { items, complete: all.complete, pools: items.length > 0 ? (await list('pools')).items : [] };
}

/** @param {Orphans} orphans */
export const orphanPanel = (orphans) =>
  orphans.items.length > 0 &&
  panel(
    'Orphans',
    table.controls(orphans.items),
    h(
      'p.muted',
      {},
      'These tasks run under this framework, but the database does not know them, as after a restored backup. They run on until someone adopts or kills them.',
    ),
    h(
      'datalist',
      { id: 'pool-ids' },
      orphans.pools.map(({ id }) => h('option', { key: id, value: id })),
    ),
    table.render(orphans),
  );
