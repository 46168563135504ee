import type { PutOutcome } from "./outcome.ts";

export interface RowKey {
  partition: string;
  /** ASCII and not empty, so that every store orders it alike. */
  sort: string;
}

/**
 * The secondary indexes of each table of rows. `rows` indexes return whole rows and are rewritten with
 * each of them; `keys` indexes return no body, and cost a write only when their own key changes.
 * The scope index and the statistics use the catalog's indexes too, in partitions of their own.
 */
export const rowTables = {
  catalog: {
    updated: "rows",
    created: "rows",
    size: "rows",
    parent: "rows",
    waiting: "rows",
    unsealed: "keys",
    due: "keys",
  },
  control: {},
  ledger: {},
} as const;

export type RowTableName = keyof typeof rowTables;
export type IndexName = keyof typeof rowTables.catalog;

export interface Row extends RowKey {
  /** 1 when created, and one more with each write. */
  version: number;
  /** JSON text. With its keys a row stays under 400 KB. */
  body: string;
  /** Where the row stands in each index that lists it. A `sort` is unique within its partition. */
  indexes?: Partial<Record<IndexName, RowKey>>;
  /** Unix milliseconds after which the store may drop the row. It may also keep it for days. */
  expiresAt?: number;
}

export interface RowQuery {
  /** Indexes lag behind the table. Without one the read is strongly consistent. */
  index?: IndexName;
  partition: string;
  /** Bounds on the sort key (the index's, if one is named), both excluded. */
  after?: string;
  before?: string;
  descending?: boolean;
  limit: number;
}

export interface RowPage {
  /** Empty only if nothing matches. From a `keys` index, `body` is empty and `version` is 0. */
  rows: Row[];
  /** False only when nothing further matches. */
  more: boolean;
}

/** A table of small, mutable documents. */
export interface RowStore {
  /** Strongly consistent. */
  get(key: RowKey): Promise<Row | undefined>;
  /** Stores the row if the stored version is `row.version - 1`; version 1, if there is no such row. */
  put(row: Row): Promise<PutOutcome>;
  /** Deletes the row, unless `version` is given and the row has another. */
  delete(key: RowKey, version?: number): Promise<void>;
  query(query: RowQuery): Promise<RowPage>;
}
