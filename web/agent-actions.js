// What the operator can do to an agent. A host name addresses it, since that outlasts its id.
import { operatorButton } from './actions.js';
import { path } from './api.js';
import { previewed } from './preview-dialog.js';

/**
 * Closing an agent asks first, and opening it does not.
 * @param {string} url @param {boolean} isClosed @param {import('./preview-dialog.js').Question} question
 */
const toggle = (url, isClosed, question) => (isClosed ? { method: 'DELETE', url } : previewed('PUT', url, question));

/** @param {string} hostname @param {boolean} cordoned */
export const cordonButton = (hostname, cordoned) =>
  operatorButton(cordoned ? 'Uncordon' : 'Cordon', {
    ...toggle(path`v1/agents/${hostname}/cordon`, cordoned, { title: `Cordon ${hostname}?`, verb: 'Cordon agent' }),
    report({ cordoned: now, changed }) {
      if (now) return `${hostname} ${changed ? 'is cordoned, and takes no new workers' : 'was cordoned already'}.`;
      return `${hostname} ${changed ? 'is no longer cordoned' : 'was not cordoned'}.`;
    },
  });

/** @param {string} hostname @param {boolean} drained */
export const drainButton = (hostname, drained) =>
  operatorButton(drained ? 'End drain' : 'Drain', {
    ...toggle(path`v1/agents/${hostname}/drain`, drained, {
      title: `Drain ${hostname}?`,
      verb: 'Drain agent',
      danger: true,
    }),
    report({ draining, cordoned, changed }) {
      if (draining) return changed ? `Draining ${hostname}.` : `${hostname} was being drained already.`;
      const outcome = changed ? `The drain of ${hostname} has ended.` : `${hostname} was not being drained.`;
      return cordoned ? `${outcome} It is still cordoned.` : outcome;
    },
  });

/** @param {Agent} agent */
export const clearAvoidanceButton = ({ hostname, avoided }) =>
  avoided.length > 0 &&
  operatorButton('Clear avoidance', {
    method: 'DELETE',
    url: path`v1/agents/${hostname}/avoidance`,
    report: ({ changed }) => `${hostname} ${changed ? 'is no longer avoided' : 'was not avoided any more'}.`,
  });
