import type { SeqRange } from "@trajectory/core/events";
import type { Feed, Place } from "./feed.ts";

/** The next page is fetched when the window's edge is this near the screen's. */
const prefetchPx = 900;
/** The height that the scroll bar gives to an event that is not loaded. */
const unloadedEventPx = 32;
/** Firefox lays out nothing taller than 17 million pixels. */
const listPxMax = 8_000_000;
const scrollSettleMs = 80;

const seqOf = (row: HTMLElement): number => Number(row.dataset.seq);
const edgePx = 4;

/** The height that stands for the events outside the window, so that the scroll bar spans the session. */
export function spacersOf(feed: Feed): { above: number; below: number; eventPx: number } {
  const { low, high, head } = feed.value;
  const eventPx = feed.sparse ? 0 : Math.min(unloadedEventPx, listPxMax / (head || 1));
  return {
    above: Math.max(0, low - feed.floor) * eventPx,
    below: Math.max(0, head - high) * eventPx,
    eventPx,
  };
}

/** Ties a feed to the element that scrolls over its rows. */
export class Scroller {
  #anchors: { row: HTMLElement; top: number }[] = [];
  #jump: ReturnType<typeof setTimeout> | undefined;

  constructor(
    readonly element: HTMLElement,
    private readonly feed: Feed,
  ) {}

  get atEnd(): boolean {
    const { scrollTop, scrollHeight, clientHeight } = this.element;
    return scrollHeight - scrollTop - clientHeight < edgePx;
  }

  #rows(marginPx = Number.POSITIVE_INFINITY): HTMLElement[] {
    const { top, bottom } = this.element.getBoundingClientRect();
    return [...this.element.querySelectorAll<HTMLElement>("[data-seq]")].filter((row) => {
      const box = row.getBoundingClientRect();
      return box.bottom > top - marginPx && box.top < bottom + marginPx;
    });
  }

  /** The seqs of the rows on the screen, or within a margin of it. */
  shown(marginPx = 0): SeqRange | undefined {
    const seqs = this.#rows(marginPx).map(seqOf);
    return seqs.length > 0 ? { first: Math.min(...seqs), last: Math.max(...seqs) } : undefined;
  }

  /** Call before the rows change, and `keepPlace` after, and what is on the screen does not move. */
  notePlace(): void {
    const rows = this.#rows(0);
    this.#anchors = (rows.length > 0 ? rows : this.#rows()).map((row) => ({
      row,
      top: row.getBoundingClientRect().top,
    }));
  }

  /** Whether a row was on the screen when the place was noted. */
  wasShown(seq: number | undefined): boolean {
    return this.#anchors.some(({ row }) => seqOf(row) === seq);
  }

  keepPlace(): void {
    const anchor = this.#anchors.find(({ row }) => row.isConnected);
    const shift = anchor ? anchor.row.getBoundingClientRect().top - anchor.top : 0;
    if (Math.abs(shift) >= 1) this.element.scrollTop += shift;
    this.#anchors = [];
  }

  show(place: Place): void {
    const rows = this.#rows();
    if (place === "end") this.element.scrollTop = this.element.scrollHeight;
    else {
      const row = rows.find(({ dataset }) => dataset.seqs?.split(" ").includes(String(place)));
      const nearest = row ?? rows.find((other) => seqOf(other) >= place) ?? rows.at(-1);
      // A stretch of bookkeeping has no rows, and the list then grows from where it is.
      (nearest ?? this.element.querySelector(".steps"))?.scrollIntoView({ block: "start" });
    }
  }

  /** Loads what is about to be seen: the next page, or wherever the scroll bar was dragged to. */
  feedAhead(): void {
    const { feed, element } = this;
    const list = element.querySelector(".steps")?.getBoundingClientRect();
    clearTimeout(this.#jump);
    if (!list || !feed.value.opened || feed.value.loading === "place") return;
    const screen = element.getBoundingClientRect();
    const { eventPx } = spacersOf(feed);
    const [pastStart, pastEnd] = [list.top - screen.bottom, screen.top - list.bottom];
    if (eventPx > 0 && Math.max(pastStart, pastEnd) > 0) {
      const { low, high } = feed.value;
      const seq = pastStart > 0 ? low - (list.top - screen.top) / eventPx : high + pastEnd / eventPx;
      const place = this.atEnd ? "end" : Math.max(1, Math.round(seq));
      if (!feed.value.problem) this.#jump = setTimeout(() => feed.open(place), scrollSettleMs);
      return;
    }
    // Twice the margin, or a page that was just dropped would be wanted again at once.
    feed.near = this.shown(2 * prefetchPx) ?? feed.near;
    if (list.bottom - screen.bottom < prefetchPx) feed.extend("later");
    if (screen.top - list.top < prefetchPx) feed.extend("earlier");
  }

  close(): void {
    clearTimeout(this.#jump);
  }
}
