/**
 * Tokens in the form in which they are stored: no dollars, but all that a price depends on. That is the model, the
 * time, and the size of the request. Any tables add up, and their sum costs what its parts do.
 */
import { dayMs, minuteMs } from "../base/limits.ts";
import { addTokens, type ModelUsage } from "./vocabulary/usage.ts";

/** Counts that are zero are left off the end. */
export type TokenRow = [
  /** When the row's part of the day began, in half hours since 1970. */
  time: number,
  /** Its requests had more input tokens than this. */
  size: number,
  input?: number,
  output?: number,
  cacheRead?: number,
  cacheWrite?: number,
  hourCacheWrite?: number,
  /** Cached tokens that a client left out of its input. */
  cacheApart?: number,
];

export type StoredTokens = [model: string | null, ...rows: TokenRow[]][];

export const halfHourMs = 30 * minuteMs;

// A test holds these two to the price table. If a new table needs another step, add it and raise `rulesVersion`.
/** The sizes of request above which some model's price rises. */
export const sizeSteps = [100_000, 128_000, 199_999, 200_000, 256_000, 272_000, 512_000];
/** The models whose price follows the time of day, and the UTC hours at which it changes. */
export const hourSteps = { models: /deepseek/i, hours: [0.5, 1, 4, 6, 10, 16.5] };

/** The `time` of the row that holds a model's tokens of this moment. */
export function rowTime(model: string, timestamp: number): number {
  const midnight = Math.floor(timestamp / dayMs) * dayMs;
  const hours = hourSteps.models.test(model) ? hourSteps.hours : [];
  const hour = hours.findLast((step) => midnight + 2 * step * halfHourMs <= timestamp) ?? 0;
  return midnight / halfHourMs + 2 * hour;
}

export const rowSize = (inputTokens: number): number => sizeSteps.findLast((step) => inputTokens > step) ?? 0;

export function tokenRow(time: number, size: number, usage: ModelUsage, sign: 1 | -1): TokenRow {
  const { input_tokens: input, cache_read_tokens: read, cache_write_tokens: written, output_tokens } = usage;
  const hourWrites = usage.cache_write_1h_tokens ?? 0;
  // With no input, cache writes are an importer's correction: they say what kind some counted input was.
  const parts =
    input === 0 ? [hourWrites, read] : [Math.min(hourWrites, written), Math.max(0, read + written - input)];
  return [
    time,
    size,
    ...[input, output_tokens, read, written, ...parts].map((count) => sign * count),
  ] as TokenRow;
}

export class TokenTable {
  readonly #models = new Map<string | null, Map<string, number[]>>();

  add(tokens: StoredTokens = [], sign: 1 | -1 = 1): this {
    for (const [model, ...added] of tokens) {
      const rows = this.#models.get(model) ?? new Map<string, number[]>();
      this.#models.set(model, rows);
      for (const [time, size, ...counts] of added) {
        const row = rows.get(`${time} ${size}`) ?? [time, size];
        rows.set(`${time} ${size}`, row);
        for (const [at, count = 0] of counts.entries())
          row[at + 2] = addTokens(row[at + 2] ?? 0, sign * count);
      }
    }
    return this;
  }

  get stored(): StoredTokens {
    return [...this.#models].flatMap(([model, rows]): StoredTokens => {
      const trimmed = [...rows.values()].map((row) => row.slice(0, row.findLastIndex(Boolean) + 1));
      const kept = trimmed.filter((row) => row.length > 2) as TokenRow[];
      return kept.length > 0 ? [[model, ...kept]] : [];
    });
  }
}
