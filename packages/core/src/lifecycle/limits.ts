import { hourMs, minuteMs } from "../base/limits.ts";

export const lifecycleLimits = {
  /** Sessions that are compared with the log, or filed, at once. */
  checksAtOnce: 16,
  /** Sessions that are tended or archived at once. One alone would mostly wait for storage. */
  movesAtOnce: 8,
  /** Repair's walk goes this many entries further for each session that went quiet, so an idle team pays for none. */
  checksPerQuietSession: 10,
  /** A commit that is not projected by then has lost its stream record. */
  streamLagMsMax: minuteMs,
  /** How long a session is put off when it fails. */
  putOffMs: hourMs,
  /** And when the function dies while tending it: past the next run, and by a random amount more. */
  suspectMsMin: 45 * minuteMs,
  suspectSpreadMs: 40 * minuteMs,
  repairSessionsMax: 500,
  backfillPageRows: 500,
} as const;
