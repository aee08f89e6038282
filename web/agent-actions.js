// What the operator can do to an agent. A host name addresses it, since that outlasts its id.
import { operatorButton } from './actions.js';
import { path } from './api.js';
import { confirmed } from './dialog.js';

/** @param {string} hostname @param {boolean} cordoned */
export const cordonButton = (hostname, cordoned) =>
  operatorButton(cordoned ? 'Uncordon' : 'Cordon', {
    method: cordoned ? 'DELETE' : 'PUT',
    url: path`v1/agents/${hostname}/cordon`,
    report({ cordoned: now, changed }) {
      if (now) return `${hostname} ${changed ? 'is cordoned, and takes no new workers' : 'was cordoned already'}.`;
      return `${hostname} ${changed ? 'is no longer cordoned' : 'was not cordoned'}.`;
    },
  });

const DRAIN_CONSEQUENCE =
  'It takes no new workers. Its workers are replaced elsewhere, and its applications stop and start again.';

/** @param {string} hostname @param {boolean} drained */
export const drainButton = (hostname, drained) =>
  operatorButton(drained ? 'End drain' : 'Drain', {
    method: drained ? 'DELETE' : 'PUT',
    url: path`v1/agents/${hostname}/drain`,
    ask: drained ? undefined : () => confirmed(`Drain ${hostname}?`, DRAIN_CONSEQUENCE, 'Drain agent'),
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
