import pMap from "p-map";
import { isKind } from "../base/errors.ts";
import { Ledger } from "../ledger/ledger.ts";
import { type SealResult, sessionsAtOnce } from "../ledger/seal.ts";
import type { Unsealable } from "../proof/manifest.ts";
import type { Runtime } from "../runtime/runtime.ts";
import type { SealedPeriod } from "./verify-leaves.ts";

/** The damaged sessions that may have unsealed events in the period. Those that the seal only counted are included. */
export async function unsealableIn(
  runtime: Pick<Runtime, "backends" | "catalog" | "log">,
  { broken, brokenUnlisted = 0 }: SealResult,
  period: SealedPeriod,
): Promise<Unsealable> {
  const touched = await pMap(broken, (id) => mayHaveEventsIn(runtime, id, period), {
    concurrency: sessionsAtOnce,
  });
  const sessions = broken.filter((_, index) => touched[index]).sort();
  return { count: sessions.length + brokenUnlisted, sessions };
}

/**
 * Whether the session's unsealed events may have arrived in the period. If the log is unreadable, the catalog
 * decides.
 */
async function mayHaveEventsIn(
  { backends, catalog, log }: Pick<Runtime, "backends" | "catalog" | "log">,
  id: string,
  { from, to }: SealedPeriod,
): Promise<boolean> {
  const sealed = (await new Ledger(backends.ledger).lastLeafOf(id))?.leaf;
  const listing = (await catalog.get(id))?.listing;
  const came = { first: sealed?.time ?? listing?.summary.createdAt ?? 0, last: listing?.updatedAt ?? to };
  try {
    const head = await log.head(id);
    const seq = (sealed?.to.seq ?? 0) + 1;
    came.last = head?.writtenAt ?? came.last;
    for await (const [record] of head && head.last >= seq ? log.records(head, { first: seq, last: seq }) : [])
      came.first = Math.max(came.first, record?.header.receivedAt ?? 0);
  } catch (error) {
    if (!isKind(error, "corrupt", "gone")) throw error;
  }
  // The last leaf may be misdated, but no unsealed event arrived after the newest.
  return Math.min(came.first, came.last) < to && came.last >= from;
}
