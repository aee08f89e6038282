// Every agent as one square, filled as far as it is in use.
import { path } from './api.js';
import { agentTable, flagWords, isClosed, totalOf } from './agents.js';
import { h } from './dom.js';
import { number, plural, resources } from './format.js';
import { legend, panel } from './widgets.js';

const MOST_WITH_NAMES = 32;
/** In square rem: about what the panels beside the map take. */
const MAP_AREA = 700;
const NO_GPUS = 'No GPUs';
const collator = new Intl.Collator('en', { numeric: true });

const hasGpus = (/** @type {Agent} */ agent) => totalOf(agent).gpus > 0;
const groupOf = (/** @type {Agent} */ agent) => (hasGpus(agent) ? agent.gpu_model || 'unknown' : NO_GPUS);

/** Of its GPUs, or of whichever of CPUs and memory is fuller. @param {Agent} agent */
function usedShare(agent) {
  const share = (/** @type {string} */ name) => 1 - (agent.free[name] / totalOf(agent)[name] || 0);
  return hasGpus(agent) ? share('gpus') : Math.max(share('cpus'), share('mem'));
}

/** @param {Agent} agent @param {boolean} named */
function square(agent, named) {
  const classes = [
    hasGpus(agent) ? 'gpus' : 'cpus',
    agent.stranded && 'is-stranded',
    agent.held && 'is-held',
    (isClosed(agent) || agent.avoided.length > 0) && 'is-closed',
    ((!agent.confirmed && !agent.withdrawn) || !agentTable.matches(agent)) && 'is-dim',
  ];
  const props = {
    key: agent.agent_id,
    class: classes.filter(Boolean).join(' '),
    href: path`#/agents/${agent.agent_id}`,
    // Wording thousands of titles at every refresh would be most of its cost.
    onpointermove: (/** @type {Event} */ { currentTarget }) => {
      const lines = [agent.hostname, `Free: ${resources(agent.free) || 'nothing'}`, ...flagWords(agent)];
      /** @type {HTMLElement} */ (currentTarget).title = lines.join('\n');
    },
    // The table has the same links, a page at a time.
    tabindex: -1,
    style: { '--used': `${Math.round(100 * usedShare(agent))}%` },
  };
  if (!named) return h('a.square', props);
  const free = hasGpus(agent) ? plural(agent.free.gpus, 'GPU') : plural(agent.free.cpus, 'CPU');
  return h('a.square', props, h('b', {}, agent.hostname), h('small', {}, isClosed(agent) ? 'closed' : `${free} free`));
}

/** @param {Agent[]} agents */
export function agentMap(agents) {
  /** @type {Map<string, Agent[]>} */
  const groups = new Map();
  for (const agent of agents.toSorted((a, b) => collator.compare(a.hostname, b.hostname))) {
    const members = groups.get(groupOf(agent)) ?? [];
    members.push(agent);
    groups.set(groupOf(agent), members);
  }
  const names = [...groups.keys()].sort(
    (a, b) => Number(a === NO_GPUS) - Number(b === NO_GPUS) || collator.compare(a, b),
  );
  const named = agents.length <= MOST_WITH_NAMES;
  const group = (/** @type {string} */ name, members = groups.get(name) ?? []) =>
    h(
      'div.map-group',
      { key: name },
      h('div.map-label', {}, h('b', {}, name), ' ', h('span.muted', {}, `×${number(members.length)}`)),
      h(
        'div.squares',
        {},
        members.map((agent) => square(agent, named)),
      ),
    );
  const key = legend({
    'gpus used': 'GPUs in use',
    'cpus used': 'CPU agent in use',
    free: 'Free',
    stranded: 'Stranded',
    'is-held': 'Offer held',
    'is-closed': 'Closed or avoided',
  });
  const style = { '--ideal-side': `${Math.sqrt(MAP_AREA / agents.length).toFixed(1)}rem` };
  return panel(
    'Map',
    key,
    h(
      'div.map',
      { class: named && 'named', style, 'aria-hidden': 'true' },
      names.map((name) => group(name)),
    ),
  );
}
