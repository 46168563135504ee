import { needsRotation } from "../derived/projector.ts";
import type { Budget } from "../jobs/budget.ts";
import { corruptLog } from "../log/errors.ts";
import type { Segment } from "../log/segments.ts";
import type { Commit } from "../ports/commits.ts";
import type { Runtime } from "../runtime/runtime.ts";
import { attempt } from "./attempt.ts";
import { erase, isTombstone } from "./erase.ts";
import { lifecycleLimits } from "./limits.ts";
import { finishPurge } from "./purge.ts";
import { removeUnusedReservation } from "./sweep.ts";
import { trim } from "./trim.ts";
import { rotate } from "./write-segments.ts";

/** Tends the sessions that are due, the earliest first. */
export async function maintainDueSessions(
  runtime: Runtime,
  budget: Budget,
): Promise<{ tended: number; failed: string[]; complete: boolean }> {
  const { catalog, backends } = runtime;
  const { clock, random } = backends;
  const tended = new Set<string>();
  const failed: string[] = [];
  const visit = async (id: string): Promise<void> => {
    if (tended.has(id)) return;
    tended.add(id);
    // Should it kill the function, the next run does without it. The spread parts it from those that died with it.
    const later =
      clock.now() +
      lifecycleLimits.suspectMsMin +
      Math.floor(random.fraction() * lifecycleLimits.suspectSpreadMs);
    const work = async (): Promise<void> => {
      await catalog.update(id, ({ dueAt, listing, purgedAt }) =>
        dueAt !== undefined && (listing || purgedAt) ? { dueAt: later } : undefined,
      );
      await maintainSession(runtime, id, budget);
    };
    if (!(await attempt(runtime, id, work))) failed.push(id);
  };
  await budget.forEach(catalog.due(clock.now()), lifecycleLimits.movesAtOnce, visit);
  return { tended: tended.size, failed, complete: !budget.spent };
}

/**
 * Does whatever one session's storage is due for, and notes when it next is. Any step may be repeated.
 * A caller that has just listed its segments passes them, since a listing costs as much as two uploads.
 */
export async function maintainSession(
  runtime: Runtime,
  sessionId: string,
  budget: Budget,
  listed?: Segment[],
): Promise<void> {
  const { log, catalog, projector } = runtime;
  await finishPurge(runtime, sessionId);
  await projector.project(sessionId);
  const entry = await catalog.get(sessionId);
  const head = await log.head(sessionId);
  if (!head && entry?.listing)
    throw corruptLog(sessionId, { first: 1, last: entry.listing.head.seq }, "the whole session is missing");
  if (!head) return removeUnusedReservation(runtime, sessionId);

  if (isTombstone(head)) {
    const dueAt = await erase(runtime, head, budget);
    await catalog.update(sessionId, (current) =>
      current.erased ? { dueAt: undefined } : { dueAt, erased: dueAt === undefined || undefined },
    );
    return;
  }
  const dueAt = await rollAndTrim(runtime, head, entry?.rolledBytes ?? 0, budget, listed);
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
  listed: Segment[] | undefined,
): Promise<number | undefined> {
  const full = needsRotation(runtime.config, head, rolledBytes);
  if (!full && rolledBytes === 0) return undefined;
  if (full && !(await rotate(runtime, head, budget))) return runtime.backends.clock.now();
  const segments = listed && !full ? listed : await runtime.segments.list(head.sessionId);
  return trim(runtime, head, segments, budget);
}
