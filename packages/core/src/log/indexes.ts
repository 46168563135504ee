import { LRUCache } from "lru-cache";
import type { LogRecord } from "../events/record.ts";
import { Line } from "../events/timeline.ts";
import type { Commit } from "../ports/commits.ts";
import { eventNotFound } from "./errors.ts";
import type { IdChunks } from "./id-chunks.ts";
import { idHash } from "./id-table.ts";
import type { LogReader } from "./reader.ts";
import { SessionIndex, type StoredIndex } from "./session-index.ts";

const cacheBytes = 48 * 1024 * 1024;
/** An index that is further behind than this starts again from a snapshot, which is quicker than reading on. */
const catchUpRecordsMax = 2000;
/** An index is reloaded from a snapshot after this many more records, so that ids which are in chunks leave memory. */
const reloadEveryRecords = 65_536;

/** Stored indexes, which spare a process from reading a session from its start. */
export interface IndexSnapshots {
  /** The newest one up to `head` whose seq `accept` allows. */
  newest(head: Commit, accept: (seq: number) => boolean): Promise<{ index: StoredIndex } | undefined>;
}

interface Remembered {
  index: SessionIndex;
  loadedAtSeq: number;
}

/** Answers questions about ids and lines from remembered indexes, which start from snapshots. */
export class SessionIndexes {
  readonly #remembered = new LRUCache<string, Remembered>({
    maxSize: cacheBytes,
    sizeCalculation: ({ index }) => index.memoryBytes,
  });

  constructor(
    private readonly reader: LogReader,
    private readonly snapshots: IndexSnapshots,
    private readonly chunks: IdChunks,
  ) {}

  /** An index that reaches at least as far as `head`. */
  async at(head: Commit): Promise<SessionIndex> {
    const known = this.#remembered.get(head.sessionId);
    const usable =
      known &&
      head.last - known.index.seq <= catchUpRecordsMax &&
      known.index.seq - known.loadedAtSeq <= reloadEveryRecords;
    if (usable && known.index.seq >= head.last) return known.index;

    let index = known?.index ?? new SessionIndex();
    if (!usable) {
      const snapshot = await this.snapshots.newest(head, (seq) => seq > index.seq - catchUpRecordsMax);
      if (snapshot) index = new SessionIndex(snapshot.index);
    }
    for await (const records of this.reader.records(head, { first: index.seq + 1, last: head.last })) {
      for (const record of records) index.add(record);
    }
    this.#remembered.set(head.sessionId, { index, loadedAtSeq: usable ? known.loadedAtSeq : index.seq });
    return index;
  }

  /** Takes in records that this process has just committed. */
  learn(sessionId: string, records: readonly LogRecord[]): void {
    const fresh = records[0]?.seq === 1 ? { index: new SessionIndex(), loadedAtSeq: 0 } : undefined;
    const known = this.#remembered.get(sessionId) ?? fresh;
    if (!known) return;
    for (const record of records) known.index.add(record);
    // The cache measures only a new object, and this index has grown.
    this.#remembered.set(sessionId, { ...known });
  }

  /** The line that ends at `seq`: by default, the active line. */
  async line(head: Commit, seq = head.last): Promise<Line> {
    return new Line(head.lastRestore === 0 ? [] : (await this.at(head)).restores, seq);
  }

  /** The records, up to `head`, that have these ids. */
  async find(head: Commit, ids: readonly string[]): Promise<Map<string, LogRecord>> {
    const found = new Map<string, LogRecord>();
    if (ids.length === 0) return found;
    const index = await this.at(head);
    const hashes = ids.map(idHash);
    const seqs: number[] = [];
    for (const hash of hashes)
      for (const position of index.recent.positionsOf(hash)) seqs.push(index.chunked + position + 1);
    // The index may be ahead of `head`, and a lost chunk must be rebuilt whole.
    const reach = index.chunked > head.last ? ((await this.reader.head(head.sessionId)) ?? head) : head;
    if (index.chunked > 0) seqs.push(...(await this.chunks.find(reach, index.chunked, hashes)));

    const candidates = [...new Set(seqs)].filter((seq) => seq <= head.last).sort((a, b) => a - b);
    if (candidates.length === 0) return found;
    const wanted = new Set(ids);
    for await (const records of this.reader.select(
      head,
      candidates.map((seq) => ({ first: seq, last: seq })),
    )) {
      for (const record of records)
        if (wanted.has(record.header.id)) found.set(record.header.id, record.detached());
    }
    return found;
  }

  async require(head: Commit, eventId: string): Promise<LogRecord> {
    const record = (await this.find(head, [eventId])).get(eventId);
    if (!record) throw eventNotFound(head.sessionId, eventId);
    return record;
  }
}
