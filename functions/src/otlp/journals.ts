import { dayMs, TrajectoryError } from "@trajectory/core";
import { type Backends, backoffMs } from "@trajectory/core/ports";
import { LRUCache } from "lru-cache";

const keepMs = 7 * dayMs;
const attemptsMax = 12;
/** A table row holds 400 KB, and the entries are ASCII. */
const rowCharsMax = 350_000;
const cachedEntriesMax = 20_000;

/** State that is rebuilt by taking in a journal's entries, in their order. */
interface Folded<Entry> {
  restore(entries: readonly Entry[]): void;
}

interface Journal<State> {
  state: State;
  rows: number;
  entries: number;
}

const sortOf = (row: number): string => String(row).padStart(8, "0");

/**
 * Append-only lists of decisions in the catalog table, which all processes share. Rows are numbered and are created
 * only if absent, so of two requests that race, the second decides again knowing the first one's entries.
 */
export class Journals<Entry, State extends Folded<Entry>> {
  /** Rows never change, so a process reads only those after the ones that it has folded. */
  readonly #cache = new LRUCache<string, Journal<State>>({
    maxSize: cachedEntriesMax,
    sizeCalculation: ({ entries }) => Math.min(entries + 1, cachedEntriesMax / 2),
  });

  constructor(private readonly backends: Pick<Backends, "catalog" | "clock" | "random">) {}

  /** `decide` changes the state and returns the entries that say how. Resolves once those entries are stored. */
  async update(
    partition: string,
    empty: () => State,
    decide: (state: State) => Entry[] | Promise<Entry[]>,
  ): Promise<State> {
    const { clock, random } = this.backends;
    for (let attempt = 0; attempt < attemptsMax; attempt++) {
      const journal = this.#cache.get(partition) ?? { state: empty(), rows: 0, entries: 0 };
      // The state is about to hold decisions that may never be stored, so no other request may use it meanwhile.
      this.#cache.delete(partition);
      await this.#read(partition, journal);
      if (await this.#write(partition, journal, await decide(journal.state))) {
        // State that no row backs would differ from that of other processes.
        if (journal.rows > 0) this.#cache.set(partition, journal);
        return journal.state;
      }
      await clock.sleep(backoffMs(Math.min(attempt, 4), random));
    }
    const message = "Too many requests hold spans of one trace or session. Send this one again.";
    throw new TrajectoryError("overloaded", "trace_busy", message);
  }

  async #read(partition: string, journal: Journal<State>): Promise<void> {
    for (let more = true; more; ) {
      const page = await this.backends.catalog.query({ partition, after: sortOf(journal.rows), limit: 1000 });
      for (const { body, sort } of page.rows) {
        const entries = JSON.parse(body) as Entry[];
        journal.state.restore(entries);
        journal.rows = Number(sort);
        journal.entries += entries.length;
      }
      more = page.more;
    }
  }

  async #write(partition: string, journal: Journal<State>, entries: Entry[]): Promise<boolean> {
    const { catalog, clock } = this.backends;
    for (const body of bodiesOf(entries)) {
      const sort = sortOf(++journal.rows);
      const outcome = await catalog.put({
        partition,
        sort,
        version: 1,
        body,
        expiresAt: clock.now() + keepMs,
      });
      if (outcome !== "stored") return false;
    }
    journal.entries += entries.length;
    return true;
  }
}

function* bodiesOf(entries: unknown[]): Generator<string> {
  let body = "";
  for (const entry of entries) {
    const json = JSON.stringify(entry);
    if (body && body.length + json.length > rowCharsMax) {
      yield `[${body}]`;
      body = "";
    }
    body += body ? `,${json}` : json;
  }
  if (body) yield `[${body}]`;
}
