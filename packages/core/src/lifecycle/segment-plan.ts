import { chainHash } from "../events/chain.ts";
import type { SeqRange } from "../events/timeline.ts";
import { corruptLog } from "../log/errors.ts";
import type { LogReader } from "../log/reader.ts";
import type { Commit } from "../ports/commits.ts";

export interface PlannedSegment extends SeqRange {
  previousHash: string;
  hash: string;
  bytes: number;
}

/**
 * Divides the records after `after` into segments of at most `bytesMax` (or one record, if that is more).
 * A segment is yielded only once its records have led to a stored hash, so damage is never copied.
 */
export async function* planSegments(
  reader: LogReader,
  head: Commit,
  after: number,
  bytesMax: number,
): AsyncGenerator<PlannedSegment> {
  if (after >= head.last) return;
  const hash = await reader.hashAt(head, after);
  let open: PlannedSegment = { first: after + 1, last: after, previousHash: hash, hash, bytes: 0 };
  for await (const block of reader.blocks(head, { first: after + 1, last: head.last })) {
    const closed: PlannedSegment[] = [];
    // A block of a segment that was written since `head` was read may go past it.
    for (const { seq, bytes } of block.records.filter(({ seq }) => seq > open.last && seq <= head.last)) {
      if (open.bytes > 0 && open.bytes + bytes.length + 1 > bytesMax) {
        closed.push(open);
        open = { first: seq, last: seq - 1, previousHash: open.hash, hash: open.hash, bytes: 0 };
      }
      open.last = seq;
      open.hash = chainHash(open.hash, bytes);
      open.bytes += bytes.length + 1;
    }
    if (open.hash !== (open.last === head.last ? head.hash : block.hash)) {
      throw corruptLog(head.sessionId, block, "the records do not lead to their stored hash");
    }
    yield* closed;
  }
  yield open;
}
