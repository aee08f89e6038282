import { ApiError, path, request } from './api.js';
import { lastStates, UNFINISHED_ESCAPE, withoutEscapes } from './format.js';

const PAGE_BYTES = 64 * 1024;
const FOLLOW_BYTES = 256 * 1024;
/** Following holds no more than this, and skips ahead when it is further behind. */
const MOST_BYTES = 1024 * 1024;

/**
 * The part of one stream of a worker that has been read. It grows at both ends, in pieces that change only where a line
 * is written over, so that a selection in them holds.
 */
export class LogWindow {
  /** @type {{offset: number, text: string}[]} As they are shown. */
  pieces = [];
  /** Why the last read failed. */
  problem = '';
  isRead = false;
  hasEnded = false;
  /** @type {{offset: number, text: string}[]} With their carriage returns. */
  #written = [];
  #next = 0;
  /** What following last jumped over. */
  #gap = { from: 0, to: 0 };
  /** Held back until the rest of it is read, since a page can end within a colour code. */
  #unfinished = '';
  #reading = Promise.resolve();
  #isFollowing = false;
  #url;

  /** @param {string} worker @param {string} stream */
  constructor(worker, stream) {
    this.#url = path`v1/workers/${worker}/logs?stream=${stream}`;
  }

  /** The byte at which the text begins. */
  get offset() {
    return this.#written[0]?.offset ?? 0;
  }

  /** The bytes just before the text that were never read, though earlier ones were. */
  get skipped() {
    return this.offset <= this.#gap.to ? Math.max(0, this.offset - this.#gap.from) : 0;
  }

  /** Reads what has been written since. @param {() => boolean} mayDrop Whether text that is shown may go. */
  async readOn(mayDrop) {
    if (this.hasEnded || this.#isFollowing) return;
    this.#isFollowing = true;
    await this.#inTurn(async () => {
      const page = this.isRead ? await this.#read(`offset=${this.#next}&bytes=${FOLLOW_BYTES}`) : undefined;
      // A file that has shrunk was begun again.
      const isAdrift = page && (page.size < this.#next || page.size - page.next > MOST_BYTES);
      if (page && !isAdrift) {
        this.#append(page);
      } else if (!page || mayDrop()) {
        const end = await this.#readBack('');
        this.#gap = { from: page ? this.#next : end.offset, to: end.offset };
        this.#append(end, true);
      }
      const pieces = this.#written;
      while (mayDrop() && pieces.length > 1 && this.#next - this.offset > MOST_BYTES) pieces.shift();
      this.#compose();
    });
    this.#isFollowing = false;
  }

  readEarlier() {
    return this.#inTurn(async () => {
      if (this.offset === 0) return;
      const { offset, text } = await this.#readBack(`&before=${this.offset}`);
      this.#written.unshift({ offset, text: withoutEscapes(text) });
      this.#compose();
    });
  }

  #compose() {
    const texts = lastStates(this.#written.map(({ text }) => text));
    this.pieces = this.#written.map(({ offset }, index) => ({ offset, text: texts[index] }));
  }

  /** @param {() => Promise<void>} step */
  #inTurn(step) {
    return (this.#reading = this.#reading.then(step).then(
      () => void (this.problem = ''),
      (error) => {
        if (!(error instanceof ApiError)) throw error;
        this.problem = error.message || 'The gateway did not answer.';
        this.hasEnded ||= error.status === 410;
      },
    ));
  }

  /** @param {string} query @returns {Promise<LogPage>} */
  #read(query) {
    return request('GET', `${this.#url}&${query}`);
  }

  /** A page that begins with a whole line, if it has one. @param {string} before */
  async #readBack(before) {
    const page = await this.#read(`bytes=${PAGE_BYTES}${before}`);
    const [partial] = (page.offset > 0 && page.text.match(/^[^\n\ufffd]*\n(?!$)/)) || [''];
    return { ...page, text: page.text.slice(partial.length), offset: page.offset + new Blob([partial]).size };
  }

  /** @param {LogPage} page */
  #append({ text, offset, next, ended }, afresh = false) {
    const whole = (afresh ? '' : this.#unfinished) + text;
    [this.#unfinished] = whole.match(UNFINISHED_ESCAPE) ?? [''];
    if (afresh) this.#written = [];
    if (text)
      this.#written.push({ offset, text: withoutEscapes(whole.slice(0, whole.length - this.#unfinished.length)) });
    this.#next = next;
    this.isRead = true;
    this.hasEnded = ended;
  }
}
