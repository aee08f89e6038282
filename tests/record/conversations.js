// Records conversations with real Mesos into tests/data/captures. Run it as root, with MESOS_BIN_DIR set:
//   node --test tests/record/conversations.js
import assert from 'node:assert/strict';
import { existsSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import test from 'node:test';
import { ROOT } from '../support/gateway.js';
import { until } from '../support/lifetime.js';
import { guaranteeUpdate, quotaUpdate, startMesos, WITHOUT_MESOS } from '../support/mesos.js';
import { startRival } from '../support/rival.js';

const AGENT = { hostname: 'cpu-1.example', resources: 'ports:[31100-31199];cpus:4;mem:4096;disk:1000' };
const CAPABILITIES = ['MULTI_ROLE', 'PARTITION_AWARE', 'RESERVATION_REFINEMENT', 'TASK_KILLING_STATE'];

const scalar = (name, value) => ({ name, type: 'SCALAR', scalar: { value } });
const port = (number) => ({ name: 'ports', type: 'RANGES', ranges: { range: [{ begin: number, end: number }] } });
const reservedFor = (role, resource) => ({ ...resource, reservations: [{ type: 'STATIC', role }] });

/** A scheduler that writes down what it sends and what it takes from its stream. */
class Recorder {
  lines = [];
  #began = Date.now();

  /** `prepare` runs before the subscription. */
  async start(t, { agent = AGENT, roles, capabilities = CAPABILITIES, hiddenRoles, prepare }) {
    this.cluster = await startMesos(t, [agent], { agentFlags: { switch_user: true }, hiddenRoles });
    await prepare?.(this);
    this.scheduler = await startRival(t, this.cluster.address, { name: 'capture', roles, capabilities });
    this.write({ call: this.scheduler.subscription, status: 200 });
    this.write({ event: this.scheduler.events[0] });
    await this.takeOffer();
    await this.call('SUPPRESS');
    return this;
  }

  /** Removes the first event that `isWanted` picks from the stream, and writes it down. */
  async take(what, isWanted) {
    const { events } = this.scheduler;
    const event = await until(what, () => events.find(isWanted));
    events.splice(events.indexOf(event), 1);
    this.write({ event });
    return event;
  }

  async takeOffer() {
    [this.offer] = (await this.take('an offer', ({ offers }) => offers)).offers.offers;
  }

  takeRescind() {
    return this.take('a RESCIND', ({ rescind }) => rescind);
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
    const task_infos = Object.entries(tasks).map(([name, { resources = [scalar('cpus', 0.5), scalar('mem', 128)], ...fields }]) => ({
      name,
      task_id: { value: name },
      agent_id,
      resources: resources.map((resource) => ({ ...resource, allocation_info })),
      ...fields,
    }));
    return this.call('ACCEPT', { offer_ids: [id], operations: [{ type: 'LAUNCH', launch: { task_infos } }] });
  }

  /** Takes and acknowledges a task's updates up to the first that `isLast` picks. */
  async follow(task, isLast) {
    for (let status; !status || !isLast(status); ) {
      const event = await this.take(`an update of ${task}`, ({ update }) => update?.status.task_id.value === task);
      status = event.update.status;
      if (status.uuid) await this.call('ACKNOWLEDGE', { agent_id: status.agent_id, task_id: status.task_id, uuid: status.uuid });
    }
  }

  async post(kind, address, call) {
    const headers = { 'content-type': 'application/json', accept: 'application/json' };
    const response = await fetch(`http://${address}/api/v1`, { method: 'POST', headers, body: JSON.stringify(call) });
    this.write({ [kind]: call, status: response.status, body: await response.text() });
  }

  operate(type, fields) {
    return this.post('operator_call', this.cluster.address, { type, [type.toLowerCase()]: fields });
  }

  async get(path) {
    const response = await fetch(`http://${this.cluster.address}${path}`);
    this.write({ get: path, status: response.status, body: await response.text() });
  }

  /** Gives the allocator its chance to make an offer. */
  async awaitAllocation() {
    const runs = async () => (await (await fetch(`http://${this.cluster.address}/metrics/snapshot`)).json())['allocator/mesos/allocation_runs'];
    const before = await runs();
    await until('two allocations', async () => (await runs()) >= before + 2);
  }

  save(name) {
    const text = this.lines.map((line) => `${JSON.stringify(line)}\n`).join('');
    writeFileSync(join(ROOT, 'tests/data/captures', name), text.replaceAll(this.cluster.folder, '/var/lib/mesos'));
  }
}

const record = (name, body, setting = {}) =>
  test(name, { skip: WITHOUT_MESOS }, async (t) => {
    const recorder = await new Recorder().start(t, setting);
    await body(recorder, t);
    assert.ok(recorder.lines.length > 4);
    recorder.save(name);
  });

const SLEEP = { shell: false, value: 'sleep', arguments: ['sleep', '600'] };
const isFinal = ({ state }) => /FINISHED|FAILED|KILLED|DROPPED|ERROR/.test(state);
const isRunning = ({ state }) => state === 'TASK_RUNNING';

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
  await recorder.follow('tenant', isRunning);
  await recorder.operate('GET_AGENTS');
});

