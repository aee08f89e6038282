// What an application's owner can do to it.
import { actionButton } from './actions.js';
import { path } from './api.js';
import { stateOf } from './application-status.js';
import { numberField } from './dialog.js';
import { h } from './dom.js';
import { previewed } from './preview-dialog.js';
import { startChoice } from './start-choice.js';
import { actsFor } from './store.js';
import { checkbox } from './widgets.js';

/** @typedef {import('./actions.js').Action} Action */

const LARGEST_PARALLELISM = 32_768;
/** The gateway waits up to 20 s for the savepoint. */
const DELETE_TIMEOUT_MS = 35_000;

/** @param {Application} application */
const urlOf = ({ id }) => path`v1/applications/${id}`;

/** @param {Application} application */
const reportState = ({ id, status }) => `${id} is ${stateOf(status)}.`;

/** @param {Application} application @returns {Action} */
const savepoint = (application) => ({
  method: 'POST',
  url: `${urlOf(application)}/savepoints`,
  report: ({ status }) => `Savepoint ${status.savepoint_in_progress.number} of ${application.id} has begun.`,
});

/** @param {Application} application @returns {Action} */
function scale(application) {
  const present = String(application.parallelism ?? (application.status.parallelism || 1));
  return {
    ...previewed('PATCH', urlOf(application), {
      title: `Scale ${application.id}`,
      verb: 'Scale application',
      controls: () =>
        numberField('Parallelism', { name: 'parallelism', min: 1, max: LARGEST_PARALLELISM, value: present }),
      choice: ({ parallelism = present }) => (parallelism ? { body: { parallelism: Number(parallelism) } } : undefined),
    }),
    report: ({ id, parallelism, status }) => `${id} wants a parallelism of ${parallelism}, and is ${stateOf(status)}.`,
  };
}

/** @param {Application} application @param {'Suspend' | 'Resume'} verb @returns {Action} */
const suspendOrResume = (application, verb) => ({
  ...previewed('PATCH', urlOf(application), {
    title: `${verb} ${application.id}?`,
    verb: `${verb} application`,
    danger: verb === 'Suspend',
    choice: () => ({ body: { suspended: verb === 'Suspend' } }),
  }),
  report: reportState,
});

/** @param {Application} application @param {string} [from] The savepoint that is chosen at first. @returns {Action} */
export function restart(application, from) {
  const { controls, bodyOf } = startChoice(application, [['', 'Its latest state']], from);
  return {
    ...previewed('POST', `${urlOf(application)}/restart`, {
      title: `Restart ${application.id}?`,
      verb: 'Restart application',
      danger: true,
      controls,
      choice(values) {
        const body = bodyOf(values);
        return body && { body };
      },
    }),
    report: reportState,
  };
}

/** @param {Application} application @param {ApplicationVersion} target @returns {Action} */
export function rollBack(application, { version, savepoint: own }) {
  /** @type {[string, string][]} */
  const usual = [['', 'The present state']];
  if (own) usual.push(['savepoint', `The savepoint that version ${version} was stopped with`]);
  const { controls, bodyOf } = startChoice(application, usual);
  return {
    ...previewed('POST', `${urlOf(application)}/rollback`, {
      title: `Roll ${application.id} back to version ${version}?`,
      verb: 'Roll back application',
      danger: true,
      controls,
      choice(values) {
        const body = bodyOf(values);
        return body && { body: { version, ...body } };
      },
    }),
    report: ({ id, status }) => `${id} goes back to version ${version}, and is ${stateOf(status)}.`,
  };
}

/** @param {Application} application @returns {Action} */
const remove = (application) => ({
  ...previewed('DELETE', urlOf(application), {
    title: `Delete ${application.id}?`,
    verb: 'Delete application',
    danger: true,
    controls: () =>
      application.jar &&
      application.state_dir &&
      application.status.jobmanager &&
      checkbox('Take no savepoint', { name: 'force' }),
    choice: ({ force }) => ({ force: Boolean(force) }),
  }),
  timeoutMs: DELETE_TIMEOUT_MS,
  report({ id, deleted, savepoint: last }) {
    if (!deleted) return `${id} is deleted once its savepoint is complete.`;
    return last ? `Deleted ${id}. Its last savepoint is ${last}` : `Deleted ${id}.`;
  },
  afterwards: ({ reply }) => (reply.deleted ? '#/applications' : undefined),
});

/** @param {Application} application */
export function applicationActions(application) {
  const { id, jar, state_dir: folder, suspended, status } = application;
  // A job that was stopped through Flink is suspended, although its spec is not.
  const verb = suspended || status.phase === 'suspended' ? 'Resume' : 'Suspend';
  return (
    actsFor(status.owner) && [
      status.phase === 'running' && jar && folder && actionButton('Savepoint', savepoint(application)),
      jar && actionButton('Scale', scale(application)),
      h('a.button', { href: path`#/applications/${id}/upgrade` }, 'Upgrade'),
      actionButton(verb, suspendOrResume(application, verb)),
      actionButton('Restart', restart(application)),
      actionButton('Delete', remove(application), { class: 'danger' }),
    ]
  );
}
