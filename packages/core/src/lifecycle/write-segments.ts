import { limits } from "../base/limits.ts";
import { rotationBytes } from "../derived/catalog/follower.ts";
import type { Head } from "../events/event.ts";
import type { Budget } from "../jobs/budget.ts";
import { encodePack } from "../log/pack.ts";
import { type Segment, segmentAt } from "../log/segments.ts";
import { headOf } from "../log/writer.ts";
import type { Commit } from "../ports/commits.ts";
import type { Runtime } from "../runtime/runtime.ts";
import { coveredThrough, inArchive, ReadBack } from "./read-back.ts";
import { type PlannedSegment, planSegments } from "./segment-plan.ts";

export const segmentBytesMax = ({ config }: Pick<Runtime, "config">): number =>
  Math.min(rotationBytes(config), limits.segmentBytesMax);

export async function headAt({ log }: Pick<Runtime, "log">, head: Commit, seq: number): Promise<Head> {
  return { seq, hash: await log.hashAt(head, seq) };
}

/** Returns the segment's key. */
export async function writeSegment(
  runtime: Pick<Runtime, "backends" | "layout" | "log" | "segments">,
  head: Commit,
  planned: Omit<PlannedSegment, "bytes">,
  archived: boolean,
): Promise<string> {
  const { sessionId } = head;
  await runtime.segments.registerLayout();
  const pack = encodePack({ ...planned, sessionId, records: runtime.log.records(head, planned), level: 6 });
  const erasure = (await runtime.log.reader.erased.at(head)).newestIn(planned);
  const key = runtime.layout.segment(sessionId, planned, archived, erasure);
  // If the key is taken, another run wrote the same records. Either way they are read back before use.
  await runtime.backends.data.create(key, pack);
  return key;
}

/** Rolls a session's older records into full segments. Returns false if its time ran out first. */
export async function rotate(
  runtime: Pick<Runtime, "backends" | "catalog" | "config" | "layout" | "log" | "segments">,
  head: Commit,
  budget: Budget,
): Promise<boolean> {
  const { sessionId } = head;
  const reach = coveredThrough(await runtime.segments.list(sessionId));
  let leftBytes = 0;
  for await (const planned of planSegments(runtime.log.reader, head, reach, segmentBytesMax(runtime))) {
    const oversize = planned.bytes > segmentBytesMax(runtime);
    if (planned.last === head.last && !oversize) leftBytes = planned.bytes;
    else await writeSegment(runtime, head, planned, false);
    if (budget.spent && planned.last < head.last) return false;
  }
  await noteRolled(runtime, head, head.sizeBytes - leftBytes);
  return true;
}

/**
 * Copies all of a session into the archive, and reads the copy back. Returns its segments, unless time ran
 * out first. `firstTime` says that no run has begun to archive it, which saves looking for what one left.
 */
export async function archive(
  runtime: Pick<Runtime, "backends" | "catalog" | "config" | "layout" | "log" | "packs" | "segments">,
  head: Commit,
  budget: Budget,
  firstTime: boolean,
): Promise<Segment[] | undefined> {
  const { segments, catalog, packs, log, backends } = runtime;
  const { sessionId } = head;
  const reach = firstTime ? 0 : coveredThrough(inArchive(await segments.list(sessionId)));
  for await (const planned of planSegments(log.reader, head, reach, segmentBytesMax(runtime))) {
    await writeSegment(runtime, head, planned, true);
    if (budget.spent && planned.last < head.last) return undefined;
  }
  // Start at the last segment that an earlier run wrote, since that run may have been killed before reading it back.
  const listed = await segments.list(sessionId);
  const written = inArchive(listed);
  const from = (segmentAt(written, Math.min(reach, head.last))?.first ?? 1) - 1;
  await new ReadBack(packs, sessionId, written, await headAt(runtime, head, from)).expect(headOf(head));

  const now = backends.clock.now();
  await catalog.update(sessionId, (entry) => ({
    archivedSeq: Math.max(entry.archivedSeq ?? 0, head.last),
    rolledBytes: Math.max(entry.rolledBytes ?? 0, head.sizeBytes),
    triedAt: undefined,
    // The session is made due, so that the next run trims it if this one dies.
    dueAt: Math.min(entry.dueAt ?? now, now),
  }));
  return listed;
}

export async function noteRolled(
  { catalog }: Pick<Runtime, "catalog">,
  head: Commit,
  bytes: number,
): Promise<void> {
  await catalog.update(head.sessionId, (entry) => ({ rolledBytes: Math.max(entry.rolledBytes ?? 0, bytes) }));
}
