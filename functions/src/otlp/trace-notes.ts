import { dayMs, TrajectoryError } from "@trajectory/core";
import type { Backends } from "@trajectory/core/ports";
import { backoffMs } from "@trajectory/core/ports";
import { digest } from "@trajectory/importers";
import { type Note, type Outline, Trace } from "@trajectory/importers/otlp";
import { LRUCache } from "lru-cache";

const keepMs = 7 * dayMs;
const attemptsMax = 12;
/** A note is under 1,300 bytes, and a row holds 400 KB. */
const rowNotesMax = 300;
const cachedNotesMax = 20_000;

/** A trace's rows so far. They never change, so a process need only read those after the ones that it has. */
interface Journal {
  rows: number;
  notes: readonly Note[];
}

const sortOf = (row: number): string => String(row).padStart(8, "0");

/**
 * What has been decided about each trace, shared by all processes. Rows are numbered and created only if
 * absent, so of two requests that race, the second decides again knowing the first one's spans.
 */
export class TraceNotes {
  readonly #journals = new LRUCache<string, Journal>({
    maxSize: cachedNotesMax,
    sizeCalculation: ({ notes }) => notes.length + 1,
  });

  constructor(private readonly backends: Backends) {}

  /** The trace with a stored note for each of these spans. One actor's spans never sway another's. */
  async admit(actor: string, traceId: string, outlines: readonly Outline[]): Promise<Trace> {
    const { clock, random } = this.backends;
    const partition = `trace#${digest(actor)}#${traceId}`;
    for (let attempt = 0; attempt < attemptsMax; attempt++) {
      const journal = await this.#read(partition);
      const trace = new Trace(traceId, journal.notes);
      if (await this.#write(partition, journal, trace.admit(outlines))) return trace;
      await clock.sleep(backoffMs(Math.min(attempt, 4), random));
    }
    throw new TrajectoryError(
      "overloaded",
      "trace_busy",
      "Too many requests hold spans of one trace. Send this one again.",
    );
  }

  async #read(partition: string): Promise<Journal> {
    let { rows, notes } = this.#journals.get(partition) ?? { rows: 0, notes: [] };
    for (let more = true; more; ) {
      const page = await this.backends.catalog.query({ partition, after: sortOf(rows), limit: 1000 });
      notes = notes.concat(page.rows.flatMap(({ body }) => JSON.parse(body) as Note[]));
      rows = Number(page.rows.at(-1)?.sort ?? rows);
      more = page.more;
    }
    this.#journals.set(partition, { rows, notes });
    return { rows, notes };
  }

  async #write(partition: string, { rows }: Journal, notes: Note[]): Promise<boolean> {
    const { catalog, clock } = this.backends;
    for (let start = 0; start < notes.length; start += rowNotesMax) {
      const body = JSON.stringify(notes.slice(start, start + rowNotesMax));
      const sort = sortOf(rows + 1 + start / rowNotesMax);
      const outcome = await catalog.put({
        partition,
        sort,
        version: 1,
        body,
        expiresAt: clock.now() + keepMs,
      });
      if (outcome !== "stored") return false;
    }
    return true;
  }
}
