/** Tokens as events hold them: `input_tokens` includes both kinds of cache. */
export type Usage = {
  input_tokens: number;
  cache_read_tokens: number;
  cache_write_tokens?: number;
  /** The cache writes that are kept for an hour, and so cost more. */
  cache_write_1h_tokens?: number;
  output_tokens: number;
  /** Set where the counts are the sum of several requests. */
  requests?: number;
};

export const tokenNames = [
  "input_tokens",
  "cache_read_tokens",
  "cache_write_tokens",
  "output_tokens",
] as const;

/** Tokens in buckets that do not overlap. */
export type Buckets = readonly [fresh: number, cacheRead: number, cacheWrite: number, output: number];

export const noTokens: Buckets = [0, 0, 0, 0];

/**
 * Agents report a response's usage several times, as it grows. A stored event cannot change, so each
 * report is recorded as what it adds to those before, and the events sum to the largest report.
 */
export function growth(counted: Buckets, reported: Buckets): { counted: Buckets; usage?: Usage } {
  const added = (index: 0 | 1 | 2 | 3): number => Math.max(0, reported[index] - counted[index]);
  const [fresh, cacheRead, cacheWrite, output] = [added(0), added(1), added(2), added(3)];
  if (fresh + cacheRead + cacheWrite + output === 0) return { counted };
  return {
    counted: [counted[0] + fresh, counted[1] + cacheRead, counted[2] + cacheWrite, counted[3] + output],
    usage: {
      input_tokens: fresh + cacheRead + cacheWrite,
      cache_read_tokens: cacheRead,
      ...(cacheWrite > 0 && { cache_write_tokens: cacheWrite }),
      output_tokens: output,
    },
  };
}
