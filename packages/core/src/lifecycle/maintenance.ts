import { minuteMs } from "../base/limits.ts";
import { needsRotation } from "../derived/catalog/follower.ts";
import type { Budget } from "../jobs/budget.ts";
import { corruptLog } from "../log/errors.ts";
import type { Segment } from "../log/segments.ts";
import type { Commit } from "../ports/commits.ts";
import type { Runtime } from "../runtime/runtime.ts";
import { attempt } from "./attempt.ts";
import { erase, isTombstone } from "./erase.ts";
import { finishPurge } from "./purge.ts";
import { removeUnusedReservation } from "./sweep.ts";
import { trim } from "./trim.ts";
import { rotate } from "./write-segments.ts";

/** Sessions that are maintained or archived at once. One alone would mostly wait for storage. */
export const movesAtOnce = 8;
/** How long a session is postponed while it is worked on: past the next run, and by a random amount more. */
const postponeMsMin = 45 * minuteMs;
const postponeJitterMs = 40 * minuteMs;

/** Maintains the sessions that are due, the earliest first. */
export async function maintainDueSessions(
  runtime: Runtime,
  budget: Budget,
): Promise<{ maintained: number; failed: string[]; complete: boolean }> {
  const { catalog, backends } = runtime;
  const { clock, random } = backends;
  const maintained = new Set<string>();
  const failed: string[] = [];
  const visit = async (id: string): Promise<void> => {
    if (maintained.has(id)) return;
    maintained.add(id);
    // Postponing comes first, so that a session which crashes the function cannot block the next run too. The jitter
    // separates it from the sessions that were being worked on at the time.
    const later = clock.now() + postponeMsMin + Math.floor(random.fraction() * postponeJitterMs);
    const work = async (): Promise<void> => {
      await catalog.update(id, ({ dueAt, listing, purgedAt }) =>
        dueAt !== undefined && (listing || purgedAt) ? { dueAt: later } : undefined,
      );
      await maintainSession(runtime, id, budget);
    };
    if (!(await attempt(runtime, id, work))) failed.push(id);
  };
  await budget.forEach(catalog.due(clock.now()), movesAtOnce, visit);
  return { maintained: maintained.size, failed, complete: !budget.spent };
}

/**
 * Rotates, trims or erases one session's storage as needed, and notes when it is next due. Any step may be repeated.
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
  const dueAt = await rotateAndTrim(runtime, head, entry?.rolledBytes ?? 0, budget, listed);
  // A due time that changed meanwhile was set by a function that found more work, so it stays.
  await catalog.update(sessionId, (current) =>
    current.dueAt === entry?.dueAt && !current.purgedAt ? { dueAt } : undefined,
  );
}

async function rotateAndTrim(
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
