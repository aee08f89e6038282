// What waits and why, and what keeps agents from use.
import { clearAvoidanceButton, cordonButton, drainButton } from './agent-actions.js';
import { find, path } from './api.js';
import { h } from './dom.js';
import { drainSummary } from './drain.js';
import { date, duration, number, plural, secondsSince, windowTimes } from './format.js';
import { state } from './store.js';
import { foldedAfter, link, panel, tag, windowTag } from './widgets.js';

const MOST_OF_A_KIND = 4;
/** Each takes a request at every refresh. */
const MOST_DRAINS_READ = 24;
/** @type {Record<string, string>} */
const WITHDRAWALS = {
  deactivated: 'Mesos does not offer it: it is deactivated, or cut off from the master',
  drained: 'Mesos drains it, and offers it again after REACTIVATE_AGENT',
};

/** @param {Offers} offers @returns {Promise<Drain[]>} */
export async function readDrains({ drains }) {
  const read = (/** @type {string} */ hostname) => find(path`v1/agents/${hostname}/drain`);
  return (await Promise.all(drains.slice(0, MOST_DRAINS_READ).map(read))).filter((drain) => drain?.draining);
}

/** @param {string} key @param {Content} head @param {Content} text @param {Content} [action] */
const item = (key, head, text, action) =>
  h('li', { key }, h('div', {}, h('div.row.tight', {}, head), h('small.muted', {}, text)), action);

/** @param {Agent} agent @param {Content} mark @param {Content} text @param {Content} [action] */
const agentItem = ({ agent_id: id, hostname }, mark, text, action) =>
  item(id, [link('agents', id, hostname), mark], text, action);

/** @param {Pool} pool */
function waitItem({ id, status: { pending, waiting_since: since, reasons } }) {
  const label = `${number(pending)} waiting${since ? ` for ${duration(secondsSince(since))}` : ''}`;
  return item(id, [link('pools', id), tag(label, 'warn')], reasons[0]?.message);
}

/** An application's wait shows in the pool of its JobManagers, which has its id. @param {Pool} pool */
const roomItem = ({ id, application, status }) =>
  item(
    id,
    [link(application === id ? 'applications' : 'pools', id), tag('waits for room', 'warn')],
    `runs on as it is, since ${status.waits_for_room}`,
  );

/** The drains that need the operator come first. @param {Offers} offers @param {Drain[]} reports */
function drainItems({ drains }, reports) {
  const summaries = drains.map((hostname) => ({
    hostname,
    ...drainSummary(reports.find((report) => report.hostname === hostname)),
  }));
  return summaries
    .sort((a, b) => b.urgency - a.urgency)
    .map(({ hostname, mark, text }) =>
      item(hostname, [link('agents', hostname), mark], text, drainButton(hostname, true)),
    );
}

/** @param {Offers} offers */
function cordonItems({ agents, cordons, drains }) {
  const listed = new Set(agents.map(({ hostname }) => hostname));
  return cordons
    .filter((hostname) => !drains.includes(hostname))
    .map((hostname) =>
      item(
        hostname,
        [link('agents', hostname), tag('cordoned', 'bad')],
        listed.has(hostname) ? 'takes no new workers' : 'has no agent now, and stays closed when one comes',
        cordonButton(hostname, true),
      ),
    );
}

/** @param {Offers} offers @param {Pool[]} pools @param {Drain[]} drains */
export function attentionPanel(offers, pools, drains) {
  const { agents } = offers;
  const orphans = state.status?.orphans ?? 0;
  const orphanLink = h('a.name', { href: '#/workers' }, plural(orphans, 'orphan'));
  const kinds = [
    pools.filter(({ status }) => status.pending > 0).map(waitItem),
    pools.filter(({ status }) => status.waits_for_room).map(roomItem),
    orphans > 0 ? [item('orphans', orphanLink, 'Tasks that run and belong to no pool.')] : [],
    drainItems(offers, drains),
    agents.flatMap((agent) =>
      agent.withdrawn ? agentItem(agent, tag(agent.withdrawn, 'warn'), WITHDRAWALS[agent.withdrawn]) : [],
    ),
    agents
      .filter((agent) => agent.maintenance)
      .sort((a, b) => (a.maintenance?.start ?? '').localeCompare(b.maintenance?.start ?? ''))
      .map((agent) =>
        agentItem(agent, windowTag(agent.maintenance), agent.maintenance && windowTimes(agent.maintenance)),
      ),
    agents
      .filter((agent) => agent.avoided.length > 0)
      .map((agent) =>
        agentItem(
          agent,
          tag('avoided', 'bad'),
          agent.avoided.map(({ pool, until }) => `by ${pool} until ${date(until)}`).join('; '),
          clearAvoidanceButton(agent),
        ),
      ),
    cordonItems(offers),
  ];
  return panel(
    'Needs attention',
    '',
    kinds.every((items) => items.length === 0)
      ? h('p.muted', {}, 'Nothing waits, and every agent is open to work.')
      : kinds.map((items) => foldedAfter('ul.attention', items, MOST_OF_A_KIND, (one) => one)),
  );
}
