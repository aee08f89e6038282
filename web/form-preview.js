// What sending a form would do: the memory, the changes, the placement or the refusal, and the same request for a shell.
import { ApiError, request, token } from './api.js';
import { changeList, sentences, stoppingList, victimsCallout, waitingCallouts, withForcedRun } from './consequences.js';
import { h } from './dom.js';
import { MIB, number, plural, resources, size } from './format.js';
import { notify } from './store.js';
import { bar, button, callout, facts, firstOf, link, panel } from './widgets.js';

/**
 * @typedef {object} Preview
 * @property {string} body Of the request that it is about.
 * @property {string[]} faults
 * @property {string[]} doubts
 * @property {Sizes} [sizes]
 * @property {Plan} [plan]
 * @property {DryRun} [dryRun]
 * @property {boolean} [isConflict] It is well formed, and refused for what exists.
 * @property {boolean} [isIdle] Nothing at all would happen.
 */

const REFUSALS = [400, 403, 404, 409, 413];
const MOST_CHANGES_SHOWN = 50;
const MOST_AGENTS_SHOWN = 9;
const MEMORY_PARTS = Object.entries({
  task_heap: 'Task heap',
  task_off_heap: 'Task off-heap',
  managed: 'Managed',
  network: 'Network',
  framework_heap: 'Framework heap',
  framework_off_heap: 'Framework off-heap',
  metaspace: 'JVM metaspace',
  overhead: 'JVM overhead',
});

/** @param {Change} change @returns {Preview} */
export const emptyPreview = ({ body }) => ({ body: JSON.stringify(body), faults: [], doubts: [] });

/** Stores nothing. @param {string} noun @param {Change} change @param {GatewayStatus['caller']} caller */
export async function readPreview(noun, change, caller) {
  const { method, url, body } = change;
  const preview = emptyPreview(change);
  const attempt = (/** @type {string} */ verb, /** @type {string} */ address, spec = body) =>
    request(verb, address, spec).catch((error) => {
      if (!(error instanceof ApiError) || [0, 401].includes(error.status)) throw error;
      preview.isConflict ||= error.status === 409;
      (REFUSALS.includes(error.status) ? preview.faults : preview.doubts).push(...error.messages);
    });
  // A plan needs only a read token, and places even a pool that would be refused.
  const isPlanned = noun === 'pool' && method === 'POST';
  [preview.sizes, preview.plan, preview.dryRun] = await Promise.all([
    // file_conf has no say in sizes, and only a PUT takes its hidden values back.
    body.flink && attempt('POST', 'v1/specs/resolve', { ...body, flink: { ...body.flink, file_conf: undefined } }),
    isPlanned ? attempt('POST', 'v1/plan') : undefined,
    isPlanned && caller.scope === 'read'
      ? undefined
      : attempt(method, `${url}?dry_run=${isPlanned ? 'check' : 'true'}`),
  ]);
  preview.dryRun &&= await withForcedRun(preview.dryRun, () => attempt(method, `${url}?dry_run=true&force=true`));
  if (!isPlanned) preview.plan = preview.dryRun;
  // An application's own spec starts it again when it has failed, so there the gateway's effect must be shown.
  preview.isIdle = preview.dryRun?.action === 'none' && (noun === 'pool' || method === 'POST');
  preview.faults.push(...(preview.plan?.refusals ?? []).map(({ message }) => message));
  preview.doubts = [...new Set([...preview.doubts, ...(preview.plan?.doubts ?? [])])];
  return preview;
}

/** @param {Sizes} sizes */
function memoryPanel({ process: { bytes, slots }, container }) {
  const { cpus, mem, gpus, disk, ports } = container;
  const parts = MEMORY_PARTS.filter(([name]) => bytes[name] > 0);
  return panel(
    'Each TaskManager',
    h('span.muted', {}, `${size(bytes.total_process / MIB)} · ${plural(slots, 'slot')}`),
    h('div.memory', {}, bar(bytes.total_process, Object.fromEntries(parts.map(([name]) => [name, bytes[name]])))),
    h(
      'ul.memory-parts',
      {},
      parts.map(([name, label]) =>
        h(
          'li',
          { key: name, title: `${number(bytes[name])} bytes` },
          h('i.swatch', { class: name }),
          label,
          ' ',
          h('b', {}, size(bytes[name] / MIB)),
        ),
      ),
    ),
    facts({ Container: h('b', {}, `${resources({ cpus, mem, gpus, disk })} · ${plural(ports, 'port')}`) }),
  );
}

