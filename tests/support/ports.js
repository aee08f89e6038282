// Ports for workers that really bind them. They lie below the kernel's own range, and each test file has its own.
import { createServer } from 'node:net';

const BLOCK = 50;

/** A block is ours for as long as we listen on its last port. @param {number} first */
const claim = (first) =>
  new Promise((resolve) => {
    const guard = createServer().once('error', () => resolve(false));
    guard.listen(first + BLOCK - 1, '127.0.0.1', () => resolve(true)).unref();
  });

async function claimBlock() {
  for (let number = process.pid; ; number++) {
    const first = 10_000 + (number % 400) * BLOCK;
    if (await claim(first)) return first;
  }
}

const FIRST = await claimBlock();

/** Ten ports, in Mesos's notation. @param {0 | 1 | 2 | 3} index */
export const realPorts = (index) => `ports:[${FIRST + 10 * index}-${FIRST + 10 * index + 9}]`;
