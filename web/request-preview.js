// What the form's pool would be: its memory, its place, and the same request for a shell.
import { token } from './api.js';
import { h } from './dom.js';
import { MIB, number, plural, resources, size } from './format.js';
import { notify } from './store.js';
import { bar, button, facts, firstOf, link, panel, reasonList } from './widgets.js';

const MOST_AGENTS_SHOWN = 24;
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

/** @param {Sizes} sizes */
export function memoryPanel({ process: { bytes, slots }, container }) {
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

/** @param {Plan} plan */
export function placementPanel({ placements, waiting: [waiting] }) {
  /** @type {Map<string, {id: string, hostname: string, count: number}>} */
  const agents = new Map();
  for (const { agent_id: id, hostname } of placements)
    agents.set(id, { id, hostname, count: (agents.get(id)?.count ?? 0) + 1 });
  return panel(
    'Where they would land',
    '',
    placements.length > 0 &&
      h(
        'div.callout.good',
        {},
        h('b', {}, `${number(placements.length)} would start on ${plural(agents.size, 'agent')}`),
        h(
          'ul.row.landing',
          {},
          firstOf([...agents.values()], MOST_AGENTS_SHOWN, ({ id, hostname, count }) =>
            h('li', { key: id }, link('agents', id, hostname), h('span.muted', {}, `\u00a0×${number(count)}`)),
          ),
        ),
      ),
    waiting &&
      h('div.callout.warn', {}, h('b', {}, `${number(waiting.count)} would wait`), reasonList(waiting.reasons)),
    placements.length === 0 && !waiting && h('p.muted', {}, 'With a count of 0, nothing starts.'),
  );
}

/** @param {string} text */
const shellQuote = (text) => `'${text.replaceAll("'", "'\\''")}'`;

/** @param {object} pool */
const curlCommand = (pool) =>
  [
    `curl ${shellQuote(new URL('v1/pools', location.href).href)}`,
    token.get() && '-H "Authorization: Bearer $OFFERGATE_TOKEN"',
    "-H 'Content-Type: application/json'",
    `-d ${shellQuote(JSON.stringify(pool))}`,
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

/** @param {object} pool */
export function curlPanel(pool) {
  const command = curlCommand(pool);
  return panel(
    'As a curl command',
    button('Copy', () => copy(command)),
    h('pre.code', { id: 'curl' }, command),
  );
}
