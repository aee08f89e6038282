// How workers' output is shown.
import { h } from './dom.js';
import { lastStates, MIB, sentence, size, withoutEscapes } from './format.js';
import { LogWindow } from './log-window.js';
import { redraw } from './store.js';
import { button, panel } from './widgets.js';

const STREAMS = { stdout: 'Standard output', stderr: 'Standard error', log: 'Flink’s log' };
/** In pixels: a view this near the end counts as at the end. */
const SLACK = 4;

const scroller = () => document.getElementById('output');

/** @param {string} text */
const problemNote = (text) => h('p.warn-text.message', {}, sentence(text));

/** One worker's output, a stream at a time. It follows while the view is at the end. */
export class Output {
  #stream = 'stdout';
  #isPaused = false;
  #windows;

  /** @param {string} worker */
  constructor(worker) {
    this.#windows = Object.fromEntries(Object.keys(STREAMS).map((name) => [name, new LogWindow(worker, name)]));
  }

  async follow() {
    if (this.#isPaused) return;
    const holdsSelection = () =>
      getSelection()?.type === 'Range' && scroller()?.contains(getSelection()?.anchorNode ?? null);
    await this.#windows[this.#stream].readOn(() => !this.#isPaused && !holdsSelection());
    redraw();
  }

  render() {
    const window = this.#windows[this.#stream];
    const { pieces, problem, offset, skipped, isRead, hasEnded } = window;
    const choice = (/** @type {[string, string]} */ [name, label]) =>
      button(label, () => this.#show(name), { class: 'chip', 'aria-pressed': String(name === this.#stream) });
    let progress = isRead && !problem && (hasEnded ? 'Ended' : 'Following');
    if (this.#isPaused && !hasEnded) progress = 'Paused';
    return panel(
      'Output',
      h(
        'div.row',
        {},
        progress && h('span.muted', {}, progress),
        this.#isPaused && button('To the end', () => this.#show(this.#stream), { class: 'chip' }),
        Object.entries(STREAMS).map(choice),
      ),
      problem && problemNote(problem),
      skipped > 0 &&
        problemNote(`${size(Math.max(0.1, skipped / MIB))} were skipped to catch up. “Earlier output” reads them.`),
      pieces.length === 0
        ? !problem && h('p.muted', {}, isRead ? 'Nothing has been written.' : 'Reading…')
        : h(
            'div.log',
            { key: this.#stream, id: 'output', tabindex: 0, onscroll: () => this.#noteScroll() },
            h(
              'pre',
              {},
              pieces.map((piece) => h('span', { key: piece.offset }, piece.text)),
            ),
            offset > 0 && button('Earlier output', () => window.readEarlier().then(redraw)),
          ),
    );
  }

  /** @param {string} stream */
  #show(stream) {
    this.#stream = stream;
    this.#isPaused = false;
    scroller()?.scrollTo(0, 0);
    redraw();
    this.follow();
  }

  #noteScroll() {
    // The column is reversed, so 0 is the end.
    const isPaused = (scroller()?.scrollTop ?? 0) < -SLACK;
    if (isPaused === this.#isPaused) return;
    this.#isPaused = isPaused;
    redraw();
  }
}

/** @param {LastOutput} status */
export const lastOutputPanel = ({ last_output: text, last_output_problem: problem }) =>
  (text || problem) &&
  panel(
    'Last output of the last failed worker',
    '',
    text
      ? h('div.log', { tabindex: 0 }, h('pre', {}, lastStates([withoutEscapes(text)])))
      : problem && problemNote(problem),
  );
