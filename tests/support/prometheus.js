import assert from 'node:assert/strict';
import { copyFileSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { Child } from './child.js';
import { ROOT } from './gateway.js';
import { temporaryFolder, until } from './lifetime.js';

/** @typedef {import('./lifetime.js').Owner} Owner */

export const ALERTS = join(ROOT, 'config/prometheus-alerts.yaml');

/** The key that turns Flink's reporter on, and the port that it then listens on, as docs/monitoring.md has them. */
export const FLINK_REPORTER = { 'metrics.reporter.prom.factory.class': 'org.apache.flink.metrics.prometheus.PrometheusReporterFactory' };
export const FLINK_METRICS_PORT = 'metrics.reporter.prom.port';

/**
 * Lays the shipped samples out as they ask, with only the address and the intervals changed. Gives the main file.
 * @param {Owner} owner @param {string} address The gateway's HOST:PORT. @param {string} token
 */
export function installSamples(owner, address, token) {
  const folder = temporaryFolder(owner);
  const sample = readFileSync(join(ROOT, 'config/prometheus.yaml'), 'utf8');
  writeFileSync(join(folder, 'prometheus.yml'), sample.replaceAll('127.0.0.1:8470', address).replaceAll('_interval: 30s', '_interval: 2s'));
  copyFileSync(ALERTS, join(folder, 'prometheus-alerts.yaml'));
  writeFileSync(join(folder, 'offergate.token'), `${token}\n`);
  return join(folder, 'prometheus.yml');
}

class Prometheus {
  /** @param {string} url */
  constructor(url) {
    this.url = url;
  }

  /** @param {string} path Beneath /api/v1/. @returns {Promise<any>} */
  async get(path) {
    const response = await fetch(`${this.url}/api/v1/${path}`, { signal: AbortSignal.timeout(60_000) });
    const text = await response.text();
    assert.ok(response.ok, `${path} gave ${response.status}: ${text}`);
    return JSON.parse(text).data;
  }

  /** @param {string} query @returns {Promise<{labels: Record<string, string>, value: number}[]>} */
  async query(query) {
    const { result } = await this.get(`query?${new URLSearchParams({ query })}`);
    return result.map(({ metric, value }) => ({ labels: metric, value: Number(value[1]) }));
  }

  /** Waits until the query has exactly `count` series, and returns them. @param {string} query @param {number} count */
  waitForSeries(query, count, seconds = 90) {
    const check = async () => {
      const series = await this.query(query);
      assert.equal(series.length, count, JSON.stringify((await this.get('targets')).activeTargets));
      return series;
    };
    return until(`${count} series of ${query}`, check, seconds);
  }
}

/** @param {Owner} owner @param {import('./gateway.js').Gateway} gateway */
export async function startPrometheus(owner, gateway, token = 'unused') {
  const config = installSamples(owner, new URL(gateway.url).host, token);
  const flags = [`--config.file=${config}`, `--storage.tsdb.path=${temporaryFolder(owner)}`, '--web.listen-address=127.0.0.1:0'];
  const child = new Child(owner, ['prometheus', ...flags]);
  const [, address] = await child.logged(/msg="Listening on".* address=(\S+)/);
  await child.logged(/Server is ready/);
  return new Prometheus(`http://${address}`);
}
