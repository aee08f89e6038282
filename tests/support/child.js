import { spawn } from 'node:child_process';
import { atEnd, until } from './lifetime.js';

const CRASHES = ['SIGABRT', 'SIGBUS', 'SIGFPE', 'SIGILL', 'SIGSEGV'];

/** A process that ends with its owner. */
export class Child {
  /** Standard output and standard error together. */
  log = '';
  ended = false;

  /**
   * @param {import('./lifetime.js').Owner} owner
   * @param {string[]} argv
   * @param {{env?: Record<string, string>, cwd?: string}} [options] `env` adds to this process's own.
   */
  constructor(owner, [program, ...args], { env, cwd } = {}) {
    this.process = spawn(program, args, { cwd, env: { ...process.env, ...env }, stdio: ['ignore', 'pipe', 'pipe'] });
    for (const stream of [this.process.stdout, this.process.stderr]) {
      stream.setEncoding('utf8').on('data', (text) => (this.log += text));
    }
    /** @type {Promise<number | string | null>} The exit status, or the signal's name. */
    this.exited = new Promise((resolve) => {
      this.process.on('exit', (status, signal) => resolve(status ?? signal));
      this.process.on('error', (error) => resolve(error.message));
    }).finally(() => (this.ended = true));
    atEnd(owner, async () => {
      const status = await this.stop();
      const report = this.log.match(/(WARNING|ERROR): \w+Sanitizer[^]*|runtime error: [^]*/)?.[0].slice(0, 8000);
      if (!report && !CRASHES.includes(String(status))) return;
      const message = `${program} ended with ${status}:\n${report ?? this.log.slice(-6000)}`;
      // The runner shows only a test's first error, which is often just a symptom of this one.
      console.error(message);
      throw new Error(message);
    });
  }

  /**
   * Waits for `pattern` in the log, and fails with the log if the process ends first.
   * @param {RegExp} pattern
   */
  async logged(pattern, seconds = 60) {
    await until(`${pattern} in the log`, () => this.ended || pattern.test(this.log), seconds).catch(() => {});
    // The last output can arrive after the exit.
    await until('the output to end', () => pattern.test(this.log) || this.process.stderr.closed, 1).catch(() => {});
    const match = this.log.match(pattern);
    if (!match) throw new Error(`${pattern} is not in the log:\n${this.log.slice(-6000)}`);
    return match;
  }

  /** @param {NodeJS.Signals} signal */
  async stop(signal = 'SIGTERM') {
    const force = setTimeout(() => this.process.kill('SIGKILL'), 20_000);
    this.process.kill(signal);
    return this.exited.finally(() => clearTimeout(force));
  }
}
