import { secondMs } from "../base/limits.ts";

export const ledgerLimits = {
  /** Leaves in one row. A proof reads a whole row for each of its hashes. */
  batchLeavesMax: 64,
  /** A leaf is the smallest piece that can be checked alone, so these bound the work of one. */
  leafEventsMax: 10_000,
  leafBytesMax: 32 * 1024 * 1024,
  /** Sessions that a seal reads at once, each a page or a block at a time. */
  sessionsAtOnce: 8,
  rowWritesAtOnce: 16,
  /** A seal starts no further session this close to its deadline, which leaves time to store and sign. */
  sealReserveMs: 20 * secondMs,
  /** How long a request on a new deployment waits for the empty ledger to be signed. */
  firstCheckpointMsMax: 20 * secondMs,
  brokenListedMax: 100,
  pageLeavesMax: 1000,
  /** Node hashes that one reader remembers. */
  nodeCacheEntries: 8192,
} as const;
