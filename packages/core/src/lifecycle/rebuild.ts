import type { EntryAtCursor } from "../derived/catalog/catalog.ts";
import type { Budget } from "../jobs/budget.ts";
import type { Backends } from "../ports/backends.ts";
import { Documents, versioned } from "../ports/documents.ts";
import type { Runtime } from "../runtime/runtime.ts";
import { attempt } from "./attempt.ts";
import { catchUp } from "./repair.ts";

/** How far the walk of the catalog has got under one version of the rules. */
interface RebuildProgress {
  rules: string;
  after?: string;
  done?: boolean;
}

export const rebuildKey = { partition: "storage", sort: "rebuild" };

const format = versioned<RebuildProgress>("The rebuild's progress", 1);

export const rebuildProgress = (backends: Backends): Documents<RebuildProgress> =>
  new Documents({ ...backends, store: backends.control, format });

const pageEntries = 500;
const rebuildsAtOnce = 8;

/**
 * Rebuilds the sessions whose derived data was made with other rules, in one walk of the catalog that can span many
 * runs. A session that fails is made due, so maintenance tries it again and the walk need not come back. No setting
 * changes the counts, so a change of config needs no rebuild. A purged session is never rebuilt, and a damaged one
 * keeps its old listing. Until a session is rebuilt, its state and waiting approvals cost a replay.
 */
export async function rebuildOutdated(
  runtime: Pick<Runtime, "backends" | "catalog" | "log" | "projector">,
  budget: Budget,
): Promise<{ failed: string[]; complete: boolean }> {
  const { backends, catalog, projector } = runtime;
  const { rules } = projector;
  const progress = rebuildProgress(backends);
  const failed: string[] = [];
  const rebuild = async ({ entry }: EntryAtCursor): Promise<void> => {
    if (!(await attempt(runtime, entry.id, () => catchUp(runtime, entry, budget)))) failed.push(entry.id);
  };

  const stored = await progress.get(rebuildKey);
  for (let reached: RebuildProgress = stored?.rules === rules ? stored : { rules }; !reached.done; ) {
    const page: EntryAtCursor[] = [];
    for await (const found of catalog.walk(reached.after)) if (page.push(found) === pageEntries) break;
    const outdated = page.filter(({ entry }) => entry.listing && projector.needsRebuild(entry));
    await budget.forEach(outdated, rebuildsAtOnce, rebuild);
    // The next run reads this page again, and passes over the sessions that were finished.
    if (budget.spent) return { failed, complete: false };
    reached = { rules, after: page.at(-1)?.cursor, done: page.length < pageEntries };
    await progress.update(rebuildKey, (current) =>
      current?.rules === rules && current.done ? undefined : reached,
    );
  }
  return { failed, complete: true };
}
