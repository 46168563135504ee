import { minuteMs, secondMs } from "../base/limits.ts";
import type { EntryAtCursor } from "../derived/catalog/catalog.ts";
import { needsRotation } from "../derived/catalog/follower.ts";
import type { CatalogEntry } from "../derived/entry.ts";
import type { Budget } from "../jobs/budget.ts";
import { corruptLog } from "../log/errors.ts";
import { Documents, versioned } from "../ports/documents.ts";
import type { Runtime } from "../runtime/runtime.ts";
import { attempt } from "./attempt.ts";
import { isTombstone } from "./erase.ts";
import { needsSweep, sweep } from "./sweep.ts";

export type RepairParts = Pick<
  Runtime,
  "backends" | "catalog" | "config" | "layout" | "log" | "projector" | "segments"
>;

/** Catalog entries that repair compares with the log in one page. An idle team pays for one page a run. */
export const repairPageEntries = 500;
/** Sessions that are compared with the log at once. */
export const checksAtOnce = 16;

const progressKey = { partition: "storage", sort: "repair" };
const format = versioned<{ after?: string }>("Repair's progress", 1);

interface Repaired {
  checked: number;
  /** Sessions that could not be checked or mended. */
  failed: string[];
}

/**
 * Compares the catalog with the log, from where the last run stopped, which makes up for stream records that never
 * came. It checks one page, and goes on while it has time and either `checksMin` is not reached or the last page
 * showed that stream records are being lost. A session that wakes and loses all of its new stream records is not
 * sealed until this walk reaches it. At 100,000 new sessions a day, the walk covers a year of them in about five
 * weeks.
 */
export async function repair(
  runtime: RepairParts,
  budget: Budget,
  checksMin: number,
  pageEntries = repairPageEntries,
): Promise<Repaired> {
  const total: Repaired = { checked: 0, failed: [] };
  for (;;) {
    const { checked, failed, lost } = await repairPage(runtime, budget, pageEntries);
    total.checked += checked;
    total.failed.push(...failed);
    if (checked < pageEntries || budget.spent || (total.checked >= checksMin && !lost)) return total;
  }
}

async function repairPage(
  runtime: RepairParts,
  budget: Budget,
  pageEntries: number,
): Promise<Repaired & { lost: boolean }> {
  const { backends, catalog } = runtime;
  const progress = new Documents({ ...backends, store: backends.control, format });
  const { after } = (await progress.get(progressKey)) ?? {};
  const page: EntryAtCursor[] = [];
  for await (const found of catalog.walk(after)) if (page.push(found) === pageEntries) break;

  const moveTo = (cursor: string | undefined): Promise<unknown> =>
    progress.update(progressKey, () => ({ after: cursor }));
  // Save the progress before the work, so that a session which crashes the function is not where every run starts.
  await moveTo(page.length < pageEntries ? undefined : page.at(-1)?.cursor);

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
  await budget.forEach(page, checksAtOnce, check);
  if (checked < page.length) await moveTo(page[checked - 1]?.cursor ?? after);
  return { checked, failed, lost };
}

/**
 * How an entry stood: at the log's head (`current`), waiting for the stream (`behind`), behind for longer than the
 * stream takes (`lost`), or without a live session (`gone`).
 */
type Finding = "current" | "behind" | "lost" | "gone";

export async function repairEntry(
  runtime: RepairParts,
  entry: CatalogEntry,
  budget: Budget,
): Promise<Finding> {
  const { backends, log, projector } = runtime;
  const { id, listing } = entry;
  const head = await log.head(id);
  // The entry was read before the head, so an intact log cannot be behind it.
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
  if (!head || isTombstone(head)) {
    if (head && !entry.purgedAt) await projector.project(id);
    if (!entry.erased && entry.dueAt === undefined) await makeDue(runtime, id);
    return "gone";
  }
  if ((entry.projectedSeq ?? 0) < head.last || projector.needsRebuild(entry)) {
    const lagMs = now - head.writtenAt;
    const streamLagMs = (backends.catalogLagSeconds ?? 0) * secondMs;
    // While the stream is still gathering the session's newest commit, its projection is on the way.
    if (lagMs >= streamLagMs || streamLagMs === 0) await catchUp(runtime, entry, budget);
    return lagMs > streamLagMs + minuteMs ? "lost" : "behind";
  }
  // The limit may have been lowered since the session last grew.
  if (needsRotation(runtime.config, head, entry.rolledBytes)) await makeDue(runtime, id);
  if (needsSweep(entry, head, now)) await sweep(runtime, head, entry, budget);
  return "current";
}

/**
 * Projects a session for as long as the budget lasts. One that an earlier run began and did not finish may have
 * crashed that run, so it is left to maintenance, which postpones a session before working on it.
 */
export async function catchUp(
  runtime: Pick<Runtime, "backends" | "catalog" | "projector">,
  { id, triedAt }: CatalogEntry,
  budget: Budget,
): Promise<void> {
  const { backends, catalog, projector } = runtime;
  if (triedAt !== undefined) return makeDue(runtime, id);
  await catalog.update(id, () => ({ triedAt: backends.clock.now() }));
  await projector.project(id, () => budget.spent);
  await catalog.update(id, () => ({ triedAt: undefined }));
}

async function makeDue(
  { backends, catalog }: Pick<Runtime, "backends" | "catalog">,
  id: string,
): Promise<void> {
  await catalog.update(id, ({ dueAt }) =>
    dueAt === undefined ? { dueAt: backends.clock.now() } : undefined,
  );
}
