import { once } from 'node:events';
import { createServer } from 'node:http';
import { atEnd } from './lifetime.js';

/** A file for a pool's `uris`. Its workers stay `launching` for as long as the test holds it back. */
class HeldDownload {
  url = '';
  /** @type {import('node:http').IncomingMessage[]} */
  requests = [];
  /** @type {import('node:http').ServerResponse[] | undefined} */
  #waiting = [];

  /** @param {import('node:http').IncomingMessage} request @param {import('node:http').ServerResponse} response */
  answer(request, response) {
    this.requests.push(request);
    if (this.#waiting) this.#waiting.push(response);
    else response.end('held');
  }

  hold() {
    this.#waiting ??= [];
  }

  release() {
    for (const response of this.#waiting ?? []) response.end('held');
    this.#waiting = undefined;
  }
}

/** @param {import('./lifetime.js').Owner} owner */
export async function startHeldDownload(owner) {
  const download = new HeldDownload();
  const server = createServer((request, response) => download.answer(request, response));
  await once(server.listen(0, '127.0.0.1'), 'listening');
  atEnd(owner, () => server.close().closeAllConnections());
  download.url = `http://127.0.0.1:${server.address().port}/held`;
  return download;
}
