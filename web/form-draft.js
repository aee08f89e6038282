import { Consent } from './consequences.js';
import { valueAt } from './form-fields.js';
import { restoreText } from './form-secrets.js';
import { forget, keep, recall } from './kept.js';

/** @typedef {import('./form-fields.js').Field} Field */
/** @typedef {{base: Spec, etag?: string, status?: {owner: string, created_at: string}}} Version */

/** @type {Map<string, Draft>} By the form's address, so that a look at another page loses nothing. */
const drafts = new Map();

const randomHex = () =>
  Array.from(crypto.getRandomValues(new Uint8Array(5)), (byte) => byte.toString(16).padStart(2, '0')).join('');

/** What the user has typed into one form. All of it but the new secrets outlasts a reload. */
export class Draft {
  /** @type {Record<string, string>} Text by path, of the fields that were touched. */
  edits = {};
  /** @type {string | undefined} Of the version on which the edits began. */
  etag;
  /** Names what has no name. It is chosen here and not by the gateway, so that sending twice makes one. */
  serial;
  /** How often the edits were moved to a newer version. */
  moves = 0;
  /** @type {string[]} Why the gateway refused the draft as it now stands. */
  refusal = [];
  wasSent = false;
  consent = new Consent();
  /** @type {boolean | undefined} Whether the user opened or closed the folded section. */
  unfolded;
  /** @type {Record<string, unknown>} The stored value from which each edit began. */
  #origins = {};
  /** @type {Record<string, import('./form-secrets.js').Kept>} */
  #kept;
  /** @type {string | undefined} Tells what is being edited from a later one of the same name. */
  #createdAt;
  #key;

  /** @param {string} address @param {Version} version @returns {Draft} */
  static at(address, version) {
    const key = `draft@${address}`;
    const draft = drafts.get(key) ?? new Draft(key, version);
    drafts.set(key, draft);
    if (!draft.#createdAt || draft.#createdAt === version.status?.created_at) return draft;
    draft.discard();
    return Draft.at(address, version);
  }

  /** @param {string} key @param {Version} version */
  constructor(key, version) {
    const { kept = {}, etag, createdAt, serial = randomHex() } = recall(key) ?? {};
    this.#key = key;
    this.#kept = kept;
    this.#createdAt = createdAt;
    this.etag = etag;
    this.serial = String(serial);
    for (const path of Object.keys(kept)) {
      this.#origins[path] = valueAt(path, version.base);
      this.edits[path] = restoreText(kept[path], this.#origins[path], etag === version.etag);
    }
  }

  get isEmpty() {
    return Object.keys(this.edits).length === 0;
  }

  /** @param {Field} field @param {string} text @param {Version} version */
  edit({ path, toKeep }, text, { base, etag, status }) {
    if (!(path in this.edits)) this.#origins[path] = valueAt(path, base);
    this.edits[path] = text;
    this.#kept[path] = toKeep?.(text, this.#origins[path], this.#kept[path]) ?? { text };
    this.etag ??= etag;
    this.#createdAt = status?.created_at;
    this.refusal = [];
    keep(this.#key, { kept: this.#kept, etag: this.etag, createdAt: this.#createdAt, serial: this.serial });
  }

  /** Moves readable edits to a newer version. @param {Field[]} fields @param {Version} version */
  moveTo(fields, version) {
    this.etag = version.etag;
    ++this.moves;
    for (const field of fields.filter(({ path }) => path in this.edits)) {
      const { path, merge } = field;
      const stored = valueAt(path, version.base);
      const text = merge?.(this.edits[path], this.#origins[path], stored) ?? this.edits[path];
      this.#origins[path] = stored;
      this.edit(field, text, version);
    }
  }

  discard() {
    forget(this.#key);
    drafts.delete(this.#key);
  }
}
