const TIMEOUT_MS = 15_000;
const PAGE_SIZE = 2000;
const MOST_LISTED = 20_000;
// Gateways under different sub-paths share one origin, and so one storage.
const TOKEN_KEY = `offergate-token:${location.pathname}`;

export const token = {
  get: () => sessionStorage.getItem(TOKEN_KEY) ?? '',
  set: (/** @type {string} */ value) => sessionStorage.setItem(TOKEN_KEY, value),
  clear: () => sessionStorage.removeItem(TOKEN_KEY),
};

export class ApiError extends Error {
  /** @param {number} status 0 when the gateway did not answer. @param {string[]} messages */
  constructor(status, messages) {
    super(messages.join('\n'));
    this.status = status;
    this.messages = messages;
  }
}

/**
 * A template tag for paths that escapes what is put in.
 * @param {TemplateStringsArray} parts @param {(string | number)[]} values
 */
export const path = (parts, ...values) => String.raw(parts, ...values.map(encodeURIComponent));

/**
 * @param {string} method
 * @param {string} url Relative to the page, so that a proxy's sub-path holds.
 * @param {unknown} [body]
 * @returns {Promise<any>}
 */
export async function request(method, url, body) {
  // A browser logs every 4xx as an error, and a half-typed form or a first visit is none.
  const headers = new Headers({ 'Offergate-Errors': '200' });
  if (token.get()) headers.set('Authorization', `Bearer ${token.get()}`);
  if (body) headers.set('Content-Type', 'application/json');
  let response, reply;
  try {
    response = await fetch(url, {
      method,
      headers,
      body: JSON.stringify(body),
      signal: AbortSignal.timeout(TIMEOUT_MS),
    });
    reply = await response.json();
  } catch {
    throw new ApiError(0, response && !response.ok ? [`A proxy answered with status ${response.status}.`] : []);
  }
  const status = Number(response.headers.get('Offergate-Status') ?? response.status);
  if (status >= 400) throw new ApiError(status, reply.errors ?? [`The request failed with status ${status}.`]);
  return reply;
}

/** Gives nothing for what does not exist. @param {string} url */
export const find = (url) =>
  request('GET', url).catch((error) => {
    if (error.status !== 404) throw error;
  });

/**
 * Follows `next` through a list.
 * @param {string} route
 * @param {Record<string, string>} [filter]
 * @param {string} [field] The member of the reply that holds the items.
 * @returns {Promise<Listing<any> & {lastPage: any}>}
 */
export async function list(route, filter = {}, field = route) {
  const query = new URLSearchParams({ ...filter, limit: String(PAGE_SIZE) });
  const items = [];
  for (;;) {
    const page = await request('GET', `v1/${route}?${query}`);
    items.push(...page[field]);
    if (!page.next || items.length >= MOST_LISTED) return { items, complete: !page.next, lastPage: page };
    query.set('after', page.next);
  }
}

/** @returns {Promise<Offers>} */
export async function readOffers() {
  const { items, lastPage } = await list('offers', {}, 'agents');
  return { ...lastPage, agents: items };
}
