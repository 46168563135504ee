import { needsRotation } from "../catalog/projector.ts";
import { errorFields, isKind } from "../errors.ts";
import { hourMs, limits } from "../limits.ts";
import { corruptLog } from "../log/errors.ts";
import type { Commit } from "../ports/commits.ts";
import type { Runtime } from "../runtime.ts";
import type { Budget } from "./budget.ts";
import { erase, isTombstone } from "./erase.ts";
import { finishPurge } from "./purge.ts";
import { SegmentMoved } from "./read-back.ts";
import { rotate } from "./roll.ts";
import { sweepUnborn } from "./sweep.ts";
import { trim } from "./trim.ts";

/** Does whatever one session's storage is due for, and notes when it next is. Any step may be repeated. */
export async function tend(runtime: Runtime, sessionId: string, budget: Budget): Promise<void> {
  const { log, catalog, projector } = runtime;
  await finishPurge(runtime, sessionId);
  await projector.project(sessionId);
  const entry = await catalog.get(sessionId);
  const head = await log.head(sessionId);
  if (!head && entry?.listing)
    throw corruptLog(sessionId, { first: 1, last: entry.listing.head.seq }, "the whole session is missing");
  if (!head) return sweepUnborn(runtime, sessionId);

  if (isTombstone(head)) {
    const dueAt = await erase(runtime, head, budget);
    await catalog.update(sessionId, (current) =>
      current.erased ? { dueAt: undefined } : { dueAt, erased: dueAt === undefined || undefined },
    );
    return;
  }
  const dueAt = await rollAndTrim(runtime, head, entry?.rolledBytes ?? 0, budget);
  // If someone else has set a time meanwhile, they have found more work.
  await catalog.update(sessionId, (current) =>
    current.dueAt === entry?.dueAt && !current.purgedAt ? { dueAt } : undefined,
  );
}

async function rollAndTrim(
  runtime: Runtime,
  head: Commit,
  rolledBytes: number,
  budget: Budget,
): Promise<number | undefined> {
  const full = needsRotation(runtime.config, head, rolledBytes);
  if (!full && rolledBytes === 0) return undefined;
  if (full && !(await rotate(runtime, head, budget))) return runtime.backends.clock.now();
  return trim(runtime, head, budget);
}

/**
 * Runs one session's share of a job, and returns whether that went well. If not, it raises the alarm and
 * puts the session off, so that one bad session holds up no other.
 */
export async function attempt(
  runtime: Runtime,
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
      backends.clock.now() + (isKind(error, "unavailable", "overloaded") ? limits.lifecycleEveryMs : hourMs);
    await catalog.update(sessionId, () => ({ dueAt }));
    return false;
  }
}
