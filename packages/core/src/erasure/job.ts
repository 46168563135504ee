import { errorFields, isKind } from "../base/errors.ts";
import { limits } from "../base/limits.ts";
import type { Budget } from "../jobs/budget.ts";
import { isTombstone } from "../lifecycle/erase.ts";
import { againIfMoved } from "../lifecycle/read-back.ts";
import type { Runtime } from "../runtime/runtime.ts";
import { lateWriteMs } from "./copies.ts";
import { hideCopies } from "./erase.ts";
import { type Erasure, ErasureRegistry, type SessionProgress } from "./registry.ts";
import { eraseLeftovers, removeStoredCopies } from "./stored-copies.ts";

/**
 * Stored copies go this long after they were hidden. By then the commits that hold them may be deleted, and whatever
 * read the content before, such as an archiver or an export, has written all that it will.
 */
export const removableAt = (hiddenAt: number): number => hiddenAt + limits.trimDelayMs;

/** The lifecycle job's part: it finishes erasures that were cut short, and removes stored copies. */
export async function finishErasures(
  runtime: Runtime,
  budget: Budget,
): Promise<{ failed: string[]; complete: boolean }> {
  const { backends } = runtime;
  const registry = new ErasureRegistry(backends);
  const failed: string[] = [];
  let allDone = true;
  for await (const erasure of registry.recent()) {
    if (budget.spent) break;
    // The row of an erasure that began just before this one may still be on its way.
    allDone &&= erasure.removedAt !== undefined && backends.clock.now() - erasure.createdAt > lateWriteMs;
    if (allDone) await registry.passOver(erasure);
    if (erasure.removedAt !== undefined) continue;
    if (erasure.hiddenAt !== undefined && backends.clock.now() < removableAt(erasure.hiddenAt)) continue;
    await reporting(runtime, erasure, failed, () => finish(runtime, erasure, failed, budget));
  }
  return { failed, complete: !budget.spent };
}

async function finish(
  runtime: Runtime,
  erasure: Erasure,
  failed: string[],
  budget: Budget,
): Promise<boolean> {
  const { backends, catalog, trail } = runtime;
  const registry = new ErasureRegistry(backends);
  const { held, begun, purged } = await hideCopies(runtime, erasure);
  const sessions = await registry.sessionsOf(erasure);
  let removed = held.length === 0;
  for (const session of sessions.filter(({ removedAt }) => removedAt === undefined)) {
    const work = (): Promise<boolean> => finishSession(runtime, erasure, session, budget);
    if (budget.spent || !(await reporting(runtime, erasure, failed, work, session.sessionId)))
      removed = false;
  }
  for (const id of purged) removed &&= (await catalog.get(id))?.erased === true;
  const hiddenAt = Math.max(erasure.createdAt, ...sessions.map((session) => session.hiddenAt ?? 0));
  if (!removed || backends.clock.now() < removableAt(hiddenAt)) return false;

  for (const fork of begun) await eraseLeftovers(runtime, fork, hiddenAt + lateWriteMs);
  const { id, actor } = erasure;
  await trail.record({ actor, name: "erasure.completed", id: `completed:${id}`, details: { erasureId: id } });
  await registry.mark(erasure, "removedAt");
  return true;
}

async function finishSession(
  runtime: Runtime,
  erasure: Erasure,
  { sessionId, orderSeq, hiddenAt }: SessionProgress,
  budget: Budget,
): Promise<boolean> {
  const { backends, catalog, log } = runtime;
  if (isTombstone(await log.head(sessionId))) {
    // The purge removes everything.
    if (!(await catalog.get(sessionId))?.erased) return false;
  } else {
    if (orderSeq === undefined || hiddenAt === undefined || backends.clock.now() < removableAt(hiddenAt))
      return false;
    const removal = { sessionId, orderSeq, writtenBy: hiddenAt + lateWriteMs };
    if (!(await removeStoredCopies(runtime, removal, budget))) return false;
  }
  const removedAt = backends.clock.now();
  await new ErasureRegistry(backends).changeSession(erasure, sessionId, (stored) =>
    stored && stored.orderSeq === orderSeq ? { removedAt, ...stored } : undefined,
  );
  return true;
}

/** Raises the alarm if the work fails, so that one bad session holds up no other. The next run tries again. */
async function reporting(
  { backends, log }: Runtime,
  { id }: Erasure,
  failed: string[],
  work: () => Promise<boolean>,
  sessionId?: string,
): Promise<boolean> {
  try {
    return await againIfMoved(work);
  } catch (error) {
    if (sessionId && isKind(error, "gone", "corrupt") && isTombstone(await log.head(sessionId))) return false;
    const fields = { job: "lifecycle", erasureId: id, sessionId, ...errorFields(error) };
    backends.telemetry.alarm(isKind(error, "corrupt") ? "chain_broken" : "job_failed", fields);
    failed.push(sessionId ?? id);
    return false;
  }
}
