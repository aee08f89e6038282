// How an agent is shown, in the table, on the map and on its own page.
import { path } from './api.js';
import { h } from './dom.js';
import { amount, date, duration, number, partOf, windowLabel } from './format.js';
import { act } from './store.js';
import { Table } from './table.js';
import { bar, link, tag, windowTag, operatorButton } from './widgets.js';

/** @type {Record<string, [string, string?]>} What became of an offer, and why. */
const FATES = {
  accepted: ['Accepted', 'workers launched'],
  rescinded: ['Rescinded', 'the master took it back'],
  no_work: ['Declined', 'no work was waiting'],
  too_small: ['Declined', 'too small for waiting work'],
  ruled_out: ['Declined', 'placement rules excluded it'],
  cordoned: ['Declined', 'the agent was cordoned'],
  maintenance: ['Declined', 'maintenance was near'],
  quota: ['Declined', 'a gang needs the role’s quota for other offers'],
  held_too_long: ['Declined', 'its hold time ended'],
  shutting_down: ['Declined', 'the gateway was stopping'],
};

/** Without the master's word on capacity, what was offered is all that is known. @param {Agent} agent */
export const totalOf = (agent) => agent.total ?? agent.free;

/** Like "20 of 32 GiB". @param {string} name @param {number} free @param {number | undefined} total */
export const freeOf = (name, free, total) => [
  h('b', {}, total === undefined ? amount(name, free) : partOf(name, free, total)),
  ' ',
  h('span.muted', {}, total === undefined ? 'offered' : `of ${amount(name, total)}`),
];

/** @param {Agent} agent @param {string} name A scalar. */
export function meter(agent, name) {
  const total = totalOf(agent)[name] ?? 0;
  const free = agent.free[name] ?? 0;
  if (total === 0) return h('span.muted', {}, '–');
  const reserved = Object.values(agent.reserved).reduce((sum, scalars) => sum + (scalars[name] ?? 0), 0);
  const stranded = name === 'gpus' && agent.stranded ? free : 0;
  const roles = Object.keys(agent.reserved).filter((role) => agent.reserved[role][name] > 0);
  return h(
    'div.meter',
    { class: ['cpus', 'mem', 'gpus'].includes(name) && name },
    h('div', {}, freeOf(name, free, agent.total && total)),
    bar(total, { used: total - free, stranded, reserved: stranded ? 0 : reserved }),
    reserved > 0 && h('small.muted', {}, `${amount(name, reserved)} reserved for ${roles.join(', ')}`),
  );
}

/** @param {Agent} agent */
export function offerOf({ held, last_offer: offer }) {
  if (held) return [tag('Held now', 'good'), offer && h('small.muted', {}, `came ${duration(offer.age_seconds)} ago`)];
  if (!offer) return h('span.muted', {}, 'None yet');
  const [outcome, why] = FATES[offer.fate] ?? ['Declined', offer.fate];
  return [
    h('div', {}, outcome, h('span.muted', {}, ` · ${duration(offer.age_seconds)} old`)),
    h('small.muted', {}, why),
  ];
}

/** @param {Agent} agent */
export const flagsOf = (agent) => [
  agent.cordoned && tag('cordoned', 'bad'),
  windowTag(agent.maintenance),
  agent.avoided.map(({ pool, until }) => tag(`avoided by ${pool}`, 'bad', `Until ${date(until)}`)),
  agent.stranded && tag('stranded', 'warn', 'No GPU pool fits in what is free here'),
  agent.earmarked_for &&
    tag(`kept for ${agent.earmarked_for}`, 'busy', 'Being emptied for a worker that has waited long'),
  agent.withdrawn && tag(agent.withdrawn, 'warn', 'Mesos does not offer it'),
  !agent.confirmed && !agent.withdrawn &&
    tag('unconfirmed', 'plain', 'Missing from the last refresh, so left out of totals and plans'),
];

