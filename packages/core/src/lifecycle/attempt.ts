import { errorFields, isKind } from "../base/errors.ts";
import { hourMs, limits } from "../base/limits.ts";
import type { Runtime } from "../runtime/runtime.ts";
import { isTombstone } from "./erase.ts";
import { againIfMoved } from "./read-back.ts";

/**
 * Runs a job's work on one session, and returns whether it succeeded. If not, it raises the alarm and makes the
 * session due later, so that one bad session holds up no other.
 */
export async function attempt(
  runtime: Pick<Runtime, "backends" | "catalog" | "log">,
  sessionId: string,
  work: () => Promise<unknown>,
): Promise<boolean> {
  const { backends, catalog } = runtime;
  try {
    await againIfMoved(work);
    return true;
  } catch (error) {
    // A purge during the work explains missing records, and has itself made the session due.
    if (isKind(error, "gone", "corrupt") && isTombstone(await runtime.log.head(sessionId))) return true;
    backends.telemetry.alarm(isKind(error, "corrupt") ? "chain_broken" : "job_failed", {
      job: "lifecycle",
      sessionId,
      ...errorFields(error),
    });
    const dueAt =
      backends.clock.now() + (isKind(error, "unavailable", "overloaded") ? limits.lifecycleEveryMs : hourMs);
    await catalog.update(sessionId, () => ({ dueAt }));
    return false;
  }
}
