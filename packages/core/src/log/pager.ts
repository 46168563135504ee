import { LRUCache } from "lru-cache";
import type { Caller } from "../auth/caller.ts";
import { mayRead } from "../auth/permissions.ts";
import { limits } from "../base/limits.ts";
import type { Commit } from "../ports/commits.ts";
import type { Clock } from "../ports/effects.ts";
import type { Block } from "./block.ts";
import { headBytes, isTrusted } from "./heads.ts";
import { type Log, readable } from "./log.ts";
import { awaitPage, type Page, type PageQuery, readPage } from "./page.ts";
import { type Bookmark, bookmarked } from "./reader.ts";

/** Where a page ended. */
interface Stop extends Bookmark {
  head: Commit;
  seenAt: number;
}

/** What a record takes in memory beside its bytes. */
const recordOverheadBytes = 400;

/** A block's records are slices of one buffer, which can be much larger than they are. */
const blockBytes = ({ records }: Block): number =>
  (records[0]?.bytes.buffer.byteLength ?? 0) + records.length * recordOverheadBytes;

const keyOf = (sessionId: string, descending: boolean, seq?: number): string =>
  `${descending} ${seq} ${sessionId}`;

/** Appends change no page but the last. A restore can change any. */
function holdsAt(head: Commit, page: Page): boolean {
  if (head.lastRestore !== page.head.lastRestore) return false;
  return page.stoppedAt !== undefined || head.last === page.head.last;
}

/**
 * Serves pages to callers. Unless a page is filtered by type or text, it remembers where that ended, for the one
 * request that goes on from there. That request is as fresh as any other: nothing is returned until storage has
 * said what the head is now.
 */
export class Pager {
  readonly #stops = new LRUCache<string, Stop>({
    maxSize: limits.pageStopCacheBytes,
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
    const stop = this.#take(keyOf(sessionId, descending, descending ? query.before : query.after), caller);
    const bookmark: Bookmark = { block: stop?.block };
    const onward = { ...query, bookmark };
    const [newest, early] = await Promise.all([
      stop ? log.reader.headSince(stop.head) : log.head(sessionId),
      // Read at the old head while the new one is asked for. If this fails, the read below says why.
      stop && readPage(log, clock, stop.head, onward).catch(() => undefined),
    ]);
    const head = readable(sessionId, newest, caller);
    const page =
      early && holdsAt(head, early) ? { ...early, head } : await awaitPage(log, clock, head, onward, waitMs);
    if (page.stoppedAt !== undefined) {
      const [block] = bookmarked(bookmark, page.stoppedAt + (descending ? -1 : 1));
      this.#stops.set(keyOf(sessionId, descending, page.stoppedAt), {
        block,
        head: page.head,
        seenAt: clock.now(),
      });
    }
    return page;
  }

  /** A stop expires, so that a head which the table has lost, as after a restore from backup, is not served on. */
  #take(key: string, caller: Caller): Stop | undefined {
    const stop = this.#stops.get(key);
    if (!stop || !mayRead(caller, stop.head)) return undefined;
    this.#stops.delete(key);
    return isTrusted(stop.seenAt, this.clock) ? stop : undefined;
  }
}
