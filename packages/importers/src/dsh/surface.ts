import type { Json } from "@trajectory/core";

/**
 * The rows that the model is sent, in order, which DeepSeek Harness calls the surface. A compaction names
 * the rows that it replaces by `seq`, and this finds the event from which the conversation is kept.
 */
export class Surface {
  readonly #rows: { seq: number; eventId: string | undefined }[] = [];

  append(seq: number, eventId: string | undefined): void {
    this.#rows.push({ seq, eventId });
  }

  /** Puts the row `seq` in place of all up to `lastReplaced`, and returns the first event that is left. */
  compact(seq: number, lastReplaced: Json | undefined): string | undefined {
    const last = this.#rows.findIndex((row) => row.seq === lastReplaced);
    this.#rows.splice(0, last < 0 ? this.#rows.length : last + 1, { seq, eventId: undefined });
    return this.#rows.find(({ eventId }) => eventId !== undefined)?.eventId;
  }

  /** A shortened copy of a result takes its original's place, under a new `seq`. */
  renumber(from: Json | undefined, to: number): void {
    const row = this.#rows.findLast(({ seq }) => seq === from);
    if (row) row.seq = to;
  }
}
