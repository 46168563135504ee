import { LRUCache } from "lru-cache";
import { genesisHash } from "../events/chain.ts";
import type { LogRecord } from "../events/record.ts";
import type { SeqRange } from "../events/timeline.ts";
import type { Commit, CommitStore } from "../ports/commits.ts";
import { type Block, decodeBlock, extendChain } from "./block.ts";
import { corruptLog, sessionPurged } from "./errors.ts";
import type { OpenPack, PackReader } from "./pack-reader.ts";
import { groupNearby, membership } from "./ranges.ts";
import { type Segment, type Segments, segmentAt } from "./segments.ts";

/** Large commits fetched ahead of the one being read. */
const readAhead = 8;
/** Records move twice at most: from the table to a segment, and on to the archive. */
const fruitlessRoundsMax = 3;
const cutCommitsMax = 1000;

/** A block of one session. A read that is given this does not fetch that block, and leaves its last one here. */
export interface Bookmark {
  block?: Block;
}

/** The bookmark's block, if it holds `seq`. */
export const bookmarked = ({ block }: Bookmark, seq: number): Block[] =>
  block && block.first <= seq && seq <= block.last ? [block] : [];

/**
 * Reads records wherever they are: in commits, in large commits' objects, in segments or in the archive.
 * Each method takes the session's newest commit, as `head` returned it, and reads no further than that.
 */
export class LogReader {
  /** By session, the commit that a read last ended within. The next page starts there, and need not look for it. */
  readonly #cut = new LRUCache<string, SeqRange>({ maxSize: cutCommitsMax, sizeCalculation: () => 1 });
  /** By head, the session's first page of commits, where that came with it. */
  readonly #starts = new WeakMap<Commit, Commit[]>();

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
    if (head) this.#starts.set(head, commits);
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
  async *blocks(
    head: Commit,
    range: SeqRange,
    descending = false,
    bookmark: Bookmark = {},
  ): AsyncGenerator<Block> {
    const { sessionId } = head;
    if (head.body.kind === "tombstone") throw sessionPurged(sessionId);
    const left = { first: range.first, last: Math.min(range.last, head.last) };
    const sources = [
      () => bookmarked(bookmark, descending ? left.last : left.first),
      () => this.#fromSegments(this.segments.remembered(sessionId), left, descending),
      async () => this.#fromCommits(await this.#commitsAt(head, left, descending), left, descending),
      async () => this.#fromSegments(await this.segments.list(sessionId), left, descending),
    ];
    for (let fruitless = 0; left.first <= left.last; ) {
      const before = left.last - left.first;
      for (const source of sources) {
        for await (const block of await source()) {
          if (descending) left.last = block.first - 1;
          else left.first = block.last + 1;
          bookmark.block = block;
          yield block;
        }
        if (left.last - left.first < before) break;
      }
      fruitless = left.last - left.first < before ? 0 : fruitless + 1;
      if (fruitless === fruitlessRoundsMax) throw await this.#explainGap(sessionId, left);
    }
  }

  /** A page of commits that should start with the one which holds the next record wanted. */
  async #commitsAt(head: Commit, left: SeqRange, descending: boolean): Promise<Commit[]> {
    const { sessionId } = head;
    const next = descending ? left.last : left.first;
    if (next >= head.first) return [head];
    const start = descending ? [] : (this.#starts.get(head) ?? []);
    // If these begin after the next record, it has left the table, and no query would find it.
    const known = start.filter(({ last }) => last >= next);
    if (known.length > 0) return known.filter(({ first }) => first <= left.last);
    const cut = this.#cut.get(sessionId);
    const from = cut && cut.first < left.first && left.first <= cut.last ? cut.first : left.first;
    const page = await this.commits.query({ sessionId, from, to: left.last, descending });
    const commits = page.commits.filter(({ last }) => last >= left.first);
    const { first = 0, last = 0 } = commits.at(-1) ?? {};
    if (last > left.last) this.#cut.set(sessionId, { first, last });
    if (commits[0] && commits[0].first <= next) return commits;
    const holder = await this.#commitAtOrBefore(sessionId, next);
    return holder ? [holder, ...commits] : [];
  }

  async #commitAtOrBefore(sessionId: string, to?: number): Promise<Commit | undefined> {
    return (await this.commits.query({ sessionId, to, descending: true, limit: 1 })).commits[0];
  }

  /** Ends at the first commit that does not hold the next record wanted. */
  async *#fromCommits(commits: Commit[], left: SeqRange, descending: boolean): AsyncGenerator<Block> {
    const opening = new Map<Commit, Promise<OpenPack | undefined>>();
    for (const [position, commit] of commits.entries()) {
      const next = descending ? left.last : left.first;
      if (next < commit.first || next > commit.last) return;
      for (const ahead of commits.slice(position, position + readAhead)) {
        if (ahead.body.kind !== "object" || opening.has(ahead)) continue;
        const pack = this.packs.open({ ...ahead, ...ahead.body });
        // A failure is reported when that commit's turn comes, if it does.
        pack.catch(() => undefined);
        opening.set(ahead, pack);
      }
      if (commit.body.kind === "inline") {
        yield await decodeBlock(commit.sessionId, commit, commit.body.bytes);
        continue;
      }
      const pack = await opening.get(commit);
      opening.delete(commit);
      if (pack) yield* this.packs.blocks(pack, left, descending);
    }
  }

  async *#fromSegments(segments: Segment[], left: SeqRange, descending: boolean): AsyncGenerator<Block> {
    const segment = segmentAt(segments, descending ? left.last : left.first);
    const pack = segment && (await this.packs.open(segment));
    if (pack) yield* this.packs.blocks(pack, left, descending);
  }

  async #explainGap(sessionId: string, left: SeqRange): Promise<Error> {
    if ((await this.head(sessionId))?.body.kind === "tombstone") return sessionPurged(sessionId);
    const { commits } = await this.commits.query({
      sessionId,
      from: left.first + 1,
      to: left.last,
      limit: 1,
    });
    const resumes = [...commits, ...this.segments.remembered(sessionId)]
      .map(({ first }) => first)
      .filter((first) => first > left.first);
    const last = Math.min(left.last, ...resumes.map((first) => first - 1));
    return corruptLog(sessionId, { first: left.first, last }, "records are missing");
  }
}
