import { waitingIn } from "../derived/approvals/list.ts";
import { withoutOverdue } from "../derived/approvals/overdue.ts";
import type { Budget } from "../jobs/budget.ts";
import type { Runtime } from "../runtime/runtime.ts";
import { attempt } from "./attempt.ts";

const sessionsAtOnce = 8;

/** Denies the requests whose deadline passed while no client waited and nobody looked at the list. */
export async function denyOverdueRequests(runtime: Runtime, budget: Budget): Promise<void> {
  // Only a rule gives a request a deadline, and without rules this would read every waiting session for nothing.
  if (!runtime.config.rules.some(({ action }) => action === "ask")) return;
  await budget.forEach(
    runtime.catalog.waiting({ descending: true }),
    sessionsAtOnce,
    async ({ entry: { id } }) => {
      await attempt(runtime, id, async () => {
        await withoutOverdue(runtime, id, await waitingIn(runtime, id));
      });
    },
  );
}
