import { isQuiet } from "../derived/catalog/scope-index.ts";
import type { Budget } from "../jobs/budget.ts";
import { attempt } from "./attempt.ts";
import { checksAtOnce, type RepairParts, repairEntry } from "./repair.ts";

/**
 * Gives the sessions that have gone quiet their sort keys in the scope index. Each is first compared with the log,
 * because a session whose last stream records were lost also looks quiet.
 */
export async function indexQuietSessions(
  runtime: RepairParts,
  budget: Budget,
): Promise<{ indexed: number; failed: string[]; complete: boolean }> {
  const { catalog, backends } = runtime;
  const startedAt = backends.clock.now();
  const failed: string[] = [];
  let indexed = 0;
  const indexIfQuiet = async (id: string): Promise<void> => {
    const entry = (await catalog.get(id)) ?? { id };
    const { listing } = entry;
    if (listing && !isQuiet(listing, startedAt)) return;
    if ((await repairEntry(runtime, entry, budget)) !== "current" || !listing) return;
    await catalog.scopes.markQuiet(id, listing);
    indexed++;
  };
  const visit = async (id: string): Promise<void> => {
    if (!(await attempt(runtime, id, () => indexIfQuiet(id)))) failed.push(id);
  };
  await budget.forEach(catalog.scopes.allBusy(), checksAtOnce, visit);
  return { indexed, failed, complete: !budget.spent };
}
