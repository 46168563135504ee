import { isKind } from "../base/errors.ts";
import { dayMs, limits } from "../base/limits.ts";
import type { Commit } from "../ports/commits.ts";
import type { Runtime } from "../runtime/runtime.ts";
import { controlKey, controlsIn } from "./controls.ts";
import { isTombstone } from "./erase.ts";
import { holdsOn } from "./holds.ts";
import { coveredThrough, inArchive } from "./read-back.ts";

/** Why a session is not purged. */
export type SpareReason = "hold" | "retention" | "not_archived" | "changed" | "unsealed" | "not_found";

export function isRetained(
  { config, backends }: Pick<Runtime, "backends" | "config">,
  lastAppendAt: number,
): boolean {
  return backends.clock.now() - lastAppendAt < config.retention.minimum_days * dayMs;
}

/** What stands in the way of purging the session as it was at `seq`, going by storage and not by the catalog. */
export async function obstacleTo(
  runtime: Pick<Runtime, "backends" | "config" | "segments">,
  head: Commit,
  seq: number,
): Promise<SpareReason | undefined> {
  if (head.last !== seq) return "changed";
  if ((await holdsOn(runtime, head.sessionId)).length > 0) return "hold";
  if (isRetained(runtime, head.writtenAt)) return "retention";
  return coveredThrough(inArchive(await runtime.segments.list(head.sessionId))) === seq
    ? undefined
    : "not_archived";
}

/** Marks a session whose head is sealed as being purged, unless it is held, and then puts its tombstone. */
export async function purge(
  runtime: Pick<Runtime, "backends" | "catalog" | "committer" | "log" | "projector">,
  head: Commit,
  actor: string,
): Promise<SpareReason | undefined> {
  const { backends, catalog, projector } = runtime;
  const { sessionId, last: seq } = head;
  // The statistics keep a purged session's counts, so they must be up to date before its records go. Damaged records
  // cannot be counted again, which is no reason to keep them.
  await projector.project(sessionId).catch((error: unknown) => {
    if (!isKind(error, "corrupt")) throw error;
  });
  // The session is made due, so that the lifecycle job finishes the purge if this run dies after marking it.
  const dueAt = backends.clock.now() + limits.jobMsMax;
  await catalog.update(sessionId, (entry) => ({ dueAt: Math.min(entry.dueAt ?? dueAt, dueAt) }));
  const control = await controlsIn(backends).update(controlKey(sessionId), (current) =>
    current?.hold || (current?.purging?.seq ?? 0) >= seq
      ? undefined
      : { ...current, purging: { seq, actor } },
  );
  if (control?.hold) return "hold";
  return (await finishPurge(runtime, sessionId)) ? undefined : "changed";
}

/** Puts the tombstone of a session that is marked as being purged. An append that takes its slot first cancels the purge. */
export async function finishPurge(
  { backends, log, committer }: Pick<Runtime, "backends" | "committer" | "log">,
  sessionId: string,
): Promise<boolean> {
  const purging = (await controlsIn(backends).get(controlKey(sessionId)))?.purging;
  if (!purging) return false;
  const head = await log.head(sessionId);
  if (isTombstone(head) || head?.last !== purging.seq) return isTombstone(head);
  await backends.commits.put({
    ...head,
    first: head.last + 1,
    writtenAt: Math.max(backends.clock.now(), head.writtenAt),
    token: committer.newToken(),
    body: { kind: "tombstone", actor: purging.actor },
  });
  return isTombstone(await log.head(sessionId));
}
