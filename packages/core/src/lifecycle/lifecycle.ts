import { Rollups } from "../derived/stats/rollups.ts";
import { statsShards } from "../derived/stats/row.ts";
import { Budget } from "../jobs/budget.ts";
import type { Runtime } from "../runtime/runtime.ts";
import { type Archived, archiveIdle, idleCutoff } from "./archiving.ts";
import { backfill } from "./backfill.ts";
import { lifecycleLimits } from "./limits.ts";
import { maintainDueSessions } from "./maintenance.ts";
import { indexQuietSessions } from "./quiet-sessions.ts";
import { repair } from "./repair.ts";

export interface LifecycleResult extends Archived {
  /** Catalog entries that repair's walk compared with the log. */
  checked: number;
  /** Sessions that were due for rotation, trimming or erasure. */
  tended: number;
}

/** One run of the scheduled job: bring the catalog up to date, then move what is due or idle. */
export async function runLifecycle(runtime: Runtime, deadline: number): Promise<LifecycleResult> {
  const { backends, config, segments } = runtime;
  const budget = new Budget(backends.clock, deadline);
  await segments.registerLayout();
  const backfilled = await backfill(runtime, budget.portion(1 / 4));
  const rolledUp = await rollUp(runtime, budget.portion(1 / 4));
  const quiet = await indexQuietSessions(runtime, budget.portion(1 / 4));
  const walk = await repair(
    runtime,
    budget.portion(1 / 3),
    quiet.filed * lifecycleLimits.checksPerQuietSession,
  );
  const due = await maintainDueSessions(runtime, budget.portion(1 / 2));
  const idle = config.storage.archive.enabled
    ? await archiveIdle(runtime, await idleCutoff(runtime), budget)
    : { archived: 0, failed: [], complete: true };
  return {
    checked: walk.checked,
    tended: due.tended,
    archived: idle.archived,
    failed: [...new Set([quiet, walk, due, idle].flatMap(({ failed }) => failed))],
    complete: backfilled && rolledUp && quiet.complete && due.complete && idle.complete,
  };
}

/** Returns false if its time ran out first. */
async function rollUp({ backends }: Pick<Runtime, "backends">, budget: Budget): Promise<boolean> {
  for (const shard of statsShards) {
    const rollups = new Rollups(backends, shard);
    await budget.forEach(rollups.waiting(), 1, ({ day, sessionIds }) => rollups.take(day, sessionIds));
  }
  return !budget.spent;
}
