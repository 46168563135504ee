import type { EntryAtCursor } from "../derived/catalog/catalog.ts";
import type { CatalogEntry } from "../derived/entry.ts";
import { needsRotation } from "../derived/projector.ts";
import type { Budget } from "../jobs/budget.ts";
import { corruptLog } from "../log/errors.ts";
import { Documents } from "../ports/documents.ts";
import type { Runtime } from "../runtime/runtime.ts";
import { attempt } from "./attempt.ts";
import { isTombstone } from "./erase.ts";
import { lifecycleLimits } from "./limits.ts";
import { needsSweep, sweep } from "./sweep.ts";

const cursorKey = { partition: "storage", sort: "repair" };

interface Repaired {
  checked: number;
  /** Sessions that could not be checked or mended. */
  failed: string[];
}

/**
 * Compares the catalog with the log, from where the last run stopped. This is what makes up for a stream record
 * that never came. It takes one slice, and more while it has time and either `checksMin` is not reached or the
 * last slice showed that records are being lost.
 */
export async function repair(runtime: Runtime, budget: Budget, checksMin: number): Promise<Repaired> {
  const total: Repaired = { checked: 0, failed: [] };
  for (;;) {
    const { checked, failed, lost } = await repairSlice(runtime, budget);
    total.checked += checked;
    total.failed.push(...failed);
    if (checked < lifecycleLimits.repairSessionsMax || budget.spent || (total.checked >= checksMin && !lost))
      return total;
  }
}

async function repairSlice(runtime: Runtime, budget: Budget): Promise<Repaired & { lost: boolean }> {
  const { backends, catalog } = runtime;
  const progress = new Documents<{ after?: string }>({ ...backends, store: backends.control });
  const { after } = (await progress.get(cursorKey)) ?? {};
  const slice: EntryAtCursor[] = [];
  for await (const placed of catalog.walk(after))
    if (slice.push(placed) === lifecycleLimits.repairSessionsMax) break;

  const moveTo = (cursor: string | undefined): Promise<unknown> =>
    progress.update(cursorKey, () => ({ after: cursor }));
  // First, so that a session which kills the function is not where every later run starts.
  await moveTo(slice.length < lifecycleLimits.repairSessionsMax ? undefined : slice.at(-1)?.cursor);

  const failed: string[] = [];
  let checked = 0;
  let lost = false;
  const check = async ({ entry }: EntryAtCursor): Promise<void> => {
    checked++;
    const mend = async (): Promise<void> => {
      if ((await repairEntry(runtime, entry, budget)) === "lost") lost = true;
    };
    if (!(await attempt(runtime, entry.id, mend))) failed.push(entry.id);
  };
  await budget.forEach(slice, lifecycleLimits.checksAtOnce, check);
  if (checked < slice.length) await moveTo(slice[checked - 1]?.cursor ?? after);
  return { checked, failed, lost };
}

/** How an entry stood: at the log's head, just behind it, behind for want of a stream record, or of no live session. */
type Finding = "current" | "behind" | "lost" | "gone";

export async function repairEntry(runtime: Runtime, entry: CatalogEntry, budget: Budget): Promise<Finding> {
  const { backends, catalog, log, projector } = runtime;
  const { id, listing } = entry;
  const head = await log.head(id);
  // The entry was read first, so an honest log cannot be behind it.
  const headSeq = head?.last ?? 0;
  if (
    listing &&
    (headSeq < listing.head.seq || (headSeq === listing.head.seq && head?.hash !== listing.head.hash))
  ) {
    throw corruptLog(
      id,
      { first: Math.min(headSeq + 1, listing.head.seq), last: listing.head.seq },
      "the log no longer has the head that the catalog saw",
    );
  }
  const now = backends.clock.now();
  const makeDue = (): Promise<unknown> =>
    catalog.update(id, ({ dueAt }) => (dueAt === undefined ? { dueAt: now } : undefined));
  if (!head || isTombstone(head)) {
    if (head && !entry.purgedAt) await projector.project(id);
    if (!entry.erased && entry.dueAt === undefined) await makeDue();
    return "gone";
  }
  if ((entry.projectedSeq ?? 0) < head.last) {
    // Tending puts off a session that kills the function. From here it would kill every run.
    if (entry.triedAt !== undefined) await makeDue();
    else {
      await catalog.update(id, () => ({ triedAt: now }));
      await projector.project(id);
      await catalog.update(id, () => ({ triedAt: undefined }));
    }
    return now - head.writtenAt > lifecycleLimits.streamLagMsMax ? "lost" : "behind";
  }
  // The limit may have been lowered since the session last grew.
  if (needsRotation(runtime.config, head, entry.rolledBytes)) await makeDue();
  if (needsSweep(entry, head, now)) await sweep(runtime, head, entry, budget);
  return "current";
}
