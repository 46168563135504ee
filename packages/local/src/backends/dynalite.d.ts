declare module "dynalite" {
  import type { Server } from "node:http";

  export default function dynalite(options: { path?: string; createTableMs?: number }): Server;
}

declare module "dynalite/db/index.js" {
  export type StoredItem = Record<string, unknown>;

  export interface StoredTable {
    TableName: string;
    TableStatus: string;
    GlobalSecondaryIndexes?: unknown[];
  }

  /** The LevelDB that holds every table. */
  export interface Level {
    open(): Promise<void>;
    close(): Promise<void>;
    clear(range: { gt: string; lt: string }): Promise<void>;
    values<Value>(range?: { gt: string; lt: string }): AsyncIterable<Value> & { close(): Promise<void> };
    put(key: string, value: unknown): Promise<void>;
  }

  const db: {
    create(options: { path?: string }): { db: Level };
    updateIndexes(
      store: unknown,
      table: StoredTable,
      before: null,
      item: StoredItem,
      done: (error: Error | null) => void,
    ): void;
  };
  export default db;
}
