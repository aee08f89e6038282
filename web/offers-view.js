import { agentMap } from './agent-map.js';
import { agentTable, freeOf } from './agents.js';
import { list, readOffers } from './api.js';
import { attentionPanel, readDrains } from './attention.js';
import { h } from './dom.js';
import { ago, amount, number, plural } from './format.js';
import { state } from './store.js';
import { bar, emptyState, pageHead, panel, requestLink } from './widgets.js';

/** @param {string} label @param {Content} value @param {Content} below */
const tile = (label, value, below) =>
  h('section.panel.tile', { 'aria-label': label }, h('h2', {}, label), h('p', {}, value), below);

/** @param {Totals} totals @param {StateCounts} workers */
function tiles({ basis, total, free, closed, stranded_gpus: stranded, agents, agents_held: held }, workers) {
  const scalar = (/** @type {string} */ label, /** @type {string} */ name, lost = 0) =>
    tile(
      label,
      freeOf(name, free[name], basis === 'capacity' ? total[name] : undefined),
      h(
        'div',
        { class: name },
        bar(total[name], { used: total[name] - free[name] - closed[name], closed: closed[name], stranded: lost }),
        closed[name] > 0 && note(`${amount(name, closed[name])} idle on closed agents`),
      ),
    );
  const note = (/** @type {string} */ text) => h('small.muted', {}, text);
  const starting = workers.launching > 0 ? `, ${number(workers.launching)} launching` : '';
  return h(
    'div.tiles',
    {},
    scalar('Free GPUs', 'gpus', stranded),
    scalar('Free CPUs', 'cpus'),
    scalar('Free memory', 'mem'),
    tile('Stranded GPUs', h('b', {}, number(stranded)), note('free, but no GPU pool fits')),
    tile(
      'Workers',
      [h('b', {}, number(workers.running)), h('span.muted', {}, ' running')],
      note(`${number(workers.pending)} waiting${starting}`),
    ),
    tile('Agents', h('b', {}, number(agents)), note(`${plural(held, 'offer')} held now`)),
  );
}

/** @param {Totals} totals */
function gpuModels({ gpus_by_model: models }) {
  const rows = Object.entries(models)
    .sort(([, a], [, b]) => b.total - a.total)
    .map(([name, { total, free, closed, stranded }]) =>
      h(
        'li.gpus',
        { key: name },
        h('b', {}, name),
        bar(total, { used: total - free - closed, closed, stranded }),
        h(
          'span',
          {},
          h('b', {}, number(free)),
          h('span.muted', {}, ` of ${number(total)} free`),
          closed > 0 && h('small.muted', {}, `${number(closed)} closed`),
          stranded > 0 && h('small.warn-text', {}, `${number(stranded)} stranded`),
        ),
      ),
    );
  return panel(
    'GPUs by model',
    '',
    rows.length > 0 ? h('ul.models', {}, rows) : h('p.muted', {}, 'No agent has GPUs.'),
  );
}

/** @param {Totals} totals */
function basisOf({ basis, refreshed_at: time }) {
  if (!time) return 'The cluster has not been read yet.';
  return basis === 'capacity'
    ? `The cluster’s capacity, read ${ago(time)}.`
    : `Only what was offered to this gateway, as of ${ago(time)}; the master does not tell its capacity.`;
}

/** @type {View<{offers: Offers, pools: Pool[], drains: Drain[]}>} */
export const offersView = {
  tab: 'offers',

  async load(_, status) {
    const [offers, pools] = await Promise.all([readOffers(), status.pools === 0 ? undefined : list('pools')]);
    return { offers, pools: pools?.items ?? [], drains: await readDrains(offers) };
  },

  render({ offers, pools, drains }) {
    const { agents, totals } = offers;
    const { status } = state;
    const hint = status?.master.connected
      ? 'The master is connected, but no agent has registered with it or been offered to this gateway.'
      : 'Agents appear here once the gateway has reached its master.';
    const attention = attentionPanel(offers, pools, drains);
    const hasConcerns = pools.some((pool) => pool.status.pending > 0) || offers.cordons.length > 0;
    return [
      pageHead('Offers', basisOf(totals), requestLink()),
      agents.length === 0
        ? [emptyState('No agents yet', hint), hasConcerns && attention]
        : [
            status && tiles(totals, status.workers),
            h('div.overview', {}, agentMap(agents), gpuModels(totals), attention),
            panel(
              'All agents',
              agentTable.controls(agents),
              agentTable.render({ items: agents, complete: agents.length >= totals.agents }),
            ),
          ],
    ];
  },
};
