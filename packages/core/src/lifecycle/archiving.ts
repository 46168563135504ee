import { sortable } from "../catalog/entry.ts";
import { dayMs } from "../limits.ts";
import type { Runtime } from "../runtime.ts";
import type { Budget } from "./budget.ts";
import { archive } from "./roll.ts";
import { attempt, tend } from "./tend.ts";

export interface Archived {
  archived: number;
  failed: string[];
  complete: boolean;
}

/** The last append of the most recently active session that the config sends to the archive. */
export async function idleCutoff({ config, catalog, backends }: Runtime): Promise<number> {
  const byAge = backends.clock.now() - config.storage.archive.after_days * dayMs;
  const { max_files } = config.storage.rotation;
  if (max_files === undefined) return byAge;
  let active = 0;
  for await (const { entry } of catalog.sorted("updated", { descending: true }, ["active"])) {
    if (++active > max_files) return Math.max(byAge, entry.listing.updatedAt);
  }
  return byAge;
}

/** Archives the active sessions whose last append was at or before `cutoff`, the longest idle first. */
export async function archiveIdle(runtime: Runtime, cutoff: number, budget: Budget): Promise<Archived> {
  const outcome: Archived = { archived: 0, failed: [], complete: true };
  const one = async (id: string): Promise<void> => {
    await runtime.projector.project(id);
    const head = await runtime.log.open(id);
    // The index only says where to look.
    if (head.writtenAt > cutoff) return;
    if (await archive(runtime, head, budget)) {
      outcome.archived++;
      await tend(runtime, id, budget);
    } else outcome.complete = false;
  };
  for await (const { entry } of runtime.catalog.sorted(
    "updated",
    { before: sortable(Math.max(0, cutoff + 1)) },
    ["active"],
  )) {
    if (budget.spent) return { ...outcome, complete: false };
    if (!(await attempt(runtime, entry.id, () => one(entry.id)))) outcome.failed.push(entry.id);
  }
  return outcome;
}
