// What of a field's text may outlast a reload. A stored value is left out, and read from the gateway again.
import { changesOf, readSettings, showSettings, showWords, withChanges } from './settings-text.js';

/**
 * @typedef {object} Kept
 * @property {string} [text] All of it, where nothing in it may be secret.
 * @property {(string | number)[]} [words] A number stands for the stored word at that place.
 * @property {import('./settings-text.js').Changes} [changes] To the stored map.
 * @property {'=' | ': '} [sign] With which that map is shown.
 * @property {boolean} [isCut] More was typed after `changes`, and could not be read.
 */

export const NOT_KEPT = '(not kept)';
/** The words that make a Flink key secret, and a URL with a password or a signature. */
const SECRET =
  /passw|secret|token|credential|api-?key|access[-.]?key|service-key|auth-params|basic-auth|jaas\.config|http-headers|account\.key|:\/\/\S*[@?]/i;
/** The tokens of a language model. */
const NO_CREDENTIAL = /(?<![a-z])(max|min|num)[-_.]?([a-z]+[-_.])?tokens|tokeni[sz]/gi;
const OPTION = /^--?[a-z][\w.-]*$/i;

/** @param {string} text */
export const looksSecret = (text) => SECRET.test(text.replace(NO_CREDENTIAL, ''));

/** @param {string} text @returns {Kept} */
export const keepText = (text) => ({ text: looksSecret(text) ? NOT_KEPT : text });

/** @param {string[]} words @param {string[]} stored @returns {Kept} */
export function keepWords(words, stored) {
  let isValue = false;
  let isUnderSecretName = false;
  return {
    words: words.map((word) => {
      // The word after a telling name is its value, even if it looks like an option.
      const isOption = OPTION.test(word) && !isValue;
      const isSecret = !isOption && (isUnderSecretName || looksSecret(word));
      isValue = !isValue && looksSecret(word) && !/=.|:\/\//.test(word);
      isUnderSecretName = isValue || (isUnderSecretName && !isOption);
      if (!isSecret) return word;
      return stored.includes(word) ? stored.indexOf(word) : NOT_KEPT;
    }),
  };
}

/**
 * @param {{nested: boolean, sign: '=' | ': ', isSecret: (text: string) => boolean}} kind
 * @param {string} text @param {Record<string, string>} stored @param {Kept | undefined} earlier
 * @returns {Kept}
 */
export function keepSettings({ nested, sign, isSecret }, text, stored, earlier) {
  try {
    const typed = readSettings(text, { nested });
    /** @type {import('./settings-text.js').Changes} */
    const changes = changesOf(stored, typed).map(([key, value]) => [
      key,
      value && isSecret(`${key} ${value}`) ? NOT_KEPT : value,
    ]);
    return { sign, changes, text: isSecret(text) || Object.keys(typed).some(isSecret) ? undefined : text };
  } catch {
    // Half-typed text has no keys to go by, and nesting can split a telling word.
    const mayBeSecret = isSecret(text) || /key/i.test(text);
    return { sign, changes: earlier?.changes ?? [], isCut: true, text: mayBeSecret ? undefined : text };
  }
}

/**
 * The field's text after a reload.
 * @param {Kept} kept @param {any} stored @param {boolean} isSameVersion As that on which it was typed.
 */
export function restoreText({ text, words, changes, sign = '=', isCut }, stored, isSameVersion) {
  const storedWord = (/** @type {number} */ place) => (isSameVersion && stored[place]) || NOT_KEPT;
  if (words) return showWords(words.map((word) => (typeof word === 'string' ? word : storedWord(word))));
  if (!changes || (text !== undefined && isSameVersion)) return text ?? '';
  return [showSettings(withChanges(stored ?? {}, changes), sign), isCut && NOT_KEPT].filter(Boolean).join('\n');
}
