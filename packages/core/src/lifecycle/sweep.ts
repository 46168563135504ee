import { dayMs, limits } from "../base/limits.ts";
import { allSnapshots, type CatalogEntry } from "../derived/entry.ts";
import type { Budget } from "../jobs/budget.ts";
import { chunksFor } from "../log/id-chunk-format.ts";
import { leadingSeq } from "../log/layout.ts";
import type { Commit } from "../ports/commits.ts";
import type { ObjectInfo } from "../ports/objects.ts";
import type { Runtime } from "../runtime/runtime.ts";
import { coveredThrough } from "./read-back.ts";

/** This long after a session's last append, every request that could still commit an object has ended. */
const settledMs = limits.trimDelayMs + limits.jobMsMax;

/** Listing objects costs as much as an upload, so a session is swept once it has gone quiet, and otherwise seldom. */
export function needsSweep(entry: CatalogEntry, head: Commit, now: number): boolean {
  const sweptAt = entry.sweptAt ?? entry.listing?.summary.createdAt ?? 0;
  const quietAt = head.writtenAt + settledMs;
  if (sweptAt >= quietAt) return now - sweptAt > 90 * dayMs;
  return now >= quietAt || now - sweptAt > dayMs;
}

/** Deletes the objects that nothing refers to: what writers who lost a race left, and superseded derived data. */
export async function sweep(
  runtime: Pick<Runtime, "backends" | "catalog" | "layout" | "segments">,
  head: Commit,
  entry: CatalogEntry,
  budget: Budget,
): Promise<void> {
  const { backends, layout, catalog } = runtime;
  const { sessionId } = head;
  const startedAt = backends.clock.now();
  const snapshots = allSnapshots(entry);
  const kept = new Set([
    ...snapshots.map((seq) => layout.snapshot(sessionId, seq)),
    ...snapshots.flatMap(chunksFor).map((chunk) => layout.idChunk(sessionId, chunk)),
  ]);
  const isIn = (key: string, part: "commits" | "snapshots" | "ids"): boolean =>
    key.startsWith(layout.folder(sessionId, part));
  const isOrphan = async (object: ObjectInfo): Promise<boolean> => {
    if (isIn(object.key, "commits")) return isUnreferenced(runtime, head, object);
    return (isIn(object.key, "snapshots") || isIn(object.key, "ids")) && !kept.has(object.key);
  };
  for await (const object of backends.data.list(layout.folder(sessionId))) {
    if (budget.spent) return;
    if (startedAt - object.modifiedAt >= limits.trimDelayMs && (await isOrphan(object)))
      await backends.data.delete(object.key);
  }
  await catalog.update(sessionId, () => ({ sweptAt: startedAt }));
}

/** If its commit is missing and no segment has its records, the object may be their last copy, and stays. */
export async function isUnreferenced(
  { backends, segments }: Pick<Runtime, "backends" | "segments">,
  { sessionId }: Pick<Commit, "sessionId">,
  { key }: ObjectInfo,
): Promise<boolean> {
  const slot = leadingSeq(key);
  if (!(slot >= 1)) return false;
  const [holder] = (await backends.commits.query({ sessionId, to: slot, descending: true, limit: 1 }))
    .commits;
  if (holder && holder.last >= slot) return holder.body.kind !== "object" || holder.body.key !== key;
  const [later] = (await backends.commits.query({ sessionId, from: slot, limit: 1 })).commits;
  return later === undefined || coveredThrough(await segments.list(sessionId)) >= later.first - 1;
}

/** Removes the catalog entry and the objects of a first append that never reached the log. */
export async function removeUnusedReservation(
  { backends, layout, catalog, log }: Pick<Runtime, "backends" | "catalog" | "layout" | "log">,
  sessionId: string,
): Promise<void> {
  const now = backends.clock.now();
  const old: string[] = [];
  for await (const { key, modifiedAt } of backends.data.list(layout.folder(sessionId, "commits"))) {
    if (now - modifiedAt >= limits.trimDelayMs) old.push(key);
  }
  if (await log.head(sessionId)) return;
  for (const key of old) await backends.data.delete(key);
  await catalog.deleteIf(
    sessionId,
    ({ listing, purgedAt, dueAt = 0 }) => !listing && !purgedAt && dueAt <= now,
  );
}
