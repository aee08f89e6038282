// Questions that must be answered before a change is sent.
import { h, holdFocus, patch } from './dom.js';
import { button } from './widgets.js';

/**
 * @param {string} question
 * @param {string} verb The label of the button that says yes.
 * @param {Content} body Its named controls make up the answer.
 * @param {{danger?: boolean}} [options] With `danger`, Enter alone says no.
 * @returns {Promise<FormData | undefined>} Nothing when the user cancels.
 */
export function askFor(question, verb, body, { danger = false } = {}) {
  const restoreFocus = holdFocus();
  const dialog = document.body.appendChild(document.createElement('dialog'));
  dialog.setAttribute('aria-label', question);
  /** @type {FormData | undefined} */
  let answer;
  const onsubmit = (/** @type {SubmitEvent} */ event) => {
    event.preventDefault();
    answer = new FormData(/** @type {HTMLFormElement} */ (event.target));
    dialog.close();
  };
  // The second half of the double-click that opened it must not answer it.
  dialog.addEventListener('click', (event) => event.detail > 1 && event.preventDefault());
  patch(
    dialog,
    h(
      'form',
      { onsubmit },
      h('h2', {}, question),
      body,
      h(
        'div.row',
        {},
        button('Cancel', () => dialog.close(), { autofocus: danger }),
        h('button.primary', { class: danger && 'danger' }, verb),
      ),
    ),
  );
  dialog.showModal();
  return new Promise((resolve) => {
    dialog.onclose = () => {
      dialog.remove();
      restoreFocus();
      resolve(answer);
    };
  });
}

/** Asks before a step that cannot be undone. @param {string} question @param {string} consequence @param {string} verb */
export const confirmed = async (question, consequence, verb) =>
  Boolean(await askFor(question, verb, h('p.muted', {}, consequence), { danger: true }));