/** @param {DryRun} dryRun */
const changesPanel = (dryRun) =>
  panel(
    'What would change',
    '',
    dryRun.changes.length > 0 ? changeList(dryRun.changes, MOST_CHANGES_SHOWN) : h('p.muted', {}, 'No field differs.'),
    h('div.effect', {}, sentences([dryRun.effect])),
    stoppingList(dryRun),
  );

/** @param {Plan} plan @param {boolean} isSure Whether nothing is known against it. */
function placement(plan, isSure) {
  const { placements, waiting } = plan;
  /** @type {Map<string, {id: string, hostname: string, count: number}>} */
  const agents = new Map();
  for (const { agent_id: id, hostname } of placements)
    agents.set(id, { id, hostname, count: (agents.get(id)?.count ?? 0) + 1 });
  return [
    placements.length > 0 &&
      callout(
        isSure ? 'good' : 'plain',
        `${number(placements.length)} ${isSure ? 'would start' : 'would fit'} on ${plural(agents.size, 'agent')}`,
        h(
          'ul.row.landing',
          {},
          firstOf([...agents.values()], MOST_AGENTS_SHOWN, ({ id, hostname, count }) =>
            h('li', { key: id }, link('agents', id, hostname), h('span.muted', {}, `\u00a0×${number(count)}`)),
          ),
        ),
      ),
    waitingCallouts(plan),
    victimsCallout(plan, (id) => link('workers', id)),
    isSure && placements.length + waiting.length === 0 && h('p.muted', {}, 'No worker would start.'),
  ];
}

/** @param {'pool' | 'application'} noun @param {Preview} preview @param {import('./form-fields.js').Fault[]} faults */
export function previewPanels(noun, { sizes, plan, dryRun, doubts, isIdle }, faults) {
  const isRefused = faults.length > 0;
  return [
    sizes && memoryPanel(sizes),
    !isRefused && !isIdle && dryRun && dryRun.action !== 'create' && changesPanel(dryRun),
    panel(
      'What would happen',
      '',
      isRefused &&
        callout(
          'bad',
          'It would be refused',
          sentences(faults.map(({ field, text }) => (field ? `${field.label}: ${text}` : text))),
        ),
      doubts.length > 0 && callout('warn', 'This preview may not hold', sentences(doubts)),
      !isRefused && isIdle && dryRun
        ? callout('plain', 'Nothing', h('p', {}, link(`${noun}s`, dryRun.id), ' exists already with this spec.'))
        : plan && placement(plan, !isRefused && doubts.length === 0),
    ),
  ];
}

/** @param {string} text */
const shellQuote = (text) => `'${text.replaceAll("'", "'\\''")}'`;

/** @param {Change} change */
const curlCommand = ({ method, url, body, etag }) =>
  [
    `curl ${method === 'POST' ? '' : `-X ${method} `}${shellQuote(new URL(url, location.href).href)}`,
    token.get() && '-H "Authorization: Bearer $OFFERGATE_TOKEN"',
    etag && `-H ${shellQuote(`If-Match: ${etag}`)}`,
    "-H 'Content-Type: application/json'",
    `-d ${shellQuote(JSON.stringify(body))}`,
  ]
    .filter(Boolean)
    .join(' \\\n  ');

/** @param {string} command */
async function copy(command) {
  try {
    await navigator.clipboard.writeText(command);
    notify('Copied.');
  } catch {
    // Browsers have no clipboard for a page without TLS.
    getSelection()?.selectAllChildren(/** @type {HTMLElement} */ (document.getElementById('curl')));
    notify('The command is selected; copy it with the keyboard.');
  }
}

/** @param {Change} change */
export function curlPanel(change) {
  const command = curlCommand(change);
  return panel(
    'As a curl command',
    button('Copy', () => copy(command)),
    h('pre.code', { id: 'curl' }, command),
  );
}
