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
  /** A change may have been stored all the same. */
  isInDoubt = false;

  /** @param {number} status 0 when the gateway did not answer. @param {string[]} messages */
  constructor(status, messages, retryAfterMs = 0) {
    super(messages.join('\n'));
    this.status = status;
    this.messages = messages;
    this.retryAfterMs = retryAfterMs;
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
 * @param {{body?: unknown, etag?: string, timeoutMs?: number}} [options] `etag` goes into If-Match.
 * @returns {Promise<Answer>}
 */
export async function exchange(method, url, { body, etag, timeoutMs = TIMEOUT_MS } = {}) {
  // A browser logs every 4xx as an error, and a half-typed form or a first visit is none.
  const headers = new Headers({ 'Offergate-Errors': '200' });
  if (token.get()) headers.set('Authorization', `Bearer ${token.get()}`);
  if (body) headers.set('Content-Type', 'application/json');
  if (etag) headers.set('If-Match', etag);
  let response, reply;
  try {
    response = await fetch(url, {
      method,
      headers,
      body: JSON.stringify(body),
      signal: AbortSignal.timeout(timeoutMs),
    });
    reply = await response.json();
  } catch {
    if (!response || response.ok) throw new ApiError(0, []);
  }
  const status = Number(response.headers.get('Offergate-Status') ?? response.status);
  if (status < 400) return { status, reply, etag: response.headers.get('ETag') ?? undefined };
  const retryAfterMs = 1000 * Number(response.headers.get('Retry-After')) || 0;
  const isInDoubt = response.headers.has('Offergate-In-Doubt');
  if (reply?.errors) throw Object.assign(new ApiError(status, reply.errors, retryAfterMs), { isInDoubt });
  // Only with a 503 does a proxy say that it passed nothing on.
  throw new ApiError(status === 503 ? 503 : 0, [`A proxy answered with status ${status}.`], retryAfterMs);
}

/** @param {string} method @param {string} url @param {unknown} [body] */
export const request = async (method, url, body) => (await exchange(method, url, { body })).reply;

/** Gives nothing for what does not exist. @param {string} url */
export const findWithTag = (url) =>
  exchange('GET', url).catch((error) => {
    if (error.status !== 404) throw error;
    return undefined;
  });

/** @param {string} url */
export const find = async (url) => (await findWithTag(url))?.reply;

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
