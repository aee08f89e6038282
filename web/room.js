// A pool or an application that runs on as it is, since what would replace it has no room.
import { actionButton, sendPatiently } from './actions.js';
import { h } from './dom.js';
import { sentence } from './format.js';
import { askWithPreview } from './preview-dialog.js';
import { actsFor } from './store.js';
import { callout, message } from './widgets.js';

/** The same spec again, by force. @param {string} id @param {string} url @returns {import('./actions.js').Action} */
const goAhead = (id, url) => ({
  method: 'PUT',
  url,
  async ask() {
    const { reply: body, etag } = await sendPatiently({ method: 'GET', url });
    const choice = () => ({ body, force: true });
    return askWithPreview('PUT', url, { title: `Force the change of ${id}?`, verb: 'Force', danger: true, choice, etag });
  },
  report: () => `The change of ${id} goes ahead without room.`,
});

/** @param {Pool | Application} holder @param {string | false} url Its own, if it is a change that waits. A move cannot be forced. */
export const roomCallout = ({ id, status }, url) =>
  status.waits_for_room &&
  callout(
    'warn',
    'Runs on as it is, and waits for room',
    message(sentence(status.waits_for_room)),
    url && actsFor(status.owner) && h('p', {}, actionButton('Go ahead now', goAhead(id, url))),
  );
