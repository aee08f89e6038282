import { Consent } from './consequences.js';
import { forget, keep, recall } from './kept.js';

/** @type {Map<string, Draft>} By the form's address, so that a look at another page loses nothing. */
const drafts = new Map();

const randomHex = () =>
  Array.from(crypto.getRandomValues(new Uint8Array(5)), (byte) => byte.toString(16).padStart(2, '0')).join('');

/** What the user has typed into one form. All of it but the secrets outlasts a reload. */
export class Draft {
  /** @type {Record<string, string>} Text by path, of the fields that were touched. */
  edits = {};
  /** @type {string | undefined} Of the version on which the edits began. */
  etag;
  /** Names what has no name. It is chosen here and not by the gateway, so that sending twice makes one. */
  serial = randomHex();
  /** @type {string[]} Why the gateway refused the draft as it now stands. */
  refusal = [];
  wasSent = false;
  consent = new Consent();
  /** @type {boolean | undefined} Whether the user opened or closed the folded section. */
  unfolded;
  /** @type {Record<string, string>} */
  #withoutSecrets;
  #key;

  /** @param {string} address */
  static at(address) {
    const key = `draft@${address}`;
    const draft = drafts.get(key) ?? new Draft(key);
    drafts.set(key, draft);
    return draft;
  }

  /** @param {string} key */
  constructor(key) {
    Object.assign(this, recall(key));
    this.#key = key;
    this.#withoutSecrets = { ...this.edits };
  }

  get isEmpty() {
    return Object.keys(this.edits).length === 0;
  }

  /** @param {import('./form-fields.js').Field} field @param {string} text @param {string | undefined} etag */
  edit({ path, withoutSecrets = String }, text, etag) {
    this.edits[path] = text;
    this.#withoutSecrets[path] = withoutSecrets(text);
    this.goOnFrom(this.etag ?? etag);
  }

  /** @param {string | undefined} etag */
  goOnFrom(etag) {
    this.etag = etag;
    this.refusal = [];
    keep(this.#key, { edits: this.#withoutSecrets, etag, serial: this.serial });
  }

  discard() {
    forget(this.#key);
    drafts.delete(this.#key);
  }
}
