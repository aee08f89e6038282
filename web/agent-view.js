import { clearAvoidanceButton, cordonButton, drainButton } from './agent-actions.js';
import { attributesOf, flagsOf, meter, offerOf, portsOf, totalOf } from './agents.js';
import { find, list, path } from './api.js';
import { h } from './dom.js';
import { drainPanel } from './drain.js';
import { date, resources, windowTimes } from './format.js';
import { orphanPanel, readOrphans } from './orphans.js';
import { state } from './store.js';
import { emptyState, facts, link, notFound, pageHead, panel, tag } from './widgets.js';
import { workerPanel } from './workers.js';

const LABELS = new Map(Object.entries({ cpus: 'CPUs', mem: 'Memory', gpus: 'GPUs', disk: 'Disk' }));
const MOST_PORT_RANGES = 100;

/** @param {Agent} agent */
function freeResources(agent) {
  const names = [...new Set([...LABELS.keys(), ...Object.keys(totalOf(agent))])].filter(
    (name) => totalOf(agent)[name] > 0,
  );
  return panel(
    'Free',
    '',
    facts(Object.fromEntries(names.map((name) => [LABELS.get(name) ?? name, meter(agent, name)]))),
  );
}

/** @param {Agent} agent */
function details(agent) {
  const lines = (/** @type {Content[]} */ items) => items.length > 0 && items.map((item) => h('div', {}, item));
  const offered = agent.held ? agent.scalars : agent.last_offer?.scalars;
  return panel(
    'Details',
    '',
    facts({
      'Agent id': h('code', {}, agent.agent_id),
      'Last offer': [offerOf(agent), offered && h('small.muted', {}, resources(offered))],
      Maintenance: agent.maintenance && windowTimes(agent.maintenance),
      'Avoided by': lines(agent.avoided.map(({ pool, until }) => [link('pools', pool), ` until ${date(until)}`])),
      Attributes: (agent.region || Object.keys(agent.attributes).length > 0) && attributesOf(agent),
      'Free ports': portsOf(agent, MOST_PORT_RANGES),
      'Other resources': lines(
        agent.other_resources.map(({ name, role, value }) => `${name}${role && `(${role})`}: ${value}`),
      ),
    }),
  );
}

/** @param {string} id */
const unknownAgent = (id) =>
  state.status?.master.connected
    ? notFound(`agent ${id}`, 'No agent has this id or host name now. One that comes back gets a new id.', 'offers')
    : emptyState(`Nothing is known of ${id} yet`, 'It appears here once the gateway has read the cluster.');

/** @param {string} name An id or a host name. @param {GatewayStatus} status @returns {Promise<Agent | undefined>} */
const findAgent = (name, { master }) =>
  find(path`v1/agents/${name}`).catch((error) => {
    // Without a master, the gateway cannot tell whether an agent that it has not seen exists.
    if (error.status !== 503 || master.connected) throw error;
  });

/** @param {string} hostname @param {{cordoned: boolean, draining: boolean}} host */
const closingButtons = (hostname, { cordoned, draining }) => [
  !draining && cordonButton(hostname, cordoned),
  drainButton(hostname, draining),
];

/** A host without an agent can still be closed, and have workers that are not yet given up. @param {Drain} host */
const absentHost = (host) => [
  pageHead(
    host.hostname,
    ['Host', host.cordoned && tag(host.draining ? 'drain' : 'cordoned', 'bad')],
    closingButtons(host.hostname, host),
  ),
  host.draining && drainPanel(host),
  emptyState('No agent is known on this host now', 'One that comes back appears here.'),
];

/**
 * @typedef {object} Loaded
 * @property {string} [hostname] It outlasts the agent's id.
 * @property {Drain} [drain]
 * @property {{agent: Agent, workers: Listing<PoolWorker>, orphans: import('./orphans.js').Orphans}} [found]
 */

/** @type {View<Loaded>} */
export const agentView = {
  tab: 'offers',

  async load(id, status, before) {
    let agent = await findAgent(id, status);
    const hostname = agent?.hostname ?? before?.hostname;
    if (hostname && hostname !== id && !agent?.confirmed) {
      const successor = await findAgent(hostname, status);
      if (successor && (!agent || successor.confirmed)) agent = successor;
      // So that a reload finds it too.
      if (agent && agent.agent_id !== id && state.page?.id === id) location.replace(path`#/agents/${agent.agent_id}`);
    }
    const readDrain = () => find(path`v1/agents/${hostname ?? id}/drain`);
    if (!agent) return { hostname, drain: await readDrain() };
    const agentId = agent.agent_id;
    const [workers, orphans, drain] = await Promise.all([
      list('workers', { state: 'active,stopping', agent_id: agentId }),
      readOrphans(status, (orphan) => orphan.agent_id === agentId),
      agent.drained_since && readDrain(),
    ]);
    return { hostname, drain, found: { agent, workers, orphans } };
  },

  render({ hostname, drain, found }, id) {
    if (!found) return drain ? absentHost(drain) : unknownAgent(hostname ?? id);
    const { agent, workers, orphans } = found;
    return [
      pageHead(
        agent.hostname,
        ['Agent', flagsOf(agent)],
        clearAvoidanceButton(agent),
        closingButtons(agent.hostname, { cordoned: agent.cordoned, draining: Boolean(agent.drained_since) }),
      ),
      drain?.draining && drainPanel(drain),
      h('div.halves', {}, freeResources(agent), details(agent)),
      orphanPanel(orphans),
      (workers.items.length > 0 || orphans.items.length === 0) &&
        workerPanel(workers, 'No worker of this gateway runs here.'),
    ];
  },
};
