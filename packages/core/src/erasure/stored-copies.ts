/** Removes erased content from a session's storage. Any step may be repeated, or run twice at once. */
import { eraseFromExports } from "../exports/erasure.ts";
import type { Budget } from "../jobs/budget.ts";
import { coveredThrough, ReadBack, SegmentMoved } from "../lifecycle/read-back.ts";
import { planSegments } from "../lifecycle/segment-plan.ts";
import { isUnreferenced } from "../lifecycle/sweep.ts";
import { trim } from "../lifecycle/trim.ts";
import { headAt, noteRolled, segmentBytesMax, writeSegment } from "../lifecycle/write-segments.ts";
import type { Erased } from "../log/erasure-orders.ts";
import { leadingSeq } from "../log/layout.ts";
import type { Segment } from "../log/segments.ts";
import type { Commit } from "../ports/commits.ts";
import type { Runtime } from "../runtime/runtime.ts";

/** What is to go from one session. */
export interface Removal {
  sessionId: string;
  /** The orders up to this seq are carried out. */
  orderSeq: number;
  /** Nothing that was stored later holds the content. It is long past, so no write from before is still awaited. */
  writtenBy: number;
}

/** Returns false if something is left for a later run. */
export async function removeStoredCopies(
  runtime: Runtime,
  removal: Removal,
  budget: Budget,
): Promise<boolean> {
  const { catalog, log, projector } = runtime;
  const { sessionId, orderSeq, writtenBy } = removal;
  // The head is read after the listing, so that no segment reaches past it.
  const segments = await runtime.segments.list(sessionId);
  const head = await log.open(sessionId);
  const erased = await log.reader.erased.at(head);
  for (const segment of segments.filter((segment) => segment.erasure < erased.newestIn(segment, orderSeq))) {
    if (budget.spent) return false;
    await replaceSegment(runtime, head, segment);
  }
  if (!(await moveCommitsOut(runtime, head, erased, orderSeq, budget))) return false;

  await projector.project(sessionId, () => budget.spent);
  const entry = await catalog.get(sessionId);
  if (!entry || projector.needsRebuild(entry) || (entry.lastErasure ?? 0) < orderSeq) return false;
  await eraseSnapshots(runtime, removal);
  await eraseLeftovers(runtime, sessionId, writtenBy);
  await eraseFromExports(runtime, head, erased.seqs(orderSeq), writtenBy);
  return true;
}

/** Copies a segment with stubs in it, reads the copy back, and then deletes every version of the original. */
async function replaceSegment(runtime: Runtime, head: Commit, old: Segment): Promise<void> {
  const { backends, packs, segments } = runtime;
  const { sessionId } = head;
  const from = await headAt(runtime, head, old.first - 1);
  const to = await headAt(runtime, head, old.last);
  const planned = { first: old.first, last: old.last, previousHash: from.hash, hash: to.hash };
  const key = await writeSegment(runtime, head, planned, old.archived);
  const copy = (await segments.list(sessionId)).filter((segment) => segment.key === key);
  if (copy.length === 0) throw new SegmentMoved(key);
  await new ReadBack(packs, sessionId, copy, from).expect(to);
  await backends.data.erase(old.key);
}

/** No commit is ever changed. One that holds an erased record is rotated out of the table, with all before it. */
async function moveCommitsOut(
  runtime: Runtime,
  head: Commit,
  erased: Erased,
  orderSeq: number,
  budget: Budget,
): Promise<boolean> {
  const { log, segments } = runtime;
  const holder = await newestHolder(runtime, head, erased, orderSeq);
  if (!holder) return true;
  const reach = coveredThrough(await segments.list(head.sessionId));
  for await (const planned of planSegments(log.reader, holder, reach, segmentBytesMax(runtime))) {
    if (budget.spent) return false;
    await writeSegment(runtime, head, planned, false);
  }
  await noteRolled(runtime, head, holder.sizeBytes);
  await trim(runtime, head, await segments.list(head.sessionId), budget);
  return (await newestHolder(runtime, head, erased, orderSeq)) === undefined;
}

/** The newest commit in the table that holds the content of an erased record. */
async function newestHolder(
  { backends }: Runtime,
  { sessionId }: Commit,
  erased: Erased,
  orderSeq: number,
): Promise<Commit | undefined> {
  let reach = Number.POSITIVE_INFINITY;
  for (const seq of erased.seqs(orderSeq).reverse()) {
    if (seq > reach || erased.orderFor(seq)?.inherited) continue;
    const [commit] = (await backends.commits.query({ sessionId, to: seq, descending: true, limit: 1 }))
      .commits;
    if (!commit || commit.last >= seq) return commit;
    reach = commit.last;
  }
  return undefined;
}

/** The rebuild has replaced the snapshots that are listed, unless a projection from before the order wrote later. */
async function eraseSnapshots(runtime: Runtime, { sessionId, orderSeq }: Removal): Promise<void> {
  const { backends, layout, segments, snapshots } = runtime;
  for (const anyLayout of await segments.layouts()) {
    for await (const { key } of backends.data.list(anyLayout.folder(sessionId, "snapshots"))) {
      const seq = leadingSeq(key);
      const snapshot =
        key === layout.snapshot(sessionId, seq) ? await snapshots.get(sessionId, seq) : undefined;
      if ((snapshot?.lastErasure ?? 0) < orderSeq) await backends.data.erase(key);
    }
  }
}

/** Erases the packs of appends and forks that never reached the log, and the old versions of all of a session's objects. */
export async function eraseLeftovers(runtime: Runtime, sessionId: string, writtenBy: number): Promise<void> {
  const { data } = runtime.backends;
  for (const layout of await runtime.segments.layouts()) {
    for await (const object of data.list(layout.folder(sessionId, "commits"))) {
      if (object.modifiedAt <= writtenBy && (await isUnreferenced(runtime, { sessionId }, object)))
        await data.erase(object.key);
    }
    await data.eraseOldVersions(layout.folder(sessionId));
    await data.eraseOldVersions(layout.archiveFolder(sessionId));
  }
}
