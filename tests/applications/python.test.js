import assert from 'node:assert/strict';
import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import test from 'node:test';
import { fileURLToPath } from 'node:url';
import { FLINK_2_2 } from '../support/flink.js';
import { startLedgers } from './ledger_application.js';

const PYTHON = process.env.PYFLINK_PYTHON;
const skip = FLINK_2_2.skip || (!PYTHON && 'set PYFLINK_PYTHON to a python that has apache-flink');

test('a PyFlink job goes on from the savepoint of its upgrade', { skip }, async (t) => {
  const { application, root } = await startLedgers(t);
  const [opt, file] = [join(FLINK_2_2.home, 'opt'), join(root, 'counts')];
  // The C++ protobuf of conda-forge crashes in Beam's worker.
  const worker = { cpus: 0.5, memory: '1200m', env: { PROTOCOL_BUFFERS_PYTHON_IMPLEMENTATION: 'python' } };
  const job = application('python', {
    jar: join(opt, readdirSync(opt).find((name) => name.startsWith('flink-python'))),
    class: 'org.apache.flink.client.python.PythonDriver',
    conf: { 'python.executable': PYTHON, 'python.client.executable': PYTHON },
    jobmanager: worker,
    taskmanager: worker,
  });
  const version = (label) => ({ args: ['-py', fileURLToPath(new URL('count.py', import.meta.url)), file, label] });
  const lines = () => (existsSync(file) ? readFileSync(file, 'utf8').split('\n').slice(0, -1).map((line) => line.split(' ')) : []);
  const counts = (label) => job.reaches('running', ({ stable }) => stable && lines().filter((line) => line[1] === label).length >= 10);

  await job.create(version('one'));
  await counts('one');
  await job.apply(version('two'));
  const status = await counts('two');
  assert.equal(status.restored_from, status.savepoints.at(-1).path);
  assert.deepEqual(lines().filter(([count], index) => Number(count) !== index), []);
});
