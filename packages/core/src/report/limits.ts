export const reportLimits = {
  /** How many settled calls and approvals are kept, at the least, for a late decision or result to find. */
  settledItemsKept: 10_000,
  /** Rows in each of a report's lists of detail. Counts and paths are never cut. */
  detailRowsMax: 2000,
  summaryCharsMax: 200,
} as const;
