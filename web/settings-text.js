// Maps as text: lines of `key=value`, taken as typed, or the plain part of YAML, as in Flink's config.yaml.

const QUOTED = String.raw`"(?:[^"\\]|\\.)*"|'(?:[^']|'')*'`;
const SETTING = new RegExp(String.raw`^(${QUOTED}|[^\s:="'{[][^\s:=]*)\s*([:=])\s*(.*)$`);
const QUOTED_VALUE = new RegExp(String.raw`^(${QUOTED})(?:\s+#.*)?$`);
const LIST_ITEMS = new RegExp(String.raw`${QUOTED}|[^\s,][^,]*`, 'g');
/** Blocks, maps in braces, anchors, aliases and tags. */
const OTHER_YAML = /^([|>][-+\d]*$|\{|&\w|\*[\w-]+$|!!)/;

/** @param {string} text */
function unquote(text) {
  if (text.startsWith("'")) return text.slice(1, -1).replaceAll("''", "'");
  try {
    return text.startsWith('"') ? JSON.parse(text) : text;
  } catch {
    throw new Error('has an unknown escape; use single quotes');
  }
}

/** Flink separates a list's items with ";". @param {string[]} items */
function joinItems(items) {
  if (items.some((item) => item.includes(';'))) throw new Error('has a “;” in a list; write the list as key=a;b');
  return items.join(';');
}

/** What follows a colon or a dash. @param {string} text @returns {string | undefined} */
function readValue(text) {
  const [, quoted] = text.match(QUOTED_VALUE) ?? [];
  if (quoted) return unquote(quoted);
  const plain = text.replace(/(^|\s)#.*/, '').trim();
  if (/^\[.*\]$/.test(plain))
    return joinItems((plain.slice(1, -1).match(LIST_ITEMS) ?? []).map((item) => readValue(item) ?? ''));
  if (OTHER_YAML.test(plain) || /^["']|^\[[^\]]*$/.test(plain))
    throw new Error('is more YAML than this field reads; put the value on that line as key=value');
  return plain || undefined;
}

/**
 * @param {string} text
 * @param {{nested: boolean}} options With `nested`, indented keys are joined with dots, and lists with ";".
 * @returns {Record<string, string>} Throws what is wrong with the text.
 */
export function readSettings(text, { nested }) {
  /** @type {Map<string, string>} */
  const settings = new Map();
  /** @typedef {{key: string, indent: number, holds?: 'value' | 'keys' | 'items', items: string[], line: number}} Level */
  /** @type {Level[]} The keys that the present line may lie under, outermost first. */
  const levels = [];
  /** @type {Level[]} */
  const all = [];

  /** @param {string} content @param {number} indent @param {number} line */
  function readLine(content, indent, line) {
    const isItem = /^-(\s|$)/.test(content);
    // YAML lets a list stand as far left as its key.
    while (levels.length > 0 && levels[levels.length - 1].indent >= indent + Number(isItem)) levels.pop();
    const parent = levels.at(-1);
    const kind = isItem ? 'items' : 'keys';
    if (parent && !nested) throw new Error('is nested, which this field cannot be; write each line as NAME=value');
    if (parent && (parent.holds ??= kind) !== kind)
      throw new Error(`does not fit under ${parent.key}; check its indent`);
    if (isItem && parent) {
      if (/^-\s+[^\s"']+:(\s|$)/.test(content)) throw new Error('is a map in a list; write the list as key=a;b');
      parent.items.push(readValue(content.slice(1).trim()) ?? '');
      settings.set(parent.key, joinItems(parent.items));
      return;
    }
    const [, name, sign, rest] = content.match(SETTING) ?? [];
    if (!name) throw new Error(`is not a setting; write it as ${nested ? 'key: value' : 'NAME=value'}`);
    const key = (parent ? `${parent.key}.` : '') + unquote(name);
    const value = sign === '=' ? rest : readValue(rest);
    if (settings.has(key) && value !== undefined) throw new Error(`repeats ${key}; keep one of them`);
    if (value !== undefined) settings.set(key, value);
    /** @type {Level} */
    const level = { key, indent, holds: value === undefined ? undefined : 'value', items: [], line };
    levels.push(level);
    all.push(level);
  }

  text.split('\n').forEach((line, index) => {
    try {
      if (!/^\s*(#|$|---\s*$)/.test(line)) readLine(line.trim(), line.search(/\S/), index + 1);
    } catch (cause) {
      throw new Error(`line ${index + 1} ${/** @type {Error} */ (cause).message}`, { cause });
    }
  });
  const empty = all.find(({ holds }) => !holds);
  if (empty) throw new Error(`line ${empty.line} gives ${empty.key} no value; for an empty one, write ""`);
  return Object.fromEntries(settings);
}

/** Text that `readSettings` reads as the same map. @param {Record<string, string>} settings @param {'=' | ': '} sign */
export function showSettings(settings, sign) {
  const line = (/** @type {[string, string]} */ [key, value]) => {
    const name = /^\w[^\s:="']*$/.test(key) ? key : JSON.stringify(key);
    const isPlain = (sign === '=' ? /^(\S(.*\S)?)?$/ : /^(?!.*\s#)[\w/(-](.*\S)?$/).test(value);
    return isPlain ? name + sign + value : `${name}: ${JSON.stringify(value)}`;
  };
  return Object.entries(settings).map(line).join('\n');
}

/** @typedef {[string, string | null][]} Changes To a map, where null removes a key. */

/** @param {Record<string, string>} before @param {Record<string, string>} after @returns {Changes} */
export function changesOf(before, after) {
  const keys = [...new Set([...Object.keys(after), ...Object.keys(before)])];
  return keys
    .filter((key) => before[key] !== after[key])
    .map((key) => [key, Object.hasOwn(after, key) ? after[key] : null]);
}

/** @param {Record<string, string>} settings @param {Changes} changes */
export function withChanges(settings, changes) {
  const changed = new Map(Object.entries(settings));
  for (const [key, value] of changes) {
    if (value === null) changed.delete(key);
    else changed.set(key, value);
  }
  return Object.fromEntries(changed);
}

/** One a line where that reads back the same, and else as JSON. @param {string[]} words */
export const showWords = (words) =>
  words.every((word) => /^[^\s[](.*\S)?$/.test(word)) ? words.join('\n') : JSON.stringify(words);
