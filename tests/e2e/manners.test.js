import assert from 'node:assert/strict';
import { startChecked } from '../support/checked_gateway.js';
import { until } from '../support/lifetime.js';
import { onEachMaster } from '../support/mesos.js';
import { sleepers } from '../support/pools.js';
import { startRival } from '../support/rival.js';
import { startTap } from '../support/tap.js';

const HOLD_MS = 2000;
// The gateway looks at its timers ten times a second, and the rest is for a busy machine.
const SLACK_MS = 600;
const LONG_TIMERS = { 'offers-hold': '10m', 'offers-gang-hold': '10m', 'placement-patience': '10m' };
const flagsOf = (settings) => Object.entries(settings).map(([name, value]) => `--${name}=${value}`);

onEachMaster('work that fits nowhere keeps no offer from another framework', {}, async (t, cluster) => {
  const tap = await startTap(t, cluster.address);
  const gateway = await startChecked(t, { master: tap.address, args: flagsOf(LONG_TIMERS) });
  await gateway.call('POST', '/v1/pools', sleepers('huge', { gpus: 8 }));
  await gateway.call('POST', '/v1/pools', sleepers('huge-gang', { count: 3, cpus: 4, placement: { gang: true } }));
  await gateway.waitFor('/v1/offers', ({ agents }) => agents.filter((row) => row.last_offer).length === 2);
  const rival = await startRival(t, cluster.address);
  for (const hostname of ['gpu-1', 'cpu-1']) await rival.launch(await rival.offerOf(hostname));
  assert.equal((await gateway.get('/v1/status')).workers.pending, 4);
  // The first offers may be gathered until the capacity is known.
  assert.ok(Math.max(...tap.holds()) <= SLACK_MS, `held for ${tap.holds()} ms`);
});

const HOLDS = [
  ['a worker waits for a better agent', 'offers-hold', sleepers('p')],
  ['a gang gathers', 'offers-gang-hold', sleepers('p', { count: 2, cpus: 3, placement: { gang: true } })],
];

for (const [situation, setting, pool] of HOLDS) {
  onEachMaster(
    `while ${situation}, another framework gets the held agent when the hold ends`,
    {},
    async (t, cluster) => {
      // The rival sits on cpu-1, so that the gateway sees it free and is never offered it.
      const rival = await startRival(t, cluster.address);
      const [kept, given] = [await rival.offerOf('cpu-1'), await rival.offerOf('gpu-1')];
      const tap = await startTap(t, cluster.address);
      const gateway = await startChecked(t, {
        master: tap.address,
        args: flagsOf({ ...LONG_TIMERS, [setting]: `${HOLD_MS}ms` }),
      });
      await gateway.call('POST', '/v1/pools', pool);
      await gateway.waitFor('/v1/offers', ({ totals }) => totals.agents === 2);
      await rival.decline(given);
      await gateway.waitFor('/v1/offers', ({ totals }) => totals.agents_held === 1);

      await rival.call('REVIVE');
      const offer = await rival.offerOf('gpu-1');
      const longest = Math.max(...tap.holds());
      t.diagnostic(`the offer was held for ${longest} ms, with a hold of ${HOLD_MS} ms`);
      assert.ok(longest <= HOLD_MS + SLACK_MS, `${longest} ms`);
      await rival.launch(offer);
      assert.ok((await gateway.metric('offers_declined_total{reason="held_too_long"}')) >= 1);
      assert.equal(await gateway.metric('launches_total'), 0);

      await rival.decline(kept);
      await rival.call('TEARDOWN');
      await gateway.waitForWorkers('p', 'running', pool.count ?? 1);
    },
  );
}

onEachMaster(
  '100 submissions in a burst cause one REVIVE, and the role is suppressed once idle',
  {},
  async (t, cluster) => {
    const tap = await startTap(t, cluster.address);
    const gateway = await startChecked(t, { master: tap.address, args: ['--placement-patience', '0s'] });
    assert.equal(tap.count('REVIVE'), 0);
    const pools = Array.from({ length: 100 }, (_, index) => sleepers(`p${index}`, { cpus: 1 }));
    await Promise.all(pools.map((pool) => gateway.call('POST', '/v1/pools', pool)));
    await gateway.waitFor('/v1/status', ({ workers }) => workers.running === 8 && workers.pending === 92);
    assert.equal(tap.count('REVIVE'), 1);

    for (const { pool } of await gateway.workers('', 'pending')) await gateway.call('DELETE', `/v1/pools/${pool}`);
    await until('a SUPPRESS', () => tap.count('SUPPRESS') > 0);
    assert.equal(tap.count('REVIVE'), 1);
  },
);
