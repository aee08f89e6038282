// Records conversations with real Mesos into tests/data/captures. Run it as root, with MESOS_BIN_DIR set:
//   node --test tests/record/conversations.js
import assert from 'node:assert/strict';
import { existsSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import test from 'node:test';
import { ROOT } from '../support/gateway.js';
import { until } from '../support/lifetime.js';
import { startMesos, WITHOUT_MESOS } from '../support/mesos.js';
import { startRival } from '../support/rival.js';

const AGENT = { hostname: 'cpu-1.example', resources: 'ports:[31100-31199];cpus:4;mem:4096;disk:1000' };
const CAPABILITIES = ['MULTI_ROLE', 'PARTITION_AWARE', 'RESERVATION_REFINEMENT', 'TASK_KILLING_STATE'];

/** A scheduler that writes down what it sends and what it takes from its stream. */
class Recorder {
  lines = [];
  #began = Date.now();

  async start(t) {
    this.cluster = await startMesos(t, [AGENT], { agentFlags: { switch_user: true } });
    this.scheduler = await startRival(t, this.cluster.address, { name: 'capture', capabilities: CAPABILITIES });
    this.write({ call: this.scheduler.subscription, status: 200 });
    this.write({ event: this.scheduler.events[0] });
    this.offer = await this.scheduler.offerOf(AGENT.hostname);
    this.write({ event: this.scheduler.events.find((event) => event.offers) });
    await this.call('SUPPRESS');
    return this;
  }

  write(line) {
    this.lines.push({ t: (Date.now() - this.#began) / 1000, ...line });
  }

  async call(type, fields) {
    this.write({ call: await this.scheduler.call(type, fields), status: 202 });
  }

  /** @param {Record<string, object>} tasks By id. */
  launch(tasks) {
    const { id, agent_id, allocation_info } = this.offer;
    const scalar = (name, value) => ({ name, type: 'SCALAR', scalar: { value }, allocation_info });
    const resources = [scalar('cpus', 0.5), scalar('mem', 128)];
    const task_infos = Object.entries(tasks).map(([name, fields]) => ({ name, task_id: { value: name }, agent_id, resources, ...fields }));
    return this.call('ACCEPT', { offer_ids: [id], operations: [{ type: 'LAUNCH', launch: { task_infos } }] });
  }

  /** Takes and acknowledges a task's updates up to the first that `isLast` picks. */
  async follow(task, isLast) {
    for (let status; !status || !isLast(status); ) {
      const { events } = this.scheduler;
      const event = await until(`an update of ${task}`, () => events.find(({ update }) => update?.status.task_id.value === task));
      events.splice(events.indexOf(event), 1);
      this.write({ event });
      status = event.update.status;
      if (status.uuid) await this.call('ACKNOWLEDGE', { agent_id: status.agent_id, task_id: status.task_id, uuid: status.uuid });
    }
  }

  async post(kind, address, call) {
    const headers = { 'content-type': 'application/json', accept: 'application/json' };
    const response = await fetch(`http://${address}/api/v1`, { method: 'POST', headers, body: JSON.stringify(call) });
    this.write({ [kind]: call, status: response.status, body: await response.text() });
  }

  save(name) {
    const text = this.lines.map((line) => `${JSON.stringify(line)}\n`).join('');
    writeFileSync(join(ROOT, 'tests/data/captures', name), text.replaceAll(this.cluster.folder, '/var/lib/mesos'));
  }
}

const record = (name, body) =>
  test(name, { skip: WITHOUT_MESOS }, async (t) => {
    const recorder = await new Recorder().start(t);
    await body(recorder);
    assert.ok(recorder.lines.length > 4);
    recorder.save(name);
  });

const SLEEP = { shell: false, value: 'sleep', arguments: ['sleep', '600'] };
const isFinal = ({ state }) => /FINISHED|FAILED|KILLED|DROPPED|ERROR/.test(state);

record('health.jsonl', async (recorder) => {
  const timing = { delay_seconds: 0, interval_seconds: 0.2, timeout_seconds: 20, grace_period_seconds: 60, consecutive_failures: 2 };
  const checked = (check) => ({ command: SLEEP, health_check: { ...timing, ...check } });
  const script = (value) => checked({ type: 'COMMAND', command: { value } });
  await recorder.launch({
    flaky: script('echo >>runs; case $(wc -l <runs) in 2 | 4) exit 0 ;; esac; exit 1'),
    steady: script('true'),
    deaf: checked({ type: 'TCP', tcp: { port: 1 }, grace_period_seconds: 0 }),
    invalid: checked({ type: 'HTTP', http: { port: 1, path: 'ping' } }),
  });
  recorder.write({ note: 'fails within its grace, passes, fails, passes, and fails twice' });
  await recorder.follow('flaky', isFinal);
  recorder.write({ note: 'never passes, and has no grace' });
  await recorder.follow('deaf', isFinal);
  await recorder.follow('invalid', isFinal);
  recorder.write({ note: 'reconciliation tells the health, and a KILL does not' });
  await recorder.follow('steady', ({ healthy }) => healthy);
  await recorder.call('RECONCILE', { tasks: [] });
  await recorder.follow('steady', () => true);
  await recorder.call('KILL', { task_id: { value: 'steady' } });
  await recorder.follow('steady', isFinal);
});

record('missing-user.jsonl', async (recorder) => {
  await recorder.launch({ ghost: { command: { ...SLEEP, user: 'no-such-user' } } });
  await recorder.follow('ghost', isFinal);
});

record('agent-files.jsonl', async (recorder) => {
  const script = String.raw`printf 'one \377 tw\303\266\n' >text; ln -s text link; ln -s /etc/passwd outside; head -c 70000 /dev/zero >long`;
  await recorder.launch({ writer: { command: { value: script } } });
  await recorder.follow('writer', isFinal);
  assert.ok(existsSync(join(recorder.cluster.sandboxOf('writer'), 'long')));
  const read = (task, file, fields) => {
    const path = `/frameworks/${recorder.scheduler.id.value}/executors/${task}/runs/latest${file}`;
    const call = { type: 'READ_FILE', read_file: { path, offset: 0, ...fields } };
    return recorder.post('agent_call', recorder.cluster.agents[AGENT.hostname].address, call);
  };
  for (const fields of [{}, { offset: 4, length: 3 }, { length: 0 }, { offset: 500 }]) await read('writer', '/text', fields);
  for (const file of ['/link', '/long', '/absent', '', '/outside']) await read('writer', file);
  await read('stranger', '');
});

record('get-agents.jsonl', async (recorder) => {
  await recorder.launch({ tenant: { command: SLEEP } });
  await recorder.follow('tenant', ({ state }) => state === 'TASK_RUNNING');
  await recorder.post('operator_call', recorder.cluster.address, { type: 'GET_AGENTS' });
});
