// Flink's pages are a team's own code, so they open at their own origin, in a tab that knows nothing of this one.
import { ApiError, path, request } from './api.js';
import { h } from './dom.js';
import { sentence } from './format.js';
import { actsFor, notify } from './store.js';

/** @param {string} id */
async function openFlink(id) {
  // A browser allows a new tab only during the click, which is before the address is known.
  const tab = window.open();
  if (!tab) return notify('The browser has blocked the new tab. Allow pop-ups for this page.', 'bad');
  tab.opener = null;
  try {
    const { browser_url: href } = await request('GET', path`v1/applications/${id}/access`);
    if (!tab.closed) Object.assign(tab.document.createElement('a'), { href, rel: 'noreferrer' }).click();
  } catch (error) {
    tab.close();
    if (!(error instanceof ApiError)) throw error;
    notify(error.messages.map(sentence).join('\n') || 'The gateway did not answer.', 'bad');
  }
}

/** @param {Application} application */
export const flinkButton = ({ id, status }) =>
  Boolean(status.rest_url) &&
  actsFor(status.owner) &&
  h('button', { type: 'button', onclick: () => openFlink(id) }, 'Open Flink');
