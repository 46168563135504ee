import { errorFields, isKind } from "../base/errors.ts";
import { limits } from "../base/limits.ts";
import type { Runtime } from "../runtime/runtime.ts";
import { isTombstone } from "./erase.ts";
import { lifecycleLimits } from "./limits.ts";
import { SegmentMoved } from "./read-back.ts";

/**
 * Runs one session's share of a job, and returns whether that went well. If not, it raises the alarm and
 * puts the session off, so that one bad session holds up no other.
 */
export async function attempt(
  runtime: Pick<Runtime, "backends" | "catalog" | "log">,
  sessionId: string,
  work: () => Promise<unknown>,
): Promise<boolean> {
  const { backends, catalog } = runtime;
  try {
    await work().catch((error: unknown) => {
      if (error instanceof SegmentMoved) return work();
      throw error;
    });
    return true;
  } catch (error) {
    // It was purged meanwhile, which also explains a segment that is not there. The purge has made it due.
    if (isKind(error, "gone", "corrupt") && isTombstone(await runtime.log.head(sessionId))) return true;
    backends.telemetry.alarm(isKind(error, "corrupt") ? "chain_broken" : "job_failed", {
      job: "lifecycle",
      sessionId,
      ...errorFields(error),
    });
    const dueAt =
      backends.clock.now() +
      (isKind(error, "unavailable", "overloaded") ? limits.lifecycleEveryMs : lifecycleLimits.putOffMs);
    await catalog.update(sessionId, () => ({ dueAt }));
    return false;
  }
}
