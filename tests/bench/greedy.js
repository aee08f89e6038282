// How often an application loses its room to a greedy framework, on real Mesos.
import { setTimeout as pause } from 'node:timers/promises';
import { JOB_SIZE, startContest } from '../support/greedy.js';
import { guaranteeUpdate, WITHOUT_MESOS } from '../support/mesos.js';
import { atMost, printFigure } from './figures.js';
import { chosen, scaled, withOwner } from './harness.js';

const TIMES = scaled(20);
const RELEASED = process.env.OFFERGATE_RELEASED_BIN;

const ROWS = {
  guaranteed: { cpus: 2, isGuaranteed: true },
  smaller: { cpus: 4 },
  larger: { cpus: 2 },
  ...(RELEASED && { 'released-smaller': { cpus: 4, released: RELEASED }, 'released-larger': { cpus: 2, released: RELEASED } }),
};

if (WITHOUT_MESOS) throw new Error(WITHOUT_MESOS);
for (const [name, { isGuaranteed, ...options }] of chosen(ROWS)) {
  await withOwner(async (owner) => {
    const contest = await startContest(owner, { ...options, masterFlags: { allocation_interval: '1secs' } });
    if (isGuaranteed) await contest.cluster.operate('UPDATE_QUOTA', guaranteeUpdate('flink', JOB_SIZE));
    for (const [what, act] of [['upgrades', () => contest.upgrade()], ['JobManager kills', () => contest.killJobManager()]]) {
      let lost = 0;
      for (let i = 0; i < TIMES; i++) {
        await contest.waitUntilIdle();
        // Each begins at another point between two of the master's rounds.
        await pause((1000 * i) / TIMES);
        await act();
        if (await contest.keepsRoom()) continue;
        ++lost;
        await contest.giveBack();
      }
      printFigure(`${name}: room lost in ${TIMES} ${what}`, lost, '', isGuaranteed ? atMost(0) : undefined);
    }
  });
}