const limit = (recorder, ...update) => recorder.operate('UPDATE_QUOTA', quotaUpdate(...update));

record(
  'quota.jsonl',
  async (recorder) => {
    recorder.write({ note: 'a reservation is consumed, and an offer is not' });
    await recorder.get('/roles');
    const resources = [reservedFor('flink', scalar('cpus', 1)), scalar('cpus', 0.5), scalar('mem', 128), port(31100)];
    await recorder.launch({ tenant: { command: SLEEP, resources } });
    await recorder.follow('tenant', isRunning);
    await recorder.get('/roles');
    await recorder.call('REVIVE');
    await recorder.takeOffer();
    recorder.write({ note: 'refused: less than is consumed, a nested role, a negative limit' });
    await limit(recorder, 'flink', { cpus: 1 });
    await limit(recorder, 'flink/batch', { cpus: 1 });
    await limit(recorder, 'flink', { cpus: -1 });
    recorder.write({ note: 'a lower limit rescinds the offer, and ports are never cut' });
    await limit(recorder, 'flink', { cpus: 2, mem: 128, ports: 1 });
    await recorder.takeRescind();
    await recorder.takeOffer();
    recorder.write({ note: 'the offer that is held counts' });
    await limit(recorder, 'flink', { cpus: 3, mem: 128 });
    await recorder.takeOffer();
    recorder.write({ note: 'too little room for an offer, and then no limit' });
    await limit(recorder, 'flink', { cpus: 3.005, mem: 144 });
    await recorder.awaitAllocation();
    await limit(recorder, 'flink', {});
    await recorder.takeOffer();
    await recorder.get('/roles');
  },
  {
    agent: { ...AGENT, resources: `${AGENT.resources};cpus(flink):1` },
    roles: ['flink'],
    prepare: (recorder) => limit(recorder, 'flink', { cpus: 3, mem: 1024 }),
  },
);

record(
  'quota-of-parent.jsonl',
  async (recorder) => {
    recorder.write({ note: "the parent's limit did not cut the offer, and the task counts against it" });
    await recorder.launch({ tenant: { command: SLEEP, resources: [scalar('cpus', 2), scalar('mem', 128)] } });
    await recorder.follow('tenant', isRunning);
    await recorder.get('/roles');
  },
  { roles: ['flink/batch'], prepare: (recorder) => limit(recorder, 'flink', { cpus: 1 }) },
);

record(
  'tasks.jsonl',
  async (recorder) => {
    const sizes = {
      'only-cpus': [scalar('cpus', 0.001)],
      'only-mem': [scalar('mem', 1)],
      'only-gpus': [scalar('gpus', 1)],
      whole: [scalar('cpus', 1.5), scalar('mem', 256), scalar('gpus', 1), scalar('network', 100), port(31100)],
      nothing: [scalar('cpus', 0)],
    };
    await recorder.launch(Object.fromEntries(Object.entries(sizes).map(([id, resources]) => [id, { command: SLEEP, resources }])));
    for (const id of Object.keys(sizes)) await recorder.follow(id, (status) => isRunning(status) || isFinal(status));
    const ours = `/tasks?framework_id=${recorder.scheduler.id.value}`;
    for (const path of [`${ours}&limit=2147483647`, `${ours}&task_id=whole`, `${ours}&limit=0`, '/tasks?framework_id=other'])
      await recorder.get(path);
  },
  { agent: { ...AGENT, resources: `${AGENT.resources};gpus:2;network:1000` }, capabilities: [...CAPABILITIES, 'GPU_RESOURCES'] },
);

record('withdrawn-agent.jsonl', async (recorder) => {
  const { agent_id } = recorder.offer;
  await recorder.launch({ tenant: { command: SLEEP } });
  await recorder.follow('tenant', isRunning);
  await recorder.call('REVIVE');
  await recorder.takeOffer();
  recorder.write({ note: 'refused: an active agent, an unknown one' });
  await recorder.operate('REACTIVATE_AGENT', { agent_id });
  await recorder.operate('DEACTIVATE_AGENT', { agent_id: { value: 'unknown' } });
  recorder.write({ note: 'deactivated' });
  await recorder.operate('DEACTIVATE_AGENT', { agent_id });
  await recorder.takeRescind();
  await recorder.operate('GET_AGENTS');
  recorder.write({ note: 'draining until the last update is acknowledged' });
  await recorder.operate('DRAIN_AGENT', { agent_id, max_grace_period: { seconds: 2 } });
  await recorder.operate('GET_AGENTS');
  await recorder.operate('REACTIVATE_AGENT', { agent_id });
  await recorder.follow('tenant', isFinal);
  await until('the drain to end', async () => (await recorder.cluster.operate('GET_AGENTS')).agents[0].drain_info.state === 'DRAINED');
  await recorder.operate('GET_AGENTS');
  recorder.write({ note: 'reactivated' });
  await recorder.operate('REACTIVATE_AGENT', { agent_id });
  await recorder.takeOffer();
  await recorder.operate('GET_AGENTS');
});

