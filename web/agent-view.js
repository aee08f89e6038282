import { clearAvoidanceButton, cordonButton, drainButton } from './agent-actions.js';
import { attributesOf, flagsOf, meter, offerOf, portsOf, totalOf } from './agents.js';
import { find, list, path } from './api.js';
import { h } from './dom.js';
import { drainPanel } from './drain.js';
import { date, resources, windowTimes } from './format.js';
import { state } from './store.js';
import { emptyState, facts, link, notFound, pageHead, panel } from './widgets.js';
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

/** @type {View<{agent: Agent, workers: Listing<PoolWorker>, drain?: Drain} | null>} */
export const agentView = {
  tab: 'offers',

  async load(id, { master }) {
    const agent = await find(path`v1/agents/${id}`).catch((error) => {
      // Without a master, the gateway cannot tell whether an agent that it has not seen exists.
      if (error.status !== 503 || master.connected) throw error;
    });
    if (!agent) return null;
    const [workers, drain] = await Promise.all([
      list('workers', { state: 'active,stopping', agent_id: agent.agent_id }),
      agent.drained_since && find(path`v1/agents/${id}/drain`),
    ]);
    return { agent, workers, drain };
  },

  render(data, id) {
    if (!data) return unknownAgent(id);
    const { agent, workers, drain } = data;
    const { hostname } = agent;
    const isDrained = Boolean(agent.drained_since);
    return [
      pageHead(
        hostname,
        ['Agent', flagsOf(agent)],
        clearAvoidanceButton(agent),
        !isDrained && cordonButton(hostname, agent.cordoned),
        drainButton(hostname, isDrained),
      ),
      drain?.draining && drainPanel(drain),
      h('div.halves', {}, freeResources(agent), details(agent)),
      workerPanel(workers, 'No worker of this gateway runs here.'),
    ];
  },
};
