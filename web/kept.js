// What survives a reload of this tab. Nothing secret belongs here.

// Gateways under different sub-paths share one origin, and so one storage.
const PREFIX = `offergate:${location.pathname}:`;

/** @param {string} key @returns {any} */
export const recall = (key) => JSON.parse(sessionStorage.getItem(PREFIX + key) ?? 'null') ?? undefined;

/** @param {string} key */
export const forget = (key) => sessionStorage.removeItem(PREFIX + key);

/** @param {string} key @param {unknown} value */
export function keep(key, value) {
  try {
    sessionStorage.setItem(PREFIX + key, JSON.stringify(value));
  } catch {
    // The storage is full, and an older value would mislead.
    forget(key);
  }
}

export function forgetAll() {
  for (const key of Object.keys(sessionStorage)) if (key.startsWith(PREFIX)) sessionStorage.removeItem(key);
}
