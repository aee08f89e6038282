// Questions that must be answered before a change is sent.
import { h, holdFocus, patch } from './dom.js';
import { button } from './widgets.js';

/** A modal form. It opens with the first `show`. */
export class Dialog {
  #element = document.body.appendChild(document.createElement('dialog'));
  /** @type {FormData | undefined} */
  #given;
  #wasShown = false;

  /**
   * @param {string} question
   * @param {string} verb The label of the button that says yes.
   * @param {{danger?: boolean}} [options] With `danger`, Enter alone says no.
   */
  constructor(question, verb, { danger = false } = {}) {
    this.question = question;
    this.verb = verb;
    this.danger = danger;
    const restoreFocus = holdFocus();
    this.#element.setAttribute('aria-label', question);
    // The second half of the double-click that opened it must not answer it.
    this.#element.addEventListener('click', (event) => event.detail > 1 && event.preventDefault());
    /** @type {Promise<FormData | undefined>} Of its named controls, or nothing when the user cancels. */
    this.answer = new Promise((resolve) => {
      this.#element.onclose = () => {
        this.#element.remove();
        restoreFocus();
        resolve(this.#given);
      };
    });
  }

  get isOpen() {
    return this.#element.open;
  }

  /** @param {Content} body */
  show(body, maySayYes = true) {
    const onsubmit = (/** @type {SubmitEvent} */ event) => {
      event.preventDefault();
      this.#given = new FormData(/** @type {HTMLFormElement} */ (event.target));
      this.#element.close();
    };
    const buttons = h(
      'div.row.answers',
      {},
      button('Cancel', () => this.#element.close(), { autofocus: this.danger }),
      h('button.primary', { class: this.danger && 'danger', disabled: !maySayYes }, this.verb),
    );
    patch(this.#element, h('form', { onsubmit }, h('h2', {}, this.question), body, buttons));
    if (!this.#wasShown) this.#element.showModal();
    this.#wasShown = true;
  }
}

/** A field for a whole number, which typing replaces. @param {string} label @param {Record<string, unknown>} props */
export function numberField(label, props) {
  const onfocus = (/** @type {Event} */ { target }) => /** @type {HTMLInputElement} */ (target).select();
  return h('label.field', {}, label, h('input', { type: 'number', required: true, onfocus, ...props }));
}
