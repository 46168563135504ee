import type { SeqRange } from "@trajectory/core/events";
import { decisionOf, isBookkeeping, outcomeOf } from "@trajectory/core/session";
import type { ReadEvent } from "../api/shapes.ts";
import { Store } from "../store.ts";
import type { ReadPage } from "./reading.ts";
import { seqAt } from "./zoom.ts";

// The timeline draws every event of a stretch this small, and samples a larger one.
const wholeEventsMax = 2000;
const readBytesMax = 8_000_000;
export const samplesMax = 24;
const sampleEventsMax = 40;
const ticksKeptMax = 50_000;

export type Hue = "user" | "agent" | "tool" | "approval" | "bad" | "plain";

export function hueOf({ type, data }: ReadEvent): Hue {
  const failed = type === "tool.result" && outcomeOf(data).failed;
  const denied = type === "tool.approval.resolved" && decisionOf(data) === "denied";
  if (failed || denied || type === "error.occurred") return "bad";
  if (type.startsWith("tool.approval")) return "approval";
  const [family] = type.split(".");
  return family === "user" || family === "agent" || family === "tool" ? family : "plain";
}

export const labelledSeqs = (range: SeqRange): number[] =>
  [0, 0.25, 0.5, 0.75, 1].map((fraction) => seqAt(range, fraction));

/** The little that the timeline keeps of an event. */
export interface Tick {
  seq: number;
  timestamp: number;
  hue: Hue;
  /** Inherited, restored away or bookkeeping. */
  faint: boolean;
}

/** What the timeline knows of a session. Its value counts the changes. */
export class TickStore extends Store<number> {
  readonly #ticks = new Map<number, Tick>();

  constructor(private readonly readPage: ReadPage) {
    super(0);
  }

  static readsWhole(count: number, eventBytes: number): boolean {
    return count <= wholeEventsMax && count * eventBytes <= readBytesMax;
  }

  within({ first, last }: SeqRange): Tick[] {
    return [...this.#ticks.values()]
      .filter(({ seq }) => seq >= first && seq <= last)
      .sort((a, b) => a.seq - b.seq);
  }

  add(events: readonly ReadEvent[]): void {
    if (this.#ticks.size > ticksKeptMax) this.#ticks.clear();
    for (const event of events) {
      const { seq, timestamp, inherited, restoredAway } = event;
      this.#ticks.set(seq, {
        seq,
        timestamp,
        hue: hueOf(event),
        faint: Boolean(inherited || restoredAway || isBookkeeping(event)),
      });
    }
    this.set(this.value + 1);
  }

  /** Reads all of a small stretch, and evenly spread samples of a large one. */
  async fill({ first, last }: SeqRange, eventBytes: number, signal: AbortSignal): Promise<void> {
    const count = last - first + 1;
    const affordable = Math.ceil(readBytesMax / eventBytes);
    if (TickStore.readsWhole(count, eventBytes)) {
      for (let seq = first; seq <= last; seq++) {
        if (!this.#ticks.has(seq)) await this.#read(seq, last - seq + 1, signal);
      }
      return;
    }
    // The axis gives the times of these very events, since a neighbour's may be hours off.
    for (const seq of labelledSeqs({ first, last }))
      if (!this.#ticks.has(seq)) await this.#read(seq, 1, signal);
    const samples = Math.min(samplesMax, affordable, count);
    const length = Math.min(sampleEventsMax, Math.ceil(affordable / samples));
    for (let sample = 0; sample < samples; sample++) {
      const start = first + Math.floor((sample * count) / samples);
      const end = first + Math.floor(((sample + 1) * count) / samples) - 1;
      // Any events in this part of the stretch will do as its sample, so a growing session is not sampled again.
      if (this.within({ first: start, last: end }).length < length) {
        await this.#read(Math.max(start, Math.floor((start + end - length) / 2) + 1), length, signal);
      }
    }
  }

  async #read(first: number, limit: number, signal: AbortSignal): Promise<void> {
    this.add((await this.readPage({ after: first - 1, limit }, signal)).events);
  }
}
