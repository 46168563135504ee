import { isKind } from "../base/errors.ts";
import { limits } from "../base/limits.ts";
import { recordDigest } from "../events/chain.ts";
import type { LogRecord } from "../events/record.ts";
import { type ForkNote, forkNotes } from "../log/fork-notes.ts";
import type { Commit } from "../ports/commits.ts";
import type { Runtime } from "../runtime/runtime.ts";
import type { Root, Target } from "./registry.ts";

/** This long after a request began, it has ended and none of its writes is still on its way. */
export const lateWriteMs = limits.jobMsMax + limits.headTrustMs;

/** Is given a session's copies, in ascending order. If it has erased them, it returns the head that says so. */
type Visit = (head: Commit, records: LogRecord[]) => Promise<Commit | undefined>;

/** Where copies may be stored that no read reaches. */
export interface Unvisited {
  /** Every fork that was begun with a copy. An attempt that failed may have left its pack. */
  begun: Set<string>;
  /** Sessions whose purge may not have removed everything yet. */
  purged: Set<string>;
}

type Parts = Pick<Runtime, "backends" | "catalog" | "log">;

/**
 * Visits each session that holds one of the targets, and only then looks for its forks. A session is visited again if
 * a later root adds to its targets.
 */
export async function walkCopies(parts: Parts, roots: readonly Root[], visit: Visit): Promise<Unvisited> {
  const { backends, catalog, log } = parts;
  const unvisited: Unvisited = { begun: new Set(), purged: new Set() };
  const seen = new Map<string, Map<string, number>>();
  const queue = [...roots];
  for (const { sessionId, targets: more } of queue) {
    const known = seen.get(sessionId) ?? new Map<string, number>();
    if (more.every(([, digest]) => known.has(digest))) continue;
    for (const [seq, digest] of more) known.set(digest, seq);
    seen.set(sessionId, known);

    let targets = [...known].map(([digest, seq]): Target => [seq, digest]);
    const head = await log.head(sessionId);
    if (!head) continue;
    let erasedAt: Commit | undefined;
    // A purged session holds no record, but its forks may.
    if (head.body.kind === "tombstone") unvisited.purged.add(sessionId);
    else {
      try {
        const records = await copiesIn(parts, head, targets);
        if (records.length === 0) continue;
        erasedAt = await visit(head, records);
        targets = records.map(({ seq, bytes }) => [seq, recordDigest(bytes)]);
      } catch (error) {
        if (!isKind(error, "gone")) throw error;
        unvisited.purged.add(sessionId);
      }
    }

    const forks = new Set<string>();
    for await (const note of forkNotes(backends, sessionId)) {
      if (targets.every(([seq]) => seq > note.afterSeq)) continue;
      if (erasedAt) await finishFork(parts, erasedAt, note);
      forks.add(note.sessionId);
      unvisited.begun.add(note.sessionId);
    }
    // Release 0.1.0 made no notes.
    for await (const { id } of catalog.forks(sessionId)) forks.add(id);
    for (const fork of forks) queue.push({ sessionId: fork, targets });
  }
  return unvisited;
}

async function copiesIn({ log }: Parts, head: Commit, targets: readonly Target[]): Promise<LogRecord[]> {
  const digests = new Set(targets.map(([, digest]) => digest));
  const seqs = [...new Set(targets.map(([seq]) => seq))].filter((seq) => seq <= head.last);
  const ranges = seqs.sort((a, b) => a - b).map((seq) => ({ first: seq, last: seq }));
  const copies: LogRecord[] = [];
  for await (const records of log.reader.select(head, ranges))
    for (const record of records) if (digests.has(recordDigest(record.bytes))) copies.push(record.detached());
  return copies;
}

/**
 * A fork that is under way may have read the content, and would bring it back with its put. It cannot be stopped, so
 * it is made here, from stubs. Whichever of the two puts wins, the fork then exists and can be visited.
 */
async function finishFork({ backends, log }: Parts, parent: Commit, note: ForkNote): Promise<void> {
  const { sessionId, eventId, actor, afterSeq, startedAt } = note;
  if (backends.clock.now() - startedAt > lateWriteMs || (await log.head(sessionId))) return;
  try {
    // The fork may be of records that were appended since `parent` was the head.
    const head = await log.open(parent.sessionId);
    for await (const [after] of log.records(head, { first: afterSeq, last: afterSeq }))
      if (after) await log.fork({ parent: head, after, sessionId, eventId, actor });
  } catch (error) {
    // Someone else took the id, or the parent was purged.
    if (!isKind(error, "conflict", "gone")) throw error;
  }
}