record('gone-agent.jsonl', async (recorder) => {
  const { agent_id } = recorder.offer;
  await recorder.launch({ tenant: { command: SLEEP } });
  await recorder.follow('tenant', isRunning);
  await recorder.call('REVIVE');
  await recorder.takeOffer();
  recorder.write({ note: 'refused: an unknown agent' });
  await recorder.operate('MARK_AGENT_GONE', { agent_id: { value: 'unknown' } });
  recorder.write({ note: 'gone, and a second call changes nothing' });
  await recorder.operate('MARK_AGENT_GONE', { agent_id });
  await recorder.follow('tenant', () => true);
  await recorder.takeRescind();
  await recorder.take('a FAILURE', ({ failure }) => failure);
  await recorder.operate('MARK_AGENT_GONE', { agent_id });
  await recorder.operate('GET_AGENTS');
  await recorder.call('RECONCILE', { tasks: [{ task_id: { value: 'tenant' }, agent_id }] });
  await recorder.follow('tenant', () => true);
  recorder.write({ note: 'refused: it cannot come back' });
  await recorder.operate('REACTIVATE_AGENT', { agent_id });
});

record(
  'rival.jsonl',
  async (recorder, t) => {
    await recorder.launch({ tenant: { command: SLEEP } });
    await recorder.follow('tenant', isRunning);
    recorder.write({ note: 'alone' });
    await recorder.get('/roles');
    recorder.write({ note: 'another framework subscribes' });
    await startRival(t, recorder.cluster.address, { roles: ['greedy'] });
    await recorder.get('/roles');
    await recorder.operate('UPDATE_QUOTA', guaranteeUpdate('flink', { cpus: 2, mem: 1024 }));
    await recorder.get('/roles');
  },
  { roles: ['flink'] },
);

record(
  'labelled-reservation.jsonl',
  async (recorder) => {
    const { agent_id } = recorder.offer;
    const reserve = (cpus, fields) => {
      const resources = [{ ...scalar('cpus', cpus), reservations: [{ type: 'DYNAMIC', role: 'flink', ...fields }] }];
      return recorder.operate('RESERVE_RESOURCES', { agent_id, resources });
    };
    await reserve(1, { principal: 'operator' });
    await reserve(2, { principal: 'marathon', labels: { labels: [{ key: 'marathon_task_id', value: 'db.1' }] } });
    await recorder.takeRescind();
    await recorder.call('REVIVE');
    await recorder.takeOffer();
    await recorder.operate('GET_AGENTS');
    await recorder.get('/roles');
  },
  { roles: ['flink'] },
);

record('drain-grace.jsonl', async (recorder) => {
  const { agent_id } = recorder.offer;
  const kill_policy = { grace_period: { nanoseconds: 3e9 } };
  // The check passes only once the signal is ignored.
  const health_check = { type: 'COMMAND', command: { value: 'until [ -e deaf ]; do sleep 0.1; done' }, delay_seconds: 0, interval_seconds: 600, timeout_seconds: 60 };
  await recorder.launch({ stubborn: { command: { value: 'trap "" TERM; touch deaf; exec sleep 600' }, kill_policy, health_check } });
  await recorder.follow('stubborn', ({ healthy }) => healthy);
  recorder.write({ note: 'TASK_KILLING is the first word of a drain, and reconciliation does not repeat its reason' });
  await recorder.operate('DRAIN_AGENT', { agent_id });
  await recorder.follow('stubborn', () => true);
  await recorder.call('RECONCILE', { tasks: [] });
  await recorder.follow('stubborn', () => true);
  recorder.write({ note: 'a KILL meanwhile gets no answer of its own' });
  await recorder.call('KILL', { task_id: { value: 'stubborn' } });
  await recorder.follow('stubborn', isFinal);
});

record(
  'hidden-usage.jsonl',
  async (recorder, t) => {
    const read = async (note) => {
      recorder.write({ note });
      await recorder.operate('GET_AGENTS');
      for (const path of ['/metrics/snapshot', '/slaves', '/roles']) await recorder.get(path);
    };
    await read('nothing is in use');
    const resources = [reservedFor('secret', scalar('cpus', 1)), scalar('cpus', 3.5), scalar('mem', 1024), port(31100), port(31105)];
    await recorder.launch({ tenant: { command: SLEEP, resources } });
    await recorder.follow('tenant', isRunning);
    const rival = await startRival(t, recorder.cluster.address);
    await rival.launch(await rival.offerOf(AGENT.hostname));
    await read('the hidden role uses its reservation and 3.5 CPUs more, and the role * uses 0.1');
  },
  { agent: { ...AGENT, resources: `${AGENT.resources};cpus(secret):1;cpus(flink):2` }, roles: ['secret'], hiddenRoles: ['secret'] },
);
