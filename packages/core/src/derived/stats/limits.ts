import { limits } from "../../base/limits.ts";

export const statsLimits = {
  queryMsMax: 2 * limits.scanMsMax,
  pageRows: 5000,
  rowsAtOnce: 16,
  daysAtOnce: 4,
  /** Session rows that go into a roll-up in one write. */
  batchRows: 200,
  /** Under the 400 KB of an item. Rows that would take a roll-up past this stay out of it, and are read singly. */
  rollupBytesMax: 380_000,
} as const;
