import { minuteMs } from "../../base/limits.ts";

export const catalogLimits = {
  pageRows: 100,
  readsAtOnce: 16,

  // A projection that finds a session awake leaves its cards alone, so it must end before they can be filed:
  // awake + the longest job < quiet.
  awakeMs: 10 * minuteMs,
  quietMs: 30 * minuteMs,

  /** A filtered list passes over this many sessions in the team's index before it turns to cards, */
  missesMax: 100,
  /** and this many more for each that it finds, since an index row costs a fraction of an entry read by itself. */
  missesPerMatch: 8,
  /** Every page looks up each busy session of its scopes. With more than this, it keeps to the team's index. */
  unplacedMax: 1000,
} as const;
