import {
  attributesOf,
  clearAvoidanceButton,
  cordonButton,
  flagsOf,
  meter,
  offerOf,
  portsOf,
  totalOf,
} from './agents.js';
import { list, readOffers } from './api.js';
import { h } from './dom.js';
import { date, resources, windowTimes } from './format.js';
import { facts, link, notFound, pageHead, panel } from './widgets.js';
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

/** @type {View<{agent?: Agent, workers: Listing<PoolWorker>}>} */
export const agentView = {
  tab: 'offers',

  async load(id) {
    const [{ agents }, workers] = await Promise.all([
      readOffers(),
      list('workers', { state: 'active,stopping', agent_id: id }),
    ]);
    return { agent: agents.find((agent) => agent.agent_id === id), workers };
  },

  render({ agent, workers }, id) {
    if (!agent) return notFound(`agent ${id}`, 'It has left the cluster, or has come back under a new id.', 'offers');
    return [
      pageHead(agent.hostname, ['Agent', flagsOf(agent)], clearAvoidanceButton(agent), cordonButton(agent)),
      h('div.halves', {}, freeResources(agent), details(agent)),
      workerPanel(workers, 'No worker of this gateway runs here.'),
    ];
  },
};
