/// <reference path="./dynalite.d.ts" />
import { existsSync } from "node:fs";
import { rm } from "node:fs/promises";
import { join } from "node:path";
import dynaliteDb, { type StoredItem, type StoredTable } from "dynalite/db/index.js";
import type { Change, KeyRange, TableDatabase } from "./table-database.ts";

const changesPerFlush = 1000;

const under = (prefix: string): KeyRange => ({ gt: prefix, lt: `${prefix}\xff` });

/** Repairs what a server that was killed can have left half done in its tables. */
export async function recoverTables(database: TableDatabase, data: string): Promise<void> {
  // Release 0.1.0 leaves this file when it is killed. It wrote an item and each of its index entries separately, so
  // an index can then lack an item or list it twice.
  const killedMark = join(data, "tables.open");
  for await (const table of database.values(under("table~")) as AsyncIterable<StoredTable>) {
    // dynalite makes a table in two writes, and one that missed the second would stay `CREATING` for good.
    if (table.TableStatus !== "ACTIVE") {
      const value = { ...table, TableStatus: "ACTIVE" };
      await database.write({ type: "put", key: `table~${table.TableName}`, value });
    }
    if (existsSync(killedMark)) await writeAll(database, rebuildIndexes(database, table));
  }
  await rm(killedMark, { force: true });
}

async function* rebuildIndexes(database: TableDatabase, table: StoredTable): AsyncIterable<Change> {
  const { TableName, GlobalSecondaryIndexes } = table;
  if (!GlobalSecondaryIndexes) return;
  const prefix = `index-global~${TableName}~`;
  for await (const key of database.keys(under(prefix))) yield { type: "del", key };
  for await (const stored of database.values(under(`item-${TableName}~`)) as AsyncIterable<StoredItem>) {
    const { puts } = dynaliteDb.getIndexActions(GlobalSecondaryIndexes, null, stored, table);
    for (const { index, key, item } of puts)
      yield { type: "put", key: `${prefix}${index}~${key}`, value: item };
  }
}

async function writeAll(database: TableDatabase, changes: AsyncIterable<Change>): Promise<void> {
  let count = 0;
  let written: Promise<void> | undefined;
  for await (const change of changes) {
    // After one write has failed every later one does, so the last result stands for all.
    written = database.write(change);
    if (++count % changesPerFlush === 0) await written;
  }
  await written;
}