/** @param {Agent} agent */
export const flagWords = (agent) =>
  [
    agent.held && 'held',
    agent.cordoned && 'cordoned',
    agent.maintenance && windowLabel(agent.maintenance),
    agent.avoided.length > 0 && 'avoided',
    agent.stranded && 'stranded',
    !agent.confirmed && (agent.withdrawn ?? 'unconfirmed'),
  ].filter(Boolean);

/** @param {Agent} agent */
const attributeTexts = ({ attributes, region, zone }) =>
  Object.entries({ ...attributes, '@region': region, '@zone': zone })
    .filter(([, value]) => value)
    .map((pair) => pair.join(':'));

/** @param {Agent} agent */
export const attributesOf = (agent) =>
  h(
    'div.row.tight',
    {},
    attributeTexts(agent).map((text) => tag(text)),
  );

/** @param {Agent} agent @param {number} most The number of ranges to show. */
export function portsOf({ ports }, most) {
  const ranges = ports.slice(0, most).map(({ begin, end }) => (begin === end ? begin : `${begin}–${end}`));
  return ranges.join(', ') + (ports.length > most ? ` and ${number(ports.length - most)} more` : '');
}

/** @param {string} agent Its id or host name. @param {string} hostname */
export const uncordonButton = (agent, hostname) =>
  operatorButton('Uncordon', () => act(`${hostname} takes workers again.`, 'DELETE', path`v1/agents/${agent}/cordon`));

/** @param {Agent} agent */
export const cordonButton = ({ agent_id: id, hostname, cordoned }) =>
  cordoned
    ? uncordonButton(id, hostname)
    : operatorButton('Cordon', () => act(`${hostname} takes no new workers.`, 'PUT', path`v1/agents/${id}/cordon`));

/** @param {Agent} agent */
export const clearAvoidanceButton = ({ agent_id: id, hostname, avoided }) =>
  avoided.length > 0 &&
  operatorButton('Clear avoidance', () =>
    act(`${hostname} is no longer avoided.`, 'DELETE', path`v1/agents/${id}/avoidance`),
  );

/** @param {string} label @param {string} name @returns {import('./table.js').Column<Agent>} */
const meterColumn = (label, name) => ({
  label,
  kind: 'meter-cell',
  cell: (agent) => meter(agent, name),
  sortBy: (agent) => agent.free[name],
  largestFirst: true,
});

/** @type {Table<Agent>} */
export const agentTable = new Table({
  noun: 'agents',
  key: (agent) => agent.agent_id,
  text: (agent) =>
    [
      agent.hostname,
      agent.agent_id,
      ...attributeTexts(agent),
      ...Object.keys(agent.reserved),
      ...flagWords(agent),
    ].join(' '),
  filters: {
    'Free GPUs': (agent) => agent.free.gpus > 0,
    Held: (agent) => agent.held,
    Stranded: (agent) => agent.stranded,
    Maintenance: (agent) => agent.maintenance,
    Avoided: (agent) => agent.avoided.length > 0,
    Cordoned: (agent) => agent.cordoned,
  },
  columns: [
    {
      label: 'Agent',
      kind: 'lead',
      cell: (agent) => h('div.row.tight', {}, link('agents', agent.agent_id, agent.hostname), flagsOf(agent)),
      sortBy: (agent) => agent.hostname,
    },
    meterColumn('Free CPUs', 'cpus'),
    meterColumn('Free memory', 'mem'),
    meterColumn('Free GPUs', 'gpus'),
    { label: 'Attributes', kind: 'wide', cell: attributesOf },
    { label: 'Ports', kind: 'muted', cell: (agent) => portsOf(agent, 2) },
    {
      label: 'Last offer',
      kind: 'offer',
      cell: offerOf,
      sortBy: (agent) => (agent.held ? -1 : (agent.last_offer?.age_seconds ?? Number.MAX_VALUE)),
    },
  ],
});
