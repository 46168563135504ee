import { hourMs } from "../limits.ts";
import type { Runtime } from "../runtime.ts";
import { type Archived, archiveIdle, idleCutoff } from "./archiving.ts";
import { Budget } from "./budget.ts";
import { repair } from "./repair.ts";
import { attempt, tend } from "./tend.ts";

export interface LifecycleResult extends Archived {
  /** Sessions whose catalog entry was compared with the log. */
  checked: number;
  /** Sessions that were due for rotation, trimming or erasure. */
  tended: number;
}

/** One run of the scheduled job: repair a slice of the catalog, tend what is due, archive what is idle. */
export async function runLifecycle(runtime: Runtime, deadline: number): Promise<LifecycleResult> {
  const { backends, catalog, config, segments } = runtime;
  const budget = new Budget(backends.clock, deadline);
  await segments.registerLayout();
  const { checked, failed } = await repair(runtime, budget.share(1 / 3));

  const tending = budget.share(1 / 2);
  const tended = new Set<string>();
  for await (const id of catalog.due(backends.clock.now())) {
    if (tending.spent) break;
    if (tended.has(id)) continue;
    tended.add(id);
    // Should it kill the function, the next run starts with the others.
    const later = backends.clock.now() + hourMs;
    await catalog.update(id, ({ dueAt, listing, purgedAt }) =>
      dueAt !== undefined && (listing || purgedAt) ? { dueAt: later } : undefined,
    );
    if (!(await attempt(runtime, id, () => tend(runtime, id, tending)))) failed.push(id);
  }
  const allTended = !tending.spent;

  const none: Archived = { archived: 0, failed: [], complete: true };
  const idle = config.storage.archive.enabled
    ? await archiveIdle(runtime, await idleCutoff(runtime), budget)
    : none;
  return {
    checked,
    tended: tended.size,
    archived: idle.archived,
    failed: [...new Set([...failed, ...idle.failed])],
    complete: allTended && idle.complete,
  };
}
