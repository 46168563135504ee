import { LRUCache } from "lru-cache";
import type { Caller } from "../auth/caller.ts";
import { mayRead } from "../auth/permissions.ts";
import type { Commit } from "../ports/commits.ts";
import type { Clock } from "../ports/effects.ts";
import type { Block } from "./block.ts";
import { headBytes, isTrusted } from "./heads.ts";
import { type Log, readable } from "./log.ts";
import { awaitPage, type Page, type PageQuery, readPage } from "./page.ts";
import { type Bookmark, bookmarked } from "./reader.ts";

/** What the pager remembers of the place where a page ended. */
interface PageEnd extends Bookmark {
  head: Commit;
  seenAt: number;
}

const cacheBytes = 4 * 1024 * 1024;
/** What a record takes in memory beside its bytes. */
const recordOverheadBytes = 400;

/** A block's records are slices of one buffer, which can be much larger than they are. */
const blockBytes = ({ records }: Block): number =>
  (records[0]?.bytes.buffer.byteLength ?? 0) + records.length * recordOverheadBytes;

const keyOf = (sessionId: string, descending: boolean, seq?: number): string =>
  `${descending} ${seq} ${sessionId}`;

/** Whether a page that was read at an older head is right at `head`. Appends change only the last page, a restore or an erasure any. */
function isStillValid(head: Commit, page: Page): boolean {
  if (head.lastRestore !== page.head.lastRestore || head.lastErasure !== page.head.lastErasure) return false;
  return page.stoppedAt !== undefined || head.last === page.head.last;
}

/**
 * Serves pages to callers. Unless a page is filtered by type or text, it remembers where that ended, for the one
 * request that goes on from there. That request is as fresh as any other: nothing is returned until storage has
 * said what the head is now.
 */
export class Pager {
  readonly #pageEnds = new LRUCache<string, PageEnd>({
    maxSize: cacheBytes,
    sizeCalculation: ({ head, block }) => headBytes(head) + (block ? blockBytes(block) : 0),
  });

  constructor(
    private readonly log: Log,
    private readonly clock: Clock,
  ) {}

  async read(sessionId: string, caller: Caller, query: PageQuery, waitMs = 0): Promise<Page> {
    const { log, clock } = this;
    if (query.types || query.search)
      return awaitPage(log, clock, await log.open(sessionId, caller), query, waitMs);

    const { descending } = query;
    const previous = this.#take(
      keyOf(sessionId, descending, descending ? query.before : query.after),
      caller,
    );
    const bookmark: Bookmark = { block: previous?.block };
    const resumed = { ...query, bookmark };
    const [newest, readAhead] = await Promise.all([
      previous ? log.reader.headSince(previous.head) : log.head(sessionId),
      // Read the page at the old head while the new head is fetched. If that fails, the read below reports why.
      previous && readPage(log, clock, previous.head, resumed).catch(() => undefined),
    ]);
    const head = readable(sessionId, newest, caller);
    const page =
      readAhead && isStillValid(head, readAhead)
        ? { ...readAhead, head }
        : await awaitPage(log, clock, head, resumed, waitMs);
    if (page.stoppedAt !== undefined) {
      const [block] = bookmarked(bookmark, page.stoppedAt + (descending ? -1 : 1));
      this.#pageEnds.set(keyOf(sessionId, descending, page.stoppedAt), {
        block,
        head: page.head,
        seenAt: clock.now(),
      });
    }
    return page;
  }

  /** An entry serves one request. It expires, so that a head which a restore from backup has lost is not served on. */
  #take(key: string, caller: Caller): PageEnd | undefined {
    const previous = this.#pageEnds.get(key);
    if (!previous || !mayRead(caller, previous.head)) return undefined;
    this.#pageEnds.delete(key);
    return isTrusted(previous.seenAt, this.clock) ? previous : undefined;
  }
}
