import { catalogLimits } from "../derived/catalog/limits.ts";
import type { Listing } from "../derived/entry.ts";
import type { Budget } from "../jobs/budget.ts";
import type { Runtime } from "../runtime/runtime.ts";
import { attempt } from "./attempt.ts";
import { lifecycleLimits } from "./limits.ts";
import { repairEntry } from "./repair.ts";

export const isQuiet = ({ updatedAt }: Listing, now: number): boolean =>
  now - updatedAt >= catalogLimits.quietMs;

/**
 * Files the cards of the sessions that have gone quiet. Each is first compared with the log, since a session
 * whose last stream records were lost looks just the same.
 */
export async function indexQuietSessions(
  runtime: Runtime,
  budget: Budget,
): Promise<{ filed: number; failed: string[]; complete: boolean }> {
  const { catalog, backends } = runtime;
  const startedAt = backends.clock.now();
  const failed: string[] = [];
  let filed = 0;
  const file = async (id: string): Promise<void> => {
    const entry = (await catalog.get(id)) ?? { id };
    const { listing } = entry;
    if (listing && !isQuiet(listing, startedAt)) return;
    if ((await repairEntry(runtime, entry, budget)) !== "current" || !listing) return;
    await catalog.scopes.markQuiet(id, listing);
    filed++;
  };
  const visit = async (id: string): Promise<void> => {
    if (!(await attempt(runtime, id, () => file(id)))) failed.push(id);
  };
  await budget.forEach(catalog.scopes.allBusy(), lifecycleLimits.checksAtOnce, visit);
  return { filed, failed, complete: !budget.spent };
}
