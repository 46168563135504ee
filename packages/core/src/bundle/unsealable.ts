import pMap from "p-map";
import { isKind } from "../errors.ts";
import { Ledger } from "../ledger/ledger.ts";
import { ledgerLimits } from "../ledger/limits.ts";
import type { SealResult } from "../ledger/seal.ts";
import type { Runtime } from "../runtime.ts";
import type { SealedPeriod } from "./verify-leaves.ts";

/** Sessions whose newest events belong in a bundle, and are not in the ledger because the sealer found them damaged. */
export type Unsealable = {
  count: number;
  /** The first of them. */
  sessions: string[];
};

/** Those that the seal could not name are taken to be in the period. */
export async function unsealableIn(
  runtime: Runtime,
  { broken, brokenCount }: SealResult,
  period: SealedPeriod,
): Promise<Unsealable> {
  const touched = await pMap(broken, (id) => mayTouch(runtime, id, period), {
    concurrency: ledgerLimits.sessionsAtOnce,
  });
  const sessions = broken.filter((_, index) => touched[index]).sort();
  return { count: sessions.length + brokenCount - broken.length, sessions };
}

/** Its unsealed events were due for a seal between its last one and its newest commit. */
async function mayTouch(
  { backends, catalog, log }: Runtime,
  id: string,
  { from, to }: SealedPeriod,
): Promise<boolean> {
  const last = await new Ledger(backends.ledger).lastLeafOf(id);
  const since = last?.leaf.time ?? (await catalog.get(id))?.listing?.summary.createdAt ?? 0;
  const head = await log.head(id).catch((error: unknown) => {
    if (!isKind(error, "corrupt")) throw error;
  });
  return since < to && (!head || head.writtenAt >= from);
}
