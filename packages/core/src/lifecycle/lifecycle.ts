import { Rollups } from "../derived/stats/rollups.ts";
import { statsShards } from "../derived/stats/row.ts";
import { Budget } from "../jobs/budget.ts";
import type { Backends } from "../ports/backends.ts";
import type { Runtime } from "../runtime/runtime.ts";
import { type Archived, archiveIdle, idleCutoff } from "./archiving.ts";
import { backfill } from "./backfill.ts";
import { denyOverdueRequests } from "./deadlines.ts";
import { maintainDueSessions } from "./maintenance.ts";
import { indexQuietSessions } from "./quiet-sessions.ts";
import { rebuildOutdated } from "./rebuild.ts";
import { repair } from "./repair.ts";

export interface LifecycleResult extends Archived {
  /** Catalog entries that repair's walk compared with the log. */
  checked: number;
  /** Sessions that were due for rotation, trimming or erasure. */
  tended: number;
}

/** Repair's walk goes this many entries further for each session that went quiet, so its pace follows the team's. */
export const checksPerQuietSession = 10;

/** One run of the scheduled job: it brings derived data up to date, and then moves what is due or idle. */
export async function runLifecycle(
  runtime: Runtime,
  deadline: number,
  repairPageEntries?: number,
): Promise<LifecycleResult> {
  const { backends, config, segments } = runtime;
  const budget = new Budget(backends.clock, deadline);
  await segments.registerLayout();
  await denyOverdueRequests(runtime, budget.portion(1 / 8));
  const backfilled = await backfill(runtime, budget.portion(1 / 4));
  const rebuild = await rebuildOutdated(runtime, budget.portion(1 / 2));
  const rolledUp = await rollUp(backends, budget.portion(1 / 4));
  const quiet = await indexQuietSessions(runtime, budget.portion(1 / 4));
  const walk = await repair(
    runtime,
    budget.portion(1 / 3),
    quiet.indexed * checksPerQuietSession,
    repairPageEntries,
  );
  const due = await maintainDueSessions(runtime, budget.portion(1 / 2));
  const idle = config.storage.archive.enabled
    ? await archiveIdle(runtime, await idleCutoff(runtime), budget)
    : { archived: 0, failed: [], complete: true };
  return {
    checked: walk.checked,
    tended: due.maintained,
    archived: idle.archived,
    failed: [...new Set([rebuild, quiet, walk, due, idle].flatMap(({ failed }) => failed))],
    complete: backfilled && rolledUp && [rebuild, quiet, due, idle].every(({ complete }) => complete),
  };
}

/** Adds the statistics rows that changed to their roll-ups. Returns false if its time ran out first. */
async function rollUp(backends: Backends, budget: Budget): Promise<boolean> {
  for (const shard of statsShards) {
    const rollups = new Rollups(backends, shard);
    await budget.forEach(rollups.waiting(), 1, ({ day, sessionIds }) => rollups.add(day, sessionIds));
  }
  return !budget.spent;
}
