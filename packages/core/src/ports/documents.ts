import { TrajectoryError, unsupportedFormat } from "../base/errors.ts";
import type { Clock, Random } from "./effects.ts";
import type { Row, RowKey, RowQuery, RowStore } from "./rows.ts";

const attemptsMax = 30;

/** How documents of one kind are written as a row's body. */
export interface RowFormat<T> {
  parse(body: string): T;
  stringify(document: T): string;
}

/**
 * JSON with its format's version in `v`. A row without one has version 1. `upgrade` reads a row of an earlier
 * version, and a row of a later one is refused, because writing it back could lose what this release cannot see.
 */
export function versioned<T extends object, Earlier = never>(
  what: string,
  version: number,
  upgrade?: (earlier: Earlier) => T,
): RowFormat<T> {
  return {
    parse(body) {
      const { v = 1, ...document } = JSON.parse(body) as { v?: number };
      if (v > version) throw unsupportedFormat(what, v);
      return v < version && upgrade ? upgrade(document as Earlier) : (document as T);
    },
    stringify: (document) => JSON.stringify({ v: version, ...document }),
  };
}

export interface DocumentsOptions<T> {
  store: RowStore;
  clock: Clock;
  random: Random;
  /** Plain JSON by default. */
  format?: RowFormat<T>;
  /** A row's index entries and expiry, worked out from its document at each write. */
  place?: (document: T) => Pick<Row, "indexes" | "expiresAt">;
}

/** A random pause that grows with the attempt, so that writers who collided do not collide again. */
export function backoffMs(attempt: number, random: Random): number {
  return random.fraction() * Math.min(5 * 2 ** attempt, 250);
}

/** Rows of one kind, as typed JSON documents. */
export class Documents<T> {
  readonly #format: RowFormat<T>;

  constructor(private readonly options: DocumentsOptions<T>) {
    this.#format = options.format ?? JSON;
  }

  async get(key: RowKey): Promise<T | undefined> {
    const row = await this.options.store.get(key);
    return row && this.#format.parse(row.body);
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
      const current = row && this.#format.parse(row.body);
      const next = change(current);
      if (next === undefined) return current;
      const body = this.#format.stringify(next);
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
    if (row && test(this.#format.parse(row.body))) await this.options.store.delete(key, row.version);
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
