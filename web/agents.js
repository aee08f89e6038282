// How an agent is shown, in the table, on the map and on its own page.
import { h } from './dom.js';
import { amount, date, duration, number, partAndWhole, windowLabel } from './format.js';
import { passesConstraint } from './search.js';
import { Table } from './table.js';
import { bar, link, tag, windowTag } from './widgets.js';

/** @type {Record<string, [string, string?]>} What became of an offer, and why. */
const FATES = {
  accepted: ['Accepted', 'workers launched'],
  rescinded: ['Rescinded', 'the master took it back'],
  no_work: ['Declined', 'no work was waiting'],
  too_small: ['Declined', 'too small for waiting work'],
  ruled_out: ['Declined', 'placement rules excluded it'],
  guaranteed: ['Declined', 'teams’ guarantees may need its room'],
  cordoned: ['Declined', 'the agent was cordoned'],
  maintenance: ['Declined', 'maintenance was near'],
  quota: ['Declined', 'a gang needs the role’s quota for other offers'],
  contested: ['Declined', 'to be first in line for room that is about to come free'],
  held_too_long: ['Declined', 'its hold time ended'],
  shutting_down: ['Declined', 'the gateway was stopping'],
};

/**
 * Without the master's word on capacity, what was offered is all that is known.
 * @param {Agent} agent @returns {Scalars}
 */
export const totalOf = (agent) => agent.total ?? { ...agent.free, gpus: agent.gpus_seen };

/** Whether it takes no new workers, whatever is free there. @param {Agent} agent */
export const isClosed = ({ cordoned, draining, withdrawn }) => cordoned || draining || Boolean(withdrawn);

/** Like "20 of 32 GiB". @param {string} name @param {number} free @param {number | undefined} total */
export function freeOf(name, free, total) {
  const [part, whole] = total === undefined ? [amount(name, free)] : partAndWhole(name, free, total);
  return [h('b', {}, part), ' ', h('span.muted', {}, whole ? `of ${whole}` : 'offered')];
}

/** @param {Agent} agent @param {string} name A scalar. */
export function meter(agent, name) {
  const total = totalOf(agent)[name] ?? 0;
  const free = agent.free[name] ?? 0;
  if (total === 0) return h('span.muted', {}, '–');
  const reserved = Object.values(agent.reserved).reduce((sum, scalars) => sum + (scalars[name] ?? 0), 0);
  const stranded = name === 'gpus' && agent.stranded ? free : 0;
  const open = { stranded, reserved: stranded ? 0 : reserved };
  const roles = Object.keys(agent.reserved).filter((role) => agent.reserved[role][name] > 0);
  return h(
    'div.meter',
    { class: ['cpus', 'mem', 'gpus'].includes(name) && name },
    h('div', {}, freeOf(name, free, agent.total && total)),
    bar(total, { used: total - free, ...(isClosed(agent) ? { closed: free } : open) }),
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
  agent.cordoned && tag(agent.drained_since ? 'drain' : 'cordoned', 'bad'),
  windowTag(agent.maintenance),
  agent.avoided.map(({ pool, until }) => tag(`avoided by ${pool}`, 'bad', `Until ${date(until)}`)),
  agent.stranded && tag('stranded', 'warn', 'No GPU pool fits in what is free here'),
  agent.earmarked_for &&
    tag(`kept for ${agent.earmarked_for}`, 'busy', 'Being emptied for a worker that has waited long'),
  agent.withdrawn && tag(agent.withdrawn, 'warn', 'Mesos does not offer it'),
  !agent.confirmed &&
    !agent.withdrawn &&
    tag('unconfirmed', 'plain', 'Missing from the last refresh, so left out of totals and plans'),
];

/** @param {Agent} agent */
export const flagWords = (agent) =>
  [
    agent.held && 'held',
    agent.cordoned && 'cordoned',
    agent.drained_since && 'drain',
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
  text: (agent) => [agent.hostname, agent.agent_id, ...Object.keys(agent.reserved), ...flagWords(agent)].join(' '),
  fields: ({ attributes, hostname, region, zone }) => ({
    ...attributes,
    '@hostname': hostname,
    '@region': region,
    '@zone': zone,
  }),
  admits: passesConstraint,
  filters: {
    'Free GPUs': (agent) => agent.free.gpus > 0 && !isClosed(agent),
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
