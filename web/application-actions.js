// What an application's owner can do to it.
import { actionButton } from './actions.js';
import { path } from './api.js';
import { confirmed } from './dialog.js';
import { h } from './dom.js';
import { actsFor } from './store.js';

/** @typedef {import('./actions.js').Action} Action */

/** @param {Application} application */
const urlOf = ({ id }) => path`v1/applications/${id}`;

/** What a stop does to its state. @param {Application} application */
function fateOfState({ jar, state_dir: folder, upgrade }) {
  if (!jar) return 'The jobs of this session cluster stop.';
  if (!folder) return 'The job stops, and its state is lost.';
  return upgrade === 'savepoint' ? 'The job stops with a savepoint.' : `The job stops as for a ${upgrade} upgrade.`;
}

/** @param {Application} application @returns {Action} */
const savepoint = (application) => ({
  method: 'POST',
  url: `${urlOf(application)}/savepoints`,
  report: ({ status }) => `Savepoint ${status.savepoint_in_progress.number} of ${application.id} has begun.`,
});

/** @param {Application} application @returns {Action} */
function suspendOrResume(application) {
  const { id, suspended } = application;
  const consequence = `${fateOfState(application)} Its resources are free until you resume it.`;
  return {
    method: 'PATCH',
    url: urlOf(application),
    body: { suspended: !suspended },
    ask: suspended ? undefined : () => confirmed(`Suspend ${id}?`, consequence, 'Suspend application'),
    report(reply) {
      if (!reply.suspended) return `${id} is no longer suspended.`;
      return reply.status.phase === 'suspended' ? `${id} is suspended.` : `Suspending ${id}.`;
    },
  };
}

/** @param {Application} application @returns {Action} */
const restart = (application) => ({
  method: 'POST',
  url: `${urlOf(application)}/restart`,
  ask: () =>
    confirmed(`Restart ${application.id}?`, `${fateOfState(application)} Then it starts again.`, 'Restart application'),
  report: ({ id, status }) => `${id} is ${status.phase}.`,
});

/** @param {Application} application @returns {Action} */
const remove = (application) => ({
  method: 'DELETE',
  url: urlOf(application),
  ask: () =>
    confirmed(
      `Delete ${application.id}?`,
      'All its workers stop without a savepoint. What it has written stays on disk.',
      'Delete application',
    ),
  report: ({ id }) => `Deleted ${id}.`,
  afterwards: () => '#/applications',
});

/** @param {Application} application */
export function applicationActions(application) {
  const { id, jar, state_dir: folder, suspended, status } = application;
  return (
    actsFor(status.owner) && [
      status.phase === 'running' && jar && folder && actionButton('Savepoint', savepoint(application)),
      h('a.button', { href: path`#/applications/${id}/upgrade` }, 'Upgrade'),
      actionButton(suspended ? 'Resume' : 'Suspend', suspendOrResume(application)),
      !suspended && actionButton('Restart', restart(application)),
      actionButton('Delete', remove(application), { class: 'danger' }),
    ]
  );
}
