import { TrajectoryError } from "../base/errors.ts";
import type { Clock, Random } from "./effects.ts";
import type { Row, RowKey, RowQuery, RowStore } from "./rows.ts";

const attemptsMax = 30;

export interface DocumentsOptions<T> {
  store: RowStore;
  clock: Clock;
  random: Random;
  /** A row's index entries and expiry, worked out from its document at each write. */
  place?: (document: T) => Pick<Row, "indexes" | "expiresAt">;
}

/** A random pause that grows with the attempt, so that writers who collided do not collide again. */
export function backoffMs(attempt: number, random: Random): number {
  return random.fraction() * Math.min(5 * 2 ** attempt, 250);
}

/** Rows of one kind, as typed JSON documents. */
export class Documents<T> {
  constructor(private readonly options: DocumentsOptions<T>) {}

  async get(key: RowKey): Promise<T | undefined> {
    const row = await this.options.store.get(key);
    return row && (JSON.parse(row.body) as T);
  }

  /**
   * Reads, changes and writes a document, over again until no one else wrote in between, and returns it
   * as it then stands. `change` returns undefined to leave it alone. It may be given its own earlier
   * result, when the answer to a write was lost, so applying it twice must equal applying it once.
   */
  async update(key: RowKey, change: (current: T | undefined) => T | undefined): Promise<T | undefined> {
    const { store, clock, random, place } = this.options;
    for (let attempt = 0; attempt < attemptsMax; attempt++) {
      const row = await store.get(key);
      const current = row && (JSON.parse(row.body) as T);
      const next = change(current);
      if (next === undefined) return current;
      const body = JSON.stringify(next);
      if (body === row?.body) return next;
      const version = (row?.version ?? 0) + 1;
      if ((await store.put({ ...key, version, body, ...place?.(next) })) === "stored") return next;
      await clock.sleep(backoffMs(attempt, random));
    }
    throw new TrajectoryError(
      "overloaded",
      "contention",
      "Too many writers are changing the same item. Try again.",
    );
  }

  /** Deletes the document if `test` holds for it and it does not change meanwhile. */
  async deleteIf(key: RowKey, test: (current: T) => boolean): Promise<void> {
    const row = await this.options.store.get(key);
    if (row && test(JSON.parse(row.body) as T)) await this.options.store.delete(key, row.version);
  }
}

/** Every row that a query matches, fetched `query.limit` at a time as they are consumed. */
export async function* allRows(store: RowStore, query: RowQuery): AsyncGenerator<Row> {
  for (let next = query; ; ) {
    const { rows, more } = await store.query(next);
    yield* rows;
    const last = rows.at(-1);
    if (!more || !last) return;
    const sort = query.index ? last.indexes?.[query.index]?.sort : last.sort;
    next = query.descending ? { ...query, before: sort } : { ...query, after: sort };
  }
}
