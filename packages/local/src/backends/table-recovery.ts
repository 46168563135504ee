/// <reference path="./dynalite.d.ts" />
import { promisify } from "node:util";
import dynaliteDb, { type StoredItem, type StoredTable } from "dynalite/db/index.js";

const under = (prefix: string) => ({ gt: prefix, lt: `${prefix}\xff` });

/**
 * Mends what a killed dynalite leaves in its LevelDB. It writes a table's status, an item and each of the item's
 * index entries separately, so a table can stay `CREATING` for good, and an index can lack an item or list it
 * twice. Items themselves are whole, so the indexes are made again from them.
 */
export async function recoverTables(path: string): Promise<void> {
  const store = dynaliteDb.create({ path });
  const { db } = store;
  const index = promisify(dynaliteDb.updateIndexes);
  await db.open();
  try {
    for await (const table of db.values<StoredTable>(under("table~"))) {
      await db.put(`table~${table.TableName}`, { ...table, TableStatus: "ACTIVE" });
      if (!table.GlobalSecondaryIndexes) continue;
      await db.clear(under(`index-global~${table.TableName}~`));
      for await (const item of db.values<StoredItem>(under(`item-${table.TableName}~`)))
        await index(store, table, null, item);
    }
  } finally {
    await db.close();
  }
}
