// What the gateway says that a change does: the fields that differ, and what would be lost.
import { h } from './dom.js';
import { sentence } from './format.js';
import { callout, checkbox, foldedAfter, message } from './widgets.js';

/** @param {string} tag @param {unknown} json */
const value = (tag, json) => json !== undefined && h(tag, {}, JSON.stringify(json));

/** @param {FieldChange[]} changes @param {number} most How many are in sight at first. */
export const changeList = (changes, most) =>
  foldedAfter('ul.changes', changes, most, ({ path, from, to }) =>
    h('li.row', { key: path }, h('b', {}, path), ' ', value('del', from), ' ', value('ins', to)),
  );

/** @param {string[]} texts */
export const sentences = (texts) => texts.map((text) => message(sentence(text)));

/** @param {string} url */
export const forced = (url) => `${url}?force=true`;

/** A user's leave to lose something. It holds for the losses that were shown, and for no others. */
export class Consent {
  #accepted = '';

  /** @param {string[]} losses */
  covers(losses) {
    return losses.length > 0 && this.#accepted === losses.join('\n');
  }

  /** @param {string[]} losses @param {() => void} redraw */
  ask(losses, redraw) {
    const key = losses.join('\n');
    const onchange = (/** @type {Event} */ { target }) => {
      this.#accepted = /** @type {HTMLInputElement} */ (target).checked ? key : '';
      redraw();
    };
    // Other losses get a new box, which has not been ticked.
    return lossesCallout(losses, checkbox('Do it anyway', { key, checked: this.covers(losses), onchange }));
  }
}

/** @param {string[]} losses @param {Content} [control] */
export const lossesCallout = (losses, control) =>
  losses.length > 0 && callout('bad', 'What would be lost', sentences(losses), control);
