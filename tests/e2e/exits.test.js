import assert from 'node:assert/strict';
import { startChecked } from '../support/checked_gateway.js';
import { temporaryFile } from '../support/lifetime.js';
import { onEachMaster } from '../support/mesos.js';
import { sleepers } from '../support/pools.js';

onEachMaster("a worker's message, its pool and its event say how it exited", {}, async (t, cluster) => {
  const gateway = await startChecked(t, { master: cluster.address });
  const notFound = (program) => new RegExp(`^Command exited with status 127: the program '${program}' was not found`);
  const cases = {
    status: [['sh', '-c', 'echo last words >&2; exit 42'], /^Command exited with status 42$/, /last words/],
    signal: [['sh', '-c', 'echo last words >&2; kill -USR1 $$'], /^Command terminated with signal User defined signal 1$/, /last words/],
    'not-on-path': [['no-such-program'], notFound('no-such-program'), /no-such-program.*(not found|No such file)/],
    'no-such-path': [['/no/such/program'], notFound('/no/such/program'), /program.*(not found|No such file)/],
    'not-executable': [[temporaryFile(t, 'plain', 'text')], /^Command exited with status 126/, /plain.*Permission denied/],
  };
  for (const [id, [argv]] of Object.entries(cases)) await gateway.call('POST', '/v1/pools', sleepers(id, { command: { argv }, restart: 'never' }));

  for (const [id, [, expected, lastOutput]] of Object.entries(cases)) {
    await t.test(id, async () => {
      const [{ reason, message }] = await gateway.waitForWorkers(id, 'failed', 1);
      assert.match(message, expected);
      assert.equal(reason, 'exited');
      const { status } = await gateway.waitFor(`/v1/pools/${id}`, (pool) => pool.status.last_output);
      assert.equal(status.last_failure, message);
      assert.match(status.last_output, lastOutput);
      const events = (await gateway.events('worker.failed')).filter(({ pool }) => pool === id);
      assert.deepEqual(events.map((event) => event.message), [message]);
    });
  }
});
