// Reads how long the core was held from the gateway's own histogram.

/** @typedef {{boundMs: number, rounds: number}[]} Buckets Shortest first. A round is in one bucket only. */

/** Empty for a gateway without the metric. @param {string} metrics @returns {Buckets} */
export function roundBuckets(metrics) {
  const lines = [...metrics.matchAll(/^offergate_core_round_seconds_bucket\{le="([^"]+)"\} (\S+)$/gm)];
  return lines.map(([, bound, roundsUpToBound], i) => ({
    boundMs: bound === '+Inf' ? Infinity : Number(bound) * 1000,
    rounds: Number(roundsUpToBound) - Number(lines[i - 1]?.[2] ?? 0),
  }));
}

/** The upper bound of the highest bucket that grew. @param {Buckets} before @param {Buckets} after */
export const longestRoundMs = (before, after) => after.findLast(({ rounds }, i) => rounds > (before[i]?.rounds ?? 0))?.boundMs;
