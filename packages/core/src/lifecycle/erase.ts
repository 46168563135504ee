import { hash } from "node:crypto";
import pMap from "p-map";
import { limits } from "../base/limits.ts";
import { purgeFromExports } from "../exports/purge.ts";
import { downloadsFolder } from "../exports/session-files.ts";
import type { Budget } from "../jobs/budget.ts";
import type { Commit } from "../ports/commits.ts";
import type { Runtime } from "../runtime/runtime.ts";
import { commitPages, deletableAt, deletesAtOnce } from "./commits.ts";

export type Tombstone = Commit & { body: { kind: "tombstone" } };

export const isTombstone = (head: Commit | undefined): head is Tombstone => head?.body.kind === "tombstone";

/**
 * Erases a purged session's content. It runs at the purge and again after an hour, when the last commits
 * may go and no request that began before the purge can still be writing. Returns when to come again.
 */
export async function erase(
  runtime: Runtime,
  tombstone: Tombstone,
  budget: Budget,
): Promise<number | undefined> {
  const { backends, segments, trail } = runtime;
  const { sessionId, last, body } = tombstone;
  const startedAt = backends.clock.now();
  const id = `purged:${hash("sha256", sessionId)}`;
  await trail.record({
    actor: body.actor,
    name: "session.purged",
    id,
    details: { sessionId, seq: last, hash: tombstone.hash },
  });

  for (const layout of await segments.layouts()) {
    await backends.data.erase(layout.folder(sessionId));
    await backends.data.erase(layout.archiveFolder(sessionId));
  }
  await backends.exports.erase(downloadsFolder(sessionId));
  await purgeFromExports(runtime, tombstone);
  await runtime.projector.forgetSession(tombstone);

  for await (const page of commitPages(backends, sessionId, last)) {
    const ready = page.filter((commit) => deletableAt(commit) <= startedAt);
    const deleted = await pMap(ready, (commit) => eraseCommit(runtime, commit), {
      concurrency: deletesAtOnce,
    });
    if (deleted.includes(false)) return startedAt + limits.lifecycleEveryMs;
    if (budget.spent) return startedAt;
  }
  return startedAt < deletableAt(tombstone) ? deletableAt(tombstone) : undefined;
}

/** A commit's object was erased with the session's folder, unless `storage.base_path` changed before a job recorded it. */
async function eraseCommit(
  { backends, layout }: Pick<Runtime, "backends" | "layout">,
  commit: Commit,
): Promise<boolean> {
  const { body, sessionId } = commit;
  if (body.kind === "object" && !body.key.startsWith(layout.folder(sessionId)))
    await backends.data.erase(body.key);
  return (await backends.commitEraser.delete(sessionId, commit.first)) === "deleted";
}
