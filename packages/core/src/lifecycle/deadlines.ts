import { denyOverdueIn, hasDeadlines } from "../derived/approvals/list.ts";
import type { Budget } from "../jobs/budget.ts";
import type { Runtime } from "../runtime/runtime.ts";
import { attempt } from "./attempt.ts";

const sessionsAtOnce = 8;

/** Denies the requests whose deadline passed while no client waited and nobody looked. */
export async function denyOverdueRequests(runtime: Runtime, budget: Budget): Promise<void> {
  if (!hasDeadlines(runtime.config)) return;
  await budget.forEach(
    runtime.catalog.waiting({ descending: true }),
    sessionsAtOnce,
    async ({ entry: { id } }) => {
      await attempt(runtime, id, () => denyOverdueIn(runtime, id));
    },
  );
}
