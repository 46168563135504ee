import { LRUCache } from "lru-cache";
import { genesisHash } from "../events/chain.ts";
import type { LogRecord } from "../events/record.ts";
import type { SeqRange } from "../events/timeline.ts";
import type { Commit, CommitStore } from "../ports/commits.ts";
import { type Block, decodeBlock, extendChain } from "./block.ts";
import { ErasureOrders } from "./erasure-orders.ts";
import { corruptLog, sessionPurged } from "./errors.ts";
import type { OpenPack, PackReader } from "./pack-reader.ts";
import { groupNearby, membership } from "./ranges.ts";
import { type Segment, type Segments, segmentAt } from "./segments.ts";

/** Large commits fetched ahead of the one being read. */
const readAhead = 8;
/** Records can move twice during a read, to a segment and on to the archive. After that, a gap is damage. */
const emptyRoundsMax = 3;
const partlyReadCommitsMax = 1000;
/** The most commits that `headWithTail` fetches with the head. */
const tailCommitsMax = 16;

/** Holds the last block that a read decoded. A later read of the same session that is given it reuses that block. */
export interface Bookmark {
  block?: Block;
}

/** The bookmark's block, if it holds `seq`. */
export const bookmarked = ({ block }: Bookmark, seq: number): Block[] =>
  block && block.first <= seq && seq <= block.last ? [block] : [];

/**
 * Reads records wherever they are: in commits, in large commits' objects, in segments or in the archive.
 * Each method takes the session's newest commit, as `head` returned it, and reads no further than that.
 * Where that commit says that a record is erased, they give its stub, whatever storage or a cache still holds.
 */
