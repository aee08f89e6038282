import assert from 'node:assert/strict';
import { execFile } from 'node:child_process';
import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import test from 'node:test';
import { promisify } from 'node:util';
import { FLINK_2_2, startJobManager, TEST_CONF } from '../support/flink.js';
import { BINARY, ROOT, startGateway } from '../support/gateway.js';
import { temporaryFolder } from '../support/lifetime.js';

const run = promisify(execFile);
const BUILD = dirname(BINARY);

test('installed copies launch a TaskManager and serve the dashboard', { skip: FLINK_2_2.skip }, async (t) => {
  const jobManager = await startJobManager(t);

  /** @param {import('node:test').TestContext} t @param {string} prefix @param {string} config */
  async function assertWorks(t, prefix, config) {
    assert.ok(existsSync(join(prefix, 'share/offergate/offergate-flink.jar')));
    assert.match(readFileSync(join(prefix, 'share/bash-completion/completions/offergate'), 'utf8'), /^complete .* offergate$/m);
    const gateway = await startGateway(t, { binary: join(prefix, 'bin/offergate'), cwd: temporaryFolder(t), args: ['--config', config] });
    assert.equal(await gateway.call('GET', '/'), readFileSync(join(ROOT, 'web/index.html'), 'utf8'));
    const pool = { id: 'installed', cpus: 0.5, memory: '1g', flink: { jobmanager: jobManager.rpc, conf: TEST_CONF } };
    await gateway.call('POST', '/v1/pools', pool);
    const [registered] = await jobManager.waitForTaskManagers(1);
    assert.equal(registered.id, (await gateway.workers('installed', 'running'))[0].id);
    await gateway.call('DELETE', '/v1/pools/installed');
    await jobManager.waitForTaskManagers(0);
  }

  await t.test('from cmake --install', async (t) => {
    const prefix = temporaryFolder(t);
    await run('cmake', ['--install', BUILD, '--prefix', prefix]);
    await assertWorks(t, prefix, join(prefix, 'share/offergate/config/offergate.yaml'));
  });

  await t.test('from the .deb', async (t) => {
    const [out, root] = [temporaryFolder(t), temporaryFolder(t)];
    await run('cpack', ['--config', join(BUILD, 'CPackConfig.cmake'), '-B', out], { cwd: out });
    const deb = join(out, readdirSync(out).find((name) => name.endsWith('.deb')) ?? '');
    await run('dpkg-deb', ['--raw-extract', deb, join(root, 'deb')]);
    const read = (/** @type {string} */ path) => readFileSync(join(root, 'deb', path), 'utf8');
    assert.match(read('DEBIAN/control'), /^Depends: .*libssl3/m);
    assert.match(read('DEBIAN/postinst'), /adduser .* offergate$/m);
    assert.match(read('lib/systemd/system/offergate.service'), /^User=offergate$/m);
    await assertWorks(t, join(root, 'deb/usr'), join(root, 'deb/etc/offergate/offergate.yaml'));
  });
});
