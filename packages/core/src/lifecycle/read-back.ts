import { TrajectoryError } from "../base/errors.ts";
import { chainHash } from "../events/chain.ts";
import type { Head } from "../events/event.ts";
import type { LogRecord } from "../events/record.ts";
import type { Block } from "../log/block.ts";
import { corruptLog } from "../log/errors.ts";
import type { PackReader } from "../log/pack-reader.ts";
import { type Segment, segmentAt } from "../log/segments.ts";

/** The last seq up to which these segments hold all of a session's records. */
export function coveredThrough(segments: readonly Segment[]): number {
  let reach = 0;
  for (const { first, last } of segments.toSorted((a, b) => a.first - b.first)) {
    if (first <= reach + 1) reach = Math.max(reach, last);
  }
  return reach;
}

export const inArchive = (segments: readonly Segment[]): Segment[] =>
  segments.filter(({ archived }) => archived);

/** Another job moved a segment after it was listed. Starting over finds it again. */
export class SegmentMoved extends TrajectoryError {
  constructor(key: string) {
    super("unavailable", "segment_moved", `The segment ${key} was moved while it was being read. Try again.`);
  }
}

/** Runs the work, and once more if a segment was moved under it. */
export function againIfMoved<T>(work: () => Promise<T>): Promise<T> {
  return work().catch((error: unknown) => {
    if (error instanceof SegmentMoved) return work();
    throw error;
  });
}

/**
 * Reads segments back from S3, and from nowhere else, to show that they hold what is about to be deleted:
 * if their records lead to the hash that the original has, they are the same records.
 */
export class ReadBack {
  #at: Head;
  /** The unread records of the current block, in reverse order. */
  #ahead: LogRecord[] = [];
  #blocks: AsyncIterator<Block> | undefined;

  constructor(
    private readonly packs: PackReader,
    private readonly sessionId: string,
    private readonly segments: readonly Segment[],
    from: Head,
  ) {
    this.#at = from;
  }

  /** Reads on to `seq`, and throws unless the chain has `hash` there. */
  async expect({ seq, hash }: Head): Promise<void> {
    const range = { first: this.#at.seq + 1, last: seq };
    if ((await this.hashAt(seq)) !== hash)
      throw corruptLog(this.sessionId, range, "their copy in S3 differs from the original");
  }

  async hashAt(seq: number): Promise<string> {
    while (this.#at.seq < seq) {
      const record = this.#ahead.pop();
      if (record) this.#at = { seq: record.seq, hash: chainHash(this.#at.hash, record.bytes) };
      else this.#ahead = await this.#blockFrom(this.#at.seq + 1);
    }
    return this.#at.hash;
  }

  async #blockFrom(seq: number): Promise<LogRecord[]> {
    let next = await this.#blocks?.next();
    if (!next || next.done) {
      const segment = segmentAt(this.segments, seq);
      if (!segment) throw corruptLog(this.sessionId, { first: seq, last: seq }, "no segment holds them");
      const pack = await this.packs.open(segment);
      this.#blocks = pack && this.packs.blocks(pack, { first: seq, last: segment.last }, false);
      next = await this.#blocks?.next();
      if (!next || next.done) throw new SegmentMoved(segment.key);
    }
    return next.value.records.slice(seq - next.value.first).reverse();
  }
}
