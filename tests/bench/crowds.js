// Clients that cost a gateway by their number.
import { Agent } from 'node:http';
import { connect } from 'node:net';
import { setTimeout as pause } from 'node:timers/promises';
import { headersOf, pool, send } from './harness.js';

/** @typedef {import('./harness.js').Answer} Answer */
/** @typedef {import('../support/gateway.js').Gateway} Gateway */

const GRACE_SECONDS = 10;

/**
 * Lists a pool's workers once a second on a connection of its own, as Flink's driver does.
 * @param {Gateway} gateway @param {string} poolId @param {number} seconds
 */
export async function pollAsDriver(gateway, poolId, seconds) {
  const options = { agent: new Agent({ keepAlive: true }), signal: AbortSignal.timeout((seconds + GRACE_SECONDS) * 1000) };
  const path = `/v1/workers?state=active&limit=1000&pool=${poolId}&after=`;
  const began = performance.now();
  const answers = [];
  // A slow reply costs the polls that were due meanwhile.
  for (let second = 0; second < seconds; second = Math.max(second + 1, Math.ceil((performance.now() - began) / 1000))) {
    await pause(Math.max(0, began + second * 1000 - performance.now()));
    answers.push(await send(gateway, 'GET', path, undefined, options));
  }
  options.agent.destroy();
  return answers;
}

/**
 * Sends a valid request, of which one part comes a piece each second.
 * @param {Gateway} gateway @param {'head' | 'body'} slowPart @param {number} seconds
 * @returns {Promise<Answer>}
 */
export async function sendSlowly(gateway, slowPart, seconds) {
  const { host, hostname, port } = new URL(gateway.url);
  const body = JSON.stringify(pool('slow', 1));
  const headers = Object.entries({ host, 'content-length': body.length, connection: 'close', ...headersOf(gateway) });
  const head = `POST /v1/specs/resolve HTTP/1.1\r\n${headers.map(([name, value]) => `${name}: ${value}\r\n`).join('')}\r\n`;
  const slowText = slowPart === 'head' ? head : body;
  const pieceEnd = (/** @type {number} */ piece) => Math.floor((slowText.length * piece) / (seconds + 1));

  const began = performance.now();
  const socket = connect({ host: hostname, port: Number(port), signal: AbortSignal.timeout((seconds + GRACE_SECONDS) * 1000) });
  let reply = '';
  let ending = 'closed';
  socket.setEncoding('utf8').on('data', (text) => (reply += text));
  socket.on('error', (/** @type {NodeJS.ErrnoException} */ error) => (ending = error.code ?? error.message));
  /** @type {Promise<Answer>} */
  const answer = new Promise((resolve) => {
    socket.on('close', () => resolve({ status: Number(reply.split(' ')[1]) || ending, ms: performance.now() - began }));
  });

  if (slowPart === 'body') socket.write(head);
  for (let piece = 0; piece <= seconds && socket.writable; piece++) {
    socket.write(slowText.slice(pieceEnd(piece), pieceEnd(piece + 1)));
    if (piece < seconds) await pause(1000);
  }
  if (slowPart === 'head' && socket.writable) socket.write(body);
  return answer;
}
