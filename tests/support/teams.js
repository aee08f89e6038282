import { startChecked } from './checked_gateway.js';
import { temporaryFile } from './lifetime.js';

export const TOKENS = { ops: 'ops-5f1c9e', wall: 'wall-c42e81', fraud: 'fraud-77d0ab', ads: 'ads-3e7a10' };
export const TOKEN_LINES = `ops write ${TOKENS.ops}\nwall read ${TOKENS.wall}\nfraud team ${TOKENS.fraud}\nads team ${TOKENS.ads}\n`;

/**
 * A gateway whose own requests are the operator's. `as(name)` makes requests with another token.
 * @param {import('./lifetime.js').Owner} owner
 * @param {object} settings What its settings file holds, besides the tokens.
 * @param {import('./checked_gateway.js').CheckedOptions} options
 */
export async function startWithTeams(owner, settings, { args = [], ...options } = {}) {
  const files = { tokens: temporaryFile(owner, 'tokens', TOKEN_LINES), settings: temporaryFile(owner, 'offergate.yaml', settings) };
  const flags = ['--config', files.settings, '--token-file', files.tokens, ...args];
  const gateway = await startChecked(owner, { ...options, token: TOKENS.ops, args: flags });
  const as = (name) => (method, path, body) => gateway.request(method, path, body, { authorization: `Bearer ${TOKENS[name]}` });
  return { gateway, as, files };
}
