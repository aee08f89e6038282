// What config/nginx.conf promises beyond the dashboard.
import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { test } from 'node:test';
import { temporaryFile } from '../support/lifetime.js';
import { startNginx } from '../support/nginx.js';
import { sleepers, startGuardedGateway, TOKENS } from './dashboard.js';

for (const atRoot of [false, true]) {
  test(`nginx ${atRoot ? 'at /' : 'under a sub-path'}`, async (t) => {
    const artifact = temporaryFile(t, 'model.bin', randomBytes(8 << 20));
    const gateway = await startGuardedGateway(t, { args: ['--artifacts-files', `model.bin=${artifact}`] });
    const { url, certificate, accessLog } = await startNginx(t, gateway.url, { atRoot });

    /** Returns the reply's status. */
    const post = (path, input, ...headers) => {
      const flags = [`Authorization: Bearer ${TOKENS.write}`, 'Content-Type: application/json', ...headers].flatMap(
        (header) => ['-H', header],
      );
      const quiet = ['-sS', '-o', '/dev/null', '-w', '%{http_code}', '--noproxy', '*', '--cacert', certificate];
      return Number(execFileSync('curl', [...quiet, ...flags, '--data-binary', '@-', url + path], { input }));
    };

    await t.test("passes a body up to the gateway's own limit", () => {
      const padded = (bytes) => JSON.stringify(sleepers('large')).padEnd(bytes);
      assert.equal(post('v1/specs/resolve', padded(4 << 20)), 200);
      assert.equal(post('v1/specs/resolve', padded((4 << 20) + 1)), 413);
    });

    await t.test("does not pass a client's own forwarded address on", async () => {
      assert.equal(post('v1/pools', JSON.stringify(sleepers('idle', { count: 0 })), 'X-Forwarded-For: 192.0.2.7'), 201);
      const [, address] = await gateway.child.logged(/POST \/v1\/pools by operator from (\S+)/);
      assert.equal(address, '127.0.0.1');
    });

    await t.test("serves an agent's download, and keeps its URL out of the log", async () => {
      await gateway.stop();
      gateway.args.push('--advertise-url', url);
      gateway.options.env = { SSL_CERT_FILE: certificate };
      await gateway.start();
      const compare = { restart: 'never', files: ['model.bin'], command: { argv: ['cmp', 'model.bin', artifact] } };
      await gateway.call('POST', '/v1/pools', sleepers('compare', compare));
      await gateway.waitForWorkers('compare', 'finished', 1);
      const log = readFileSync(accessLog, 'utf8');
      assert.match(log, /v1\/pools/);
      assert.doesNotMatch(log, /files/);
    });
  });
}
