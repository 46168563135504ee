import pMap from "p-map";
import type { Placed } from "../catalog/catalog.ts";
import type { CatalogEntry } from "../catalog/entry.ts";
import { needsRotation } from "../catalog/projector.ts";
import { Documents } from "../documents.ts";
import { limits } from "../limits.ts";
import { corruptLog } from "../log/errors.ts";
import type { Runtime } from "../runtime.ts";
import type { Budget } from "./budget.ts";
import { isTombstone } from "./erase.ts";
import { needsSweep, sweep } from "./sweep.ts";
import { attempt } from "./tend.ts";

const cursorKey = { partition: "storage", sort: "repair" };
const concurrency = 8;

/**
 * Compares one slice of the catalog with the log, from where the last run stopped. This is what makes up for
 * a stream record that never came. Returns the sessions that it could not check or mend.
 */
export async function repair(
  runtime: Runtime,
  budget: Budget,
): Promise<{ checked: number; failed: string[] }> {
  const { backends, catalog } = runtime;
  const cursor = new Documents<{ after?: string }>({ ...backends, store: backends.control });
  const { after } = (await cursor.get(cursorKey)) ?? {};
  const slice: Placed[] = [];
  for await (const placed of catalog.walk(after)) if (slice.push(placed) === limits.repairSessionsMax) break;

  const moveTo = (place: string | undefined): Promise<unknown> =>
    cursor.update(cursorKey, () => ({ after: place }));
  // First, so that a session which kills the function is not where every later run starts.
  await moveTo(slice.length < limits.repairSessionsMax ? undefined : slice.at(-1)?.place);

  const failed: string[] = [];
  let checked = 0;
  const check = async ({ entry }: Placed): Promise<void> => {
    if (budget.spent) return;
    checked++;
    if (!(await attempt(runtime, entry.id, () => repairEntry(runtime, entry, budget)))) failed.push(entry.id);
  };
  await pMap(slice, check, { concurrency });
  if (checked < slice.length) await moveTo(slice[checked - 1]?.place ?? after);
  return { checked, failed };
}

async function repairEntry(runtime: Runtime, entry: CatalogEntry, budget: Budget): Promise<void> {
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
    return;
  }
  if ((entry.projectedSeq ?? 0) < head.last) return projector.project(id);
  // The limit may have been lowered since the session last grew.
  if (needsRotation(runtime.config, head, entry.rolledBytes)) await makeDue();
  if (needsSweep(entry, head, now)) await sweep(runtime, head, entry, budget);
}
