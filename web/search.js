// What the text in a table's search field means. It is written as a form's constraints are.

/** @typedef {(value: string, listed: string[]) => boolean} Admits Whether a field passes `name:v1,v2`. */

/** @type {Admits} */
const isListed = (value, listed) => listed.includes(value);

/** As the gateway judges an attribute in Spark's form of constraints. @type {Admits} */
export function passesConstraint(value, listed) {
  const items = value.slice(1, -1).split(/,\s*/);
  if (/^\{.*\}$/.test(value)) return listed.every((item) => items.includes(item));
  if (/^-?[\d.]+$/.test(value) && Number.isFinite(Number(value)))
    return listed.some((least) => Number(value) >= Number(least));
  if (!/^\[.*\]$/.test(value)) return isListed(value, listed);
  const ranges = items.map((range) => range.split('-').map(Number));
  return listed.map(Number).some((item) => ranges.some(([begin, end = begin]) => begin <= item && item <= end));
}

/**
 * Whether a row has every word of `query`, in its text or in its fields. The "@" of a field's name may be left out.
 * @param {string} query @param {string} text @param {Record<string, string | undefined>} fields @param {Admits} admits
 */
export function isFound(query, text, fields, admits = isListed) {
  const pairs = Object.entries(fields).flatMap(([name, value]) =>
    value ? [[name.toLowerCase(), value.toLowerCase()]] : [],
  );
  const hasWord = (/** @type {string} */ word) => {
    if (text.toLowerCase().includes(word)) return true;
    const [, wanted, values] = word.match(/^([^:]+):(.*)/) ?? [];
    if (!wanted) return pairs.some(([name, value]) => name.startsWith(word) || value.includes(word));
    const listed = values.split(',').filter(Boolean);
    return pairs.some(
      ([name, value]) => [wanted, `@${wanted}`].includes(name) && (listed.length === 0 || admits(value, listed)),
    );
  };
  return query
    .toLowerCase()
    .replace(/,\s+/g, ',')
    .split(/[\s;]+/)
    .every(hasWord);
}
