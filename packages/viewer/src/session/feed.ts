import { type Problem, problemOf } from "../api/problem.ts";
import type { EventPage, ReadEvent } from "../api/shapes.ts";
import { Store } from "../store.ts";
import type { ReadPage } from "./reading.ts";

const pageEvents = 100;
export const windowEventsMax = 300;
/** This many events are loaded before one that is jumped to, so that it has its context. */
const leadEvents = 20;

export interface FeedFilter {
  /** Undefined for all. */
  types?: readonly string[];
  search?: string;
  activeOnly?: boolean;
  /** Events up to this seq are left out. */
  floor?: number;
}

export type Direction = "earlier" | "later";

/** A seq to bring into view, or the session's end. */
export type Place = number | "end";

export interface FeedState {
  /** All that the filter selects with a seq above `low` and up to `high`. */
  events: readonly ReadEvent[];
  low: number;
  high: number;
  head: number;
  /** Where it was last opened; a new object each time. Undefined until it has been. */
  opened?: { place: Place };
  loading?: Direction | "place";
  problem?: Problem;
}

/** A window on a session's events that slides as one scrolls, so that no cost grows with the session. */
export class Feed extends Store<FeedState> {
  readonly floor: number;
  /** The seqs near the screen, which the window does not drop however full it is. */
  near = { first: 0, last: 0 };
  /** Events that have no row. They are dropped from the middle of a window that a long run of them has overfilled. */
  unseen = (_: ReadEvent): boolean => false;
  #controller = new AbortController();
  #pending = Promise.resolve();
  #retry = (): Promise<void> => this.open(1);

  constructor(
    private readonly readPage: ReadPage,
    readonly filter: FeedFilter,
  ) {
    super({ events: [], low: 0, high: 0, head: 0 });
    this.floor = filter.floor ?? 0;
  }

  /** Whether seqs can be missing between one event and the next. */
  get sparse(): boolean {
    const { types, search, activeOnly } = this.filter;
    return Boolean(types || search || activeOnly);
  }

  has(direction: Direction): boolean {
    const { low, high, head } = this.value;
    if (this.filter.types?.length === 0) return false;
    return direction === "earlier" ? low > this.floor : high < head;
  }

  /** Whether a seq is in the stretch that the window spans, and the filter has left it out. */
  passesOver(seq: number): boolean {
    const { events, low, high } = this.value;
    const spanned = (seq > low || !this.has("earlier")) && (seq <= high || !this.has("later"));
    return spanned && !events.some((event) => event.seq === seq);
  }

  open(place: Place): Promise<void> {
    return this.#load("place", async (signal) => {
      // To the server, an empty list of types is no filter at all.
      if (this.filter.types?.length === 0) return { events: [], low: 0, high: 0, head: 0, opened: { place } };
      const after = place === "end" ? 0 : place - 1 - (this.sparse ? 0 : leadEvents);
      const stretch = await (place === "end" ? this.#before(undefined, signal) : this.#after(after, signal));
      return { ...stretch, opened: { place } };
    });
  }

  async extend(direction: Direction): Promise<void> {
    const { events, low, high, opened, loading, problem } = this.value;
    if (loading) return this.#pending;
    if (!opened || problem || !this.has(direction)) return;
    return this.#load(direction, async (signal) => {
      if (direction === "later") {
        const added = await this.#after(high, signal);
        return this.#trim({ ...added, low, events: [...events, ...added.events] }, "earlier");
      }
      const added = await this.#before(low + 1, signal);
      return this.#trim({ ...added, high, events: [...added.events, ...events] }, "later");
    });
  }

  retry(): Promise<void> {
    return this.#retry();
  }

  grow(head: number): void {
    if (head > this.value.head) this.set({ ...this.value, head });
  }

  close(): void {
    this.#controller.abort();
  }

  #load(loading: FeedState["loading"], read: (signal: AbortSignal) => Promise<FeedState>): Promise<void> {
    this.#pending = this.#read(loading, read);
    return this.#pending;
  }

  async #read(
    loading: FeedState["loading"],
    read: (signal: AbortSignal) => Promise<FeedState>,
  ): Promise<void> {
    this.close();
    this.#controller = new AbortController();
    const { signal } = this.#controller;
    this.#retry = () => this.#load(loading, read);
    this.set({ ...this.value, loading, problem: undefined });
    const change = await read(signal).then(
      (state) => ({ ...state, head: Math.max(state.head, this.value.head) }),
      (error) => ({ problem: problemOf(error) }),
    );
    if (!signal.aborted) this.set({ ...this.value, ...change, loading: undefined });
  }

  async #after(seq: number, signal: AbortSignal): Promise<FeedState> {
    const low = Math.max(seq, this.floor);
    const { events, nextCursor, head } = await this.#page({ after: low }, signal);
    return { events, low, high: (nextCursor && events.at(-1)?.seq) || head.seq, head: head.seq };
  }

  async #before(before: number | undefined, signal: AbortSignal): Promise<FeedState> {
    const { events, nextCursor, head } = await this.#page(
      { after: this.floor, before, order: "desc" },
      signal,
    );
    const oldest = events.at(-1)?.seq;
    const low = nextCursor && oldest ? oldest - 1 : this.floor;
    return { events: events.toReversed(), low, high: before ? before - 1 : head.seq, head: head.seq };
  }

  /** A search that runs out of time gives an empty page with a cursor, so this goes on until it finds something. */
  async #page(
    range: { after: number; before?: number; order?: "desc" },
    signal: AbortSignal,
  ): Promise<EventPage> {
    const { types, search, activeOnly } = this.filter;
    const query = { ...range, type: types?.join(), q: search, view: activeOnly && "active" };
    let page: EventPage | undefined;
    do {
      page = await this.readPage({ ...query, limit: pageEvents, cursor: page?.nextCursor }, signal);
    } while (page.events.length === 0 && page.nextCursor);
    return page;
  }

  #trim(full: FeedState, side: Direction): FeedState {
    const state =
      full.events.length > 3 * windowEventsMax
        ? { ...full, events: full.events.filter((event) => !this.unseen(event)) }
        : full;
    const { events } = state;
    const far = events.filter(({ seq }) =>
      side === "earlier" ? seq < this.near.first : seq > this.near.last,
    );
    const count = Math.min(far.length, events.length - windowEventsMax);
    if (count <= 0) return state;
    if (side === "earlier")
      return { ...state, events: events.slice(count), low: (events[count - 1] as ReadEvent).seq };
    return { ...state, events: events.slice(0, -count), high: (events.at(-count) as ReadEvent).seq - 1 };
  }
}
