import { limits } from "../base/limits.ts";
import type { EventType } from "../events/event.ts";
import { markedJson } from "../events/record.ts";
import { searchFor } from "../events/search.ts";
import type { SeqRange } from "../events/timeline.ts";
import type { Commit } from "../ports/commits.ts";
import type { Clock } from "../ports/effects.ts";
import { type Log, markerFor } from "./log.ts";
import { clip } from "./ranges.ts";
import type { Bookmark } from "./reader.ts";

export interface PageQuery {
  /** Bounds on `seq`, both excluded. */
  after?: number;
  before?: number;
  descending: boolean;
  limit: number;
  types?: readonly EventType[];
  search?: string;
  activeOnly: boolean;
  bookmark?: Bookmark;
}

export interface Page {
  /** Each event's JSON, as reads return it. */
  events: Buffer[];
  /** The last seq that was looked at, unless that was the end of the range. */
  stoppedAt?: number;
  head: Commit;
  /** Whether there was nothing to return at first, so that the request waited. */
  waited?: boolean;
}

/** One page of a session. It ends at the limit, at the size of a response, or when its time is up. */
export async function readPage(log: Log, clock: Clock, head: Commit, query: PageQuery): Promise<Page> {
  const { descending, limit, types, search } = query;
  const deadline = clock.now() + limits.scanMsMax;
  const line = await log.indexes.line(head);
  const bounds = {
    first: (query.after ?? 0) + 1,
    last: Math.min((query.before ?? Number.POSITIVE_INFINITY) - 1, head.last),
  };
  const ranges = clip(query.activeOnly ? line.ranges : [bounds], bounds);
  const end = descending ? ranges[0]?.first : ranges.at(-1)?.last;
  const mark = markerFor(head, line);
  const matchesSearch = search ? searchFor(search) : undefined;

  const events: Buffer[] = [];
  let bytes = 0;
  let lookedAt = 0;
  const pageSoFar = (): Page => ({ events, head, stoppedAt: lookedAt === end ? undefined : lookedAt });
  const toRead = types || search ? ranges : leading(ranges, limit, descending);
  for await (const records of log.reader.select(head, toRead, descending, query.bookmark)) {
    for (const record of records) {
      if ((!types || types.includes(record.header.type)) && (!matchesSearch || matchesSearch(record))) {
        const json = markedJson(mark(record));
        bytes += json.length + 1;
        if (bytes > limits.recordBytesMax && events.length > 0) return pageSoFar();
        // A filter's matches are copied, or each would keep its whole block in memory.
        events.push(types || search ? Buffer.from(json) : json);
      }
      lookedAt = record.seq;
      if (events.length === limit) return pageSoFar();
    }
    if (clock.now() > deadline) return pageSoFar();
  }
  return { events, head };
}

/** As much of `ranges` as holds the first `count` seqs in reading order. */
function leading(ranges: readonly SeqRange[], count: number, descending: boolean): SeqRange[] {
  const taken: SeqRange[] = [];
  let left = count;
  for (const { first, last } of descending ? ranges.toReversed() : ranges) {
    if (left <= 0) break;
    taken.push(
      descending
        ? { first: Math.max(first, last - left + 1), last }
        : { first, last: Math.min(last, first + left - 1) },
    );
    left -= last - first + 1;
  }
  return descending ? taken.reverse() : taken;
}

const pollMsMin = 25;
const pollMsMax = 500;

/** As `readPage`, but when there is nothing to return it waits, up to `waitMs`, for something to come. */
export async function awaitPage(
  log: Log,
  clock: Clock,
  head: Commit,
  query: PageQuery,
  waitMs: number,
): Promise<Page> {
  const deadline = clock.now() + waitMs;
  let page = await readPage(log, clock, head, query);
  const mayGrow = (): boolean => query.before === undefined || page.head.last < query.before - 1;
  let waited = false;
  for (let pollMs = pollMsMin; page.events.length === 0 && page.stoppedAt === undefined && mayGrow(); ) {
    const leftMs = deadline - clock.now();
    if (leftMs <= 0) break;
    await clock.sleep(Math.min(pollMs, leftMs));
    waited = true;
    pollMs = Math.min(pollMs * 1.5, pollMsMax);
    const newer = await log.open(head.sessionId);
    if (newer.last === page.head.last) continue;
    // A restore can bring earlier events back onto the active line.
    const lineChanged = query.activeOnly && newer.lastRestore !== page.head.lastRestore;
    const after = lineChanged ? query.after : Math.max(query.after ?? 0, page.head.last);
    page = await readPage(log, clock, newer, { ...query, after });
  }
  return { ...page, waited };
}
