declare module "dynalite" {
  import type { Server } from "node:http";

  export default function dynalite(options: { createTableMs?: number }): Server;
}

declare module "dynalite/db/index.js" {
  export type StoredItem = Record<string, unknown>;

  export interface StoredTable {
    TableName: string;
    TableStatus: string;
    GlobalSecondaryIndexes?: unknown[];
  }

  const db: {
    /** Every table's keys and values pass through the methods of `db`. */
    create(options: object): { db: object };
    getIndexActions(
      indexes: unknown[],
      before: null,
      item: StoredItem,
      table: StoredTable,
    ): { puts: { index: string; key: string; item: StoredItem }[] };
  };
  export default db;
}
