import type { Caller } from "../auth/caller.ts";
import { type Guarded, mayRead } from "../auth/permissions.ts";
import { limits } from "../base/limits.ts";
import type { Listed } from "../derived/catalog/catalog.ts";
import { everyCandidate } from "../derived/catalog/sources.ts";
import { Copies } from "./copies.ts";
import type { Hit, SearchQuery } from "./query.ts";
import { type Allowance, Scanner, type SearchParts, type Slice, sliceBytes } from "./scanner.ts";

/** Sessions that are read at once, and the size of their first slices. */
const sessionsAtOnceMax = 16;
const bytesAtOnceMax = 3 * sliceBytes;
const unreadableListedMax = 100;

/** How far a search has come, over all its pages. It counts only sessions that the caller may read. */
export interface SearchProgress {
  /** Searched to their end. */
  sessions: number;
  events: number;
  /** Sessions of which some or all could not be searched. */
  unreadable: number;
  /** When the oldest session so far was created. */
  reached: number | null;
}

/** Where a search goes on. It may name a session that the caller may not read, so seal it before handing it out. */
export interface SearchPlace {
  /** The last session that was reached, as its key in the order of creation. */
  key?: string;
  /** The seq at which that session goes on, unless it is done. */
  seq?: number;
  /** Whether that session was named as unreadable. */
  named?: boolean;
  /** Sessions yet to be searched that are to show events which their forks inherited. The caller may read them all. */
  awaited?: string[];
  progress: SearchProgress;
}

export interface SearchPage {
  hits: Hit[];
  unreadable: { sessionId: string; code: string; detail: string }[];
  progress: SearchProgress;
  /** Undefined on the last page. A page may be short, even empty, and still have one. */
  next?: SearchPlace;
}

/** A session whose slice from the seq `from` is being read. */
interface Reading {
  session: Listed;
  from: number;
  slice: Promise<Slice>;
}

/**
 * One page of the events that match, the newest sessions first, and each session's in order. Sessions go by their
 * creation, which nothing changes, so that appends and archiving between pages neither skip nor repeat one.
 */
export async function searchTeam(
  parts: SearchParts,
  caller: Caller,
  query: SearchQuery,
  { limit, place: start }: { limit: number; place?: SearchPlace },
): Promise<SearchPage> {
  const { clock } = parts.backends;
  const { project, owner } = query;
  const covers = (session: Guarded): boolean =>
    mayRead(caller, session) &&
    (project ?? session.access.project) === session.access.project &&
    (owner ?? session.access.owner) === session.access.owner;
  const startsUntil = clock.now() + limits.searchMsMax;
  const allowance: Allowance = { hitsMax: limit, deadline: clock.now() + limits.scanMsMax, closed: false };
  const copies = new Copies(parts, covers, start?.awaited);
  const scanner = new Scanner(parts, query, copies, allowance);
  const read = (session: Listed, from: number): Reading => {
    const slice = scanner.slice(session, from);
    // A failure is reported when its turn comes, if it does.
    slice.catch(() => undefined);
    return { session, from, slice };
  };

  // Keys have one length, so a key with anything added comes just after it.
  const cursor = start?.seq ? `${start.key}!` : start?.key;
  const sessions = everyCandidate(parts, caller, { project, owner, cursor })[Symbol.asyncIterator]();
  const page = new PageBuilder(limit, copies, start);
  const queue: Reading[] = [];
  let lastListed: string | undefined;
  let listedAll = false;
  const hasTime = (): boolean => clock.now() <= startsUntil;
  const fill = async (width: number): Promise<void> => {
    while (
      !listedAll &&
      queue.length < width &&
      bytesIn(queue) < bytesAtOnceMax &&
      (!lastListed || hasTime())
    ) {
      const { done, value: session } = await sessions.next();
      listedAll = done === true;
      if (done) return;
      lastListed = session.cursor;
      if (covers({ sessionId: session.entry.id, access: session.entry.listing.access }))
        queue.push(read(session, (session.cursor === start?.key && start.seq) || 1));
    }
  };

  try {
    // A common word fills its page from the first session, so the reading ahead starts narrow.
    for (let width = 2; ; width = Math.min(2 * width, sessionsAtOnceMax)) {
      await fill(page.isFull ? 1 : width);
      const [reading] = queue;
      if (!reading) return listedAll ? await page.end() : page.pauseAfter(lastListed);
      if (page.isFull) return page.pause();
      const resumeAt = page.add(reading.session, reading.from, await reading.slice);
      if (resumeAt && (page.isFull || !hasTime())) return page.pause();
      if (resumeAt) queue[0] = read(reading.session, resumeAt);
      else queue.shift();
    }
  } finally {
    allowance.closed = true;
    // Lambda would freeze a read that is still under way, and resume it in a later invocation.
    await Promise.allSettled(queue.map(({ slice }) => slice));
  }
}

const bytesIn = (queue: readonly Reading[]): number =>
  queue.reduce((sum, { session }) => sum + Math.min(session.entry.listing.sizeBytes, sliceBytes), 0);

/** Takes slices in the search's order, and keeps the place after what it has taken. */
class PageBuilder {
  readonly #hits: Hit[] = [];
  readonly #unreadable: SearchPage["unreadable"] = [];
  #place: SearchPlace;

  constructor(
    private readonly limit: number,
    private readonly copies: Copies,
    start: SearchPlace = { progress: { sessions: 0, events: 0, unreadable: 0, reached: null } },
  ) {
    this.#place = start;
  }

  get isFull(): boolean {
    return this.#hits.length === this.limit || this.#unreadable.length === unreadableListedMax;
  }

  /** Takes as much of the slice as fits. Returns the seq at which its session goes on, if it does. */
  add({ entry, cursor: key }: Listed, from: number, slice: Slice): number | undefined {
    const room = this.limit - this.#hits.length;
    const leftOut = slice.hits[room];
    const { through, more } = leftOut ? { through: leftOut.seq - 1, more: true } : slice;
    const { problem } = slice;
    this.#hits.push(...slice.hits.slice(0, room));
    if (!more && !slice.purged) this.copies.markSearched(entry.id);

    const { sessions, events, unreadable } = this.#place.progress;
    const named = key === this.#place.key && this.#place.named === true;
    const names = problem !== undefined && !named;
    if (names) this.#unreadable.push({ sessionId: entry.id, code: problem.code, detail: problem.message });
    const progress = {
      sessions: sessions + Number(!more),
      events: events + through + 1 - from,
      unreadable: unreadable + Number(names),
      reached: entry.listing.summary.createdAt,
    };
    this.#place = { key, seq: more ? through + 1 : undefined, named: named || names, progress };
    return this.#place.seq;
  }

  async end(): Promise<SearchPage> {
    const lost = await this.copies.lost();
    const detail =
      "It was purged during the search, so its forks' copies of its events may be missing. Search again.";
    const { progress } = this.#place;
    return {
      hits: this.#hits,
      unreadable: [
        ...this.#unreadable,
        ...lost.map((sessionId) => ({ sessionId, code: "session_purged", detail })),
      ],
      progress: { ...progress, unreadable: progress.unreadable + lost.length },
    };
  }

  pause(place = this.#place): SearchPage {
    const next = { ...place, awaited: this.copies.awaited };
    return { hits: this.#hits, unreadable: this.#unreadable, progress: place.progress, next };
  }

  /** For a page that has dealt with every session up to the one at `key`. */
  pauseAfter(key: string | undefined): SearchPage {
    return this.pause({ key, progress: this.#place.progress });
  }
}
