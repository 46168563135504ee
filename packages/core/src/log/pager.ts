import { LRUCache } from "lru-cache";
import type { Caller } from "../auth/caller.ts";
import { mayRead } from "../auth/permissions.ts";
import { limits } from "../limits.ts";
import type { Commit } from "../ports/commits.ts";
import type { Clock } from "../ports/effects.ts";
import { sizeOf } from "./block.ts";
import { headBytes } from "./heads.ts";
import { type Log, readable } from "./log.ts";
import { awaitPage, type Page, type PageQuery, readPage } from "./page.ts";
import type { Bookmark } from "./reader.ts";

/** Where a page ended. */
interface Stop extends Bookmark {
  head: Commit;
}

/** What a record takes in memory beside its bytes. */
const recordOverheadBytes = 400;

const keyOf = (sessionId: string, descending: boolean, seq?: number): string =>
  `${descending} ${seq} ${sessionId}`;

/** Appends change no page but the last. A restore can change any. */
function holdsAt(head: Commit, page: Page): boolean {
  if (head.lastRestore !== page.head.lastRestore) return false;
  return page.stoppedAt !== undefined || (head.last === page.head.last && page.events.length > 0);
}

/**
 * Serves pages to callers. It remembers where an unfiltered page ended, for the one request that goes on from
 * there. That request is as fresh as any other: nothing is returned until storage has said what the head is now.
 */
export class Pager {
  readonly #stops = new LRUCache<string, Stop>({
    maxSize: limits.pageStopCacheBytes,
    sizeCalculation: ({ head, block: { records = [] } = {} }) =>
      headBytes(head) + sizeOf(records) + records.length * recordOverheadBytes,
  });

  constructor(
    private readonly log: Log,
    private readonly clock: Clock,
  ) {}

  async read(sessionId: string, caller: Caller, query: PageQuery, waitMs = 0): Promise<Page> {
    const { log, clock } = this;
    if (query.types || query.search)
      return awaitPage(log, clock, await log.open(sessionId, caller), query, waitMs);

    const key = keyOf(sessionId, query.descending, query.descending ? query.before : query.after);
    const known = this.#stops.get(key);
    const stop = known && mayRead(caller, known.head) ? known : undefined;
    if (stop) this.#stops.delete(key);
    const bookmark: Bookmark = { block: stop?.block };
    const marked = { ...query, bookmark };
    const [newest, early] = await Promise.all([
      stop ? log.reader.headSince(stop.head) : log.head(sessionId),
      // Read at the old head while the new one is asked for. If this fails, the read below says why.
      stop && readPage(log, clock, stop.head, marked).catch(() => undefined),
    ]);
    const head = readable(sessionId, newest, caller);
    const page =
      early && holdsAt(head, early) ? { ...early, head } : await awaitPage(log, clock, head, marked, waitMs);
    if (page.stoppedAt !== undefined)
      this.#stops.set(keyOf(sessionId, query.descending, page.stoppedAt), { ...bookmark, head: page.head });
    return page;
  }
}
