import { list, request } from './api.js';
import { h } from './dom.js';
import { amount, mibOf, number, partAndWhole, plural, sentence } from './format.js';
import { Table } from './table.js';
import { bar, callout, emptyState, legend, pageHead, panel } from './widgets.js';
import { isPreempted, workerPanel } from './workers.js';

/** @param {Team} team */
function useOf({ guaranteed_gpus: guaranteed, used_gpus: used, borrowed_gpus: borrowed, waiting_gpus: pending }) {
  return h(
    'div.meter.gpus',
    {},
    h('div', {}, h('b', {}, number(used)), ` in use, ${number(guaranteed)} guaranteed`),
    bar(Math.max(guaranteed, used + pending), { used: used - borrowed, borrowed, pending }),
  );
}

/**
 * @param {string} label @param {'borrowed_gpus' | 'waiting_gpus' | 'max_gpus' | 'weight'} name
 * @returns {import('./table.js').Column<Team>}
 */
const numberColumn = (label, name) => ({
  label,
  cell: ({ [name]: value }) => (value === undefined ? 'None' : number(value)),
  sortBy: (team) => team[name] ?? Number.MAX_VALUE,
  largestFirst: true,
});

/**
 * @param {string} label @param {'cpus' | 'mem'} name @param {(team: Team) => [number, number | undefined]} usedAndMost
 * @returns {import('./table.js').Column<Team>}
 */
const limitedColumn = (label, name, usedAndMost) => ({
  label,
  cell(team) {
    const [used, most] = usedAndMost(team);
    return most === undefined ? amount(name, used) : partAndWhole(name, used, most).join(' of ');
  },
  sortBy: (team) => usedAndMost(team)[0],
  largestFirst: true,
});

/** @type {Table<Team>} */
const table = new Table({
  noun: 'teams',
  key: ({ name }) => name,
  text: ({ name }) => name,
  filters: { Borrowing: (team) => team.borrowed_gpus > 0, Waiting: (team) => team.waiting_gpus > 0 },
  columns: [
    { label: 'Team', kind: 'lead', cell: ({ name }) => h('b', {}, name), sortBy: ({ name }) => name },
    { label: 'GPUs', kind: 'progress', cell: useOf, sortBy: (team) => team.used_gpus, largestFirst: true },
    numberColumn('Borrowed', 'borrowed_gpus'),
    numberColumn('Waiting', 'waiting_gpus'),
    numberColumn('GPU limit', 'max_gpus'),
    limitedColumn('CPUs', 'cpus', (team) => [team.used_cpus, team.max_cpus]),
    limitedColumn('Memory', 'mem', ({ used_memory: used, max_memory: most }) => [mibOf(used), most ? mibOf(most) : undefined]),
    numberColumn('Weight', 'weight'),
  ],
});

/** @type {View<{teams: Team[], warnings: string[], victims: Listing<PoolWorker>}>} */
export const teamsView = {
  tab: 'teams',

  async load() {
    const [reply, ended] = await Promise.all([
      request('GET', 'v1/teams'),
      list('workers', { state: 'stopped,failed,lost' }),
    ]);
    return { ...reply, victims: { ...ended, items: ended.items.filter(isPreempted) } };
  },

  render({ teams, warnings, victims }) {
    const guaranteed = teams.reduce((sum, team) => sum + team.guaranteed_gpus, 0);
    const hint = 'A team has a guarantee of GPUs, and may borrow idle ones. List teams in the gateway’s settings file.';
    return [
      pageHead('Teams', `${plural(teams.length, 'team')}, with ${plural(guaranteed, 'GPU')} guaranteed`),
      warnings.map((warning) => callout('warn', sentence(warning))),
      teams.length === 0
        ? emptyState('No teams', hint)
        : panel(
            'All teams',
            table.controls(teams),
            table.render({ items: teams, complete: true }),
            legend({
              'gpus used': 'Within the guarantee',
              borrowed: 'Borrowed',
              pending: 'Waiting',
              free: 'Unused guarantee',
            }),
          ),
      victims.items.length > 0 && workerPanel(victims, '', 'Pre-empted workers'),
    ];
  },
};