export class LogReader {
  readonly erased = new ErasureOrders(async (head, seq) => {
    for await (const { first, records } of this.#stored(head, { first: seq, last: seq }))
      return records[seq - first];
    return undefined;
  });
  /** By session, the commit in which the last read ended. The next page starts in it, and saves a query to find it. */
  readonly #partlyRead = new LRUCache<string, SeqRange>({
    maxSize: partlyReadCommitsMax,
    sizeCalculation: () => 1,
  });
  /** By head, the commits that came in the same query: the first page of those that the table had from `from` on. */
  readonly #prefetched = new WeakMap<Commit, { from: number; commits: Commit[] }>();

  constructor(
    private readonly commits: CommitStore,
    private readonly packs: PackReader,
    private readonly segments: Segments,
  ) {}

  /** The newest commit, which may be a tombstone. Undefined if there is no such session. */
  head(sessionId: string): Promise<Commit | undefined> {
    return this.#commitAtOrBefore(sessionId);
  }

  /** As `head`, given an earlier one. The newest commit is never deleted, so it is `known` unless one follows. */
  async headSince(known: Commit): Promise<Commit> {
    const { sessionId, last } = known;
    const { commits } = await this.commits.query({ sessionId, from: last + 1, descending: true, limit: 1 });
    return commits[0] ?? known;
  }

  /** As `head`, for a caller who will read from the start: most sessions come whole in that one query. */
  async headWithStart(sessionId: string): Promise<Commit | undefined> {
    const { commits, more } = await this.commits.query({ sessionId });
    const head = more ? await this.head(sessionId) : commits.at(-1);
    if (head) this.#prefetched.set(head, { from: 1, commits });
    return head;
  }

  /** As `head`, for a caller who will read the few records that it expects after `seq`. They come in the same query. */
  async headWithTail(sessionId: string, seq: number): Promise<Commit | undefined> {
    const query = { sessionId, from: seq + 1, descending: true, limit: tailCommitsMax };
    const commits = (await this.commits.query(query)).commits.toReversed();
    const [oldest, head] = [commits[0], commits.at(-1)];
    if (!oldest || !head) return this.head(sessionId);
    this.#prefetched.set(head, { from: oldest.first, commits });
    return head;
  }

  /** The records in `range`, a block's worth at a time. It throws rather than skip one. */
  async *records(
    head: Commit,
    range: SeqRange = { first: 1, last: head.last },
    descending = false,
    bookmark?: Bookmark,
  ): AsyncGenerator<LogRecord[]> {
    let { first } = range;
    let last = Math.min(range.last, head.last);
    for await (const block of this.blocks(head, range, descending, bookmark)) {
      const records = block.records.slice(Math.max(0, first - block.first), last - block.first + 1);
      if (descending) last = block.first - 1;
      else first = block.last + 1;
      yield descending ? records.reverse() : records;
    }
  }

  /** The records in several ascending, disjoint ranges. */
  async *select(
    head: Commit,
    ranges: readonly SeqRange[],
    descending = false,
    bookmark?: Bookmark,
  ): AsyncGenerator<LogRecord[]> {
    const groups = groupNearby(ranges);
    for (const { span, parts } of descending ? groups.reverse() : groups) {
      const wanted = parts.length > 1 ? membership(parts, descending) : undefined;
      for await (const records of this.records(head, span, descending, bookmark)) {
        const kept = wanted ? records.filter(({ seq }) => wanted(seq)) : records;
        if (kept.length > 0) yield kept;
      }
    }
  }

  /** The chain hash at `seq`, from the nearest stored hash at or before it. */
  async hashAt(head: Commit, seq: number): Promise<string> {
    if (seq === 0) return genesisHash;
    if (seq === head.last) return head.hash;
    for await (const { first, last, hash, records } of this.blocks(head, { first: seq, last: seq })) {
      if (seq === last) return hash;
      return extendChain(await this.hashAt(head, first - 1), records.slice(0, seq - first + 1));
    }
    throw new RangeError(`Seq ${seq} is past the head of ${head.sessionId}.`);
  }

  /** The whole blocks that overlap `range`, with no gap. Where segments overlap, so may they. */
  blocks(head: Commit, range: SeqRange, descending = false, bookmark?: Bookmark): AsyncGenerator<Block> {
    const stored = this.#stored(head, range, descending, bookmark);
    return head.lastErasure ? this.#withStubs(head, stored) : stored;
  }

  async *#withStubs(head: Commit, stored: AsyncGenerator<Block>): AsyncGenerator<Block> {
    const erased = await this.erased.at(head);
    for await (const block of stored) yield erased.applyTo(block);
  }

  async *#stored(
    head: Commit,
    range: SeqRange,
    descending = false,
    bookmark: Bookmark = {},
  ): AsyncGenerator<Block> {
    const { sessionId } = head;
    if (head.body.kind === "tombstone") throw sessionPurged(sessionId);
    const unread = { first: range.first, last: Math.min(range.last, head.last) };
    const sources = [
      () => bookmarked(bookmark, descending ? unread.last : unread.first),
      () => this.#fromSegments(this.segments.remembered(sessionId), unread, descending),
      async () => this.#fromCommits(await this.#commitsAt(head, unread, descending), unread, descending),
      async () => this.#fromSegments(await this.segments.list(sessionId), unread, descending),
    ];
    for (let emptyRounds = 0; unread.first <= unread.last; ) {
      const before = unread.last - unread.first;
      for (const source of sources) {
        for await (const block of await source()) {
          if (descending) unread.last = block.first - 1;
          else unread.first = block.last + 1;
          bookmark.block = block;
          yield block;
        }
        if (unread.last - unread.first < before) break;
      }
      emptyRounds = unread.last - unread.first < before ? 0 : emptyRounds + 1;
      if (emptyRounds === emptyRoundsMax) throw await this.#explainGap(sessionId, unread);
    }
  }

  /** A page of commits that should start with the one which holds the next record wanted. */
  async #commitsAt(head: Commit, unread: SeqRange, descending: boolean): Promise<Commit[]> {
    const { sessionId } = head;
    const next = descending ? unread.last : unread.first;
    if (next >= head.first) return [head];
    const prefetched = descending ? undefined : this.#prefetched.get(head);
    if (prefetched && prefetched.from <= next) {
      // If these commits begin after the next record, it has left the table, and no query would find it.
      const known = prefetched.commits.filter(({ last }) => last >= next);
      if (known.length > 0) return known.filter(({ first }) => first <= unread.last);
    }
    const partly = this.#partlyRead.get(sessionId);
    const from =
      partly && partly.first < unread.first && unread.first <= partly.last ? partly.first : unread.first;
    const page = await this.commits.query({ sessionId, from, to: unread.last, descending });
    const commits = page.commits.filter(({ last }) => last >= unread.first);
    const { first = 0, last = 0 } = commits.at(-1) ?? {};
    if (last > unread.last) this.#partlyRead.set(sessionId, { first, last });
    if (commits[0] && commits[0].first <= next) return commits;
    const holder = await this.#commitAtOrBefore(sessionId, next);
    return holder ? [holder, ...commits] : [];
  }

  async #commitAtOrBefore(sessionId: string, to?: number): Promise<Commit | undefined> {
    return (await this.commits.query({ sessionId, to, descending: true, limit: 1 })).commits[0];
  }

  /** The commits' blocks, up to the first commit that does not hold the next record wanted. */
  async *#fromCommits(commits: Commit[], unread: SeqRange, descending: boolean): AsyncGenerator<Block> {
    const opening = new Map<Commit, Promise<OpenPack | undefined>>();
    for (const [position, commit] of commits.entries()) {
      const next = descending ? unread.last : unread.first;
      if (next < commit.first || next > commit.last) return;
      for (const ahead of commits.slice(position, position + readAhead)) {
        if (ahead.body.kind !== "object" || opening.has(ahead)) continue;
        const pack = this.packs.open({ ...ahead, ...ahead.body });
        // A failed fetch is reported when the read reaches its commit, and ignored if the read ends first.
        pack.catch(() => undefined);
        opening.set(ahead, pack);
      }
      if (commit.body.kind === "inline") {
        yield decodeBlock(commit.sessionId, commit, commit.body.bytes);
        continue;
      }
      const pack = await opening.get(commit);
      opening.delete(commit);
      if (pack) yield* this.packs.blocks(pack, unread, descending);
    }
  }

  async *#fromSegments(segments: Segment[], unread: SeqRange, descending: boolean): AsyncGenerator<Block> {
    const segment = segmentAt(segments, descending ? unread.last : unread.first);
    const pack = segment && (await this.packs.open(segment));
    if (pack) yield* this.packs.blocks(pack, unread, descending);
  }

  async #explainGap(sessionId: string, unread: SeqRange): Promise<Error> {
    if ((await this.head(sessionId))?.body.kind === "tombstone") return sessionPurged(sessionId);
    const { commits } = await this.commits.query({
      sessionId,
      from: unread.first + 1,
      to: unread.last,
      limit: 1,
    });
    const resumes = [...commits, ...this.segments.remembered(sessionId)]
      .map(({ first }) => first)
      .filter((first) => first > unread.first);
    const last = Math.min(unread.last, ...resumes.map((first) => first - 1));
    return corruptLog(sessionId, { first: unread.first, last }, "records are missing");
  }
}
