import { isKind } from "../base/errors.ts";
import type { LogRecord } from "../events/record.ts";
import type { SessionLog } from "../ledger/session-log.ts";
import { purgeUnderWay } from "../log/errors.ts";
import type { Commit } from "../ports/commits.ts";
import { lengthOf, rangeOf } from "../proof/chain-check.ts";
import type { SealLeaf } from "../proof/leaf.ts";

/** Leaves whose records are fetched while an earlier leaf's are being written. */
export const readAheadLeaves = 8;

/**
 * The records that a leaf covers. Where the log is damaged they end early, and `lost` is told how many are
 * missing: failing instead would hold up every other session until this one is repaired.
 */
export async function* sealedRecords(
  log: SessionLog,
  head: Commit | undefined,
  leaf: SealLeaf,
  lost: (count: number) => void,
): AsyncGenerator<LogRecord[]> {
  const range = rangeOf(leaf);
  let left = lengthOf(range);
  try {
    for await (const records of head ? log.records(head, range) : []) {
      left -= records.length;
      yield records;
    }
  } catch (error) {
    if (isKind(error, "gone")) throw purgeUnderWay(leaf.sessionId);
    if (!isKind(error, "corrupt")) throw error;
  }
  if (left > 0) lost(left);
}
