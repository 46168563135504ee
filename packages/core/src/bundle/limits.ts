export const bundleLimits = {
  // A part closes at the first leaf that reaches one of these, and one worker writes it.
  partLeavesMax: 2000,
  partEventsMax: 100_000,
  partBytesMax: 128 * 1024 * 1024,
  /** Leaves that are started on while an earlier leaf is being written. */
  readAheadLeaves: 8,
} as const;
