import { hourMs } from "../base/limits.ts";

const MiB = 1024 * 1024;

export const exportLimits = {
  // A part closes at the first session that reaches one of these, and one worker writes it.
  partSessionsMax: 500,
  partEventsMax: 100_000,
  partBytesMax: 128 * MiB,
  /** A session larger than this is shared between parts. */
  sessionPieceBytesMax: 2048 * MiB,
  /** Records on each side of such a piece that are read too, to join its calls to their approvals and results. */
  pieceMarginRecords: 5000,
  /** Sessions that a worker starts to read while it works on an earlier one. */
  readAheadSessions: 4,
  /** Likewise for the leaves of a scheduled file, which are smaller. */
  readAheadLeaves: 8,
  /** What a worker holds of one table before it stores that. */
  spoolBytes: 4 * MiB,
  // Pieces are read back in slices. With whole ones on their way, the collector lets 100 MB of them pile up.
  sliceBytes: MiB / 2,
  readAheadSlices: 12,
  /** A table larger than this goes on in a further file, so that one worker can put each file together. */
  fileBytesMax: 8192 * MiB,
  /** Longer than any task goes on being delivered: an export with no progress for this long has died. */
  stalledMs: 12 * hourMs,
  /** Rows in each list of the Markdown report, and distinct names that each of its counts keeps. */
  listRowsMax: 25,
  countedNamesMax: 5000,
  // A scheduled file closes at the first leaf that reaches one of these.
  scheduledLeavesMax: 500,
  scheduledBytesMax: 32 * MiB,
} as const;
