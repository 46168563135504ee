import { secondMs } from "@trajectory/core";
import { type IndexName, type Row, type RowKey, rowTables } from "@trajectory/core/ports";
import type { Item } from "./commit-item.ts";
import { indexAttributes } from "./tables.ts";

const indexes = (Object.keys(rowTables.catalog) as IndexName[]).map((name) => ({
  name,
  ...indexAttributes(name),
}));

export function rowKeyToItem(key: RowKey): Item {
  return { p: { S: key.partition }, s: { S: key.sort } };
}

/** p partition, s sort, v version, b body, x expiry in milliseconds, e the same in seconds for DynamoDB. */
export function rowToItem(row: Row): Item {
  const item: Item = { ...rowKeyToItem(row), v: { N: String(row.version) }, b: { S: row.body } };
  if (row.expiresAt !== undefined) {
    item.x = { N: String(row.expiresAt) };
    item.e = { N: String(Math.ceil(row.expiresAt / secondMs)) };
  }
  for (const { name, partition, sort } of indexes) {
    const key = row.indexes?.[name];
    if (key) Object.assign(item, { [partition]: { S: key.partition }, [sort]: { S: key.sort } });
  }
  return item;
}

export function rowFromItem(item: Item): Row {
  const row: Row = {
    partition: item.p?.S ?? "",
    sort: item.s?.S ?? "",
    version: Number(item.v?.N ?? 0),
    body: item.b?.S ?? "",
  };
  if (item.x) row.expiresAt = Number(item.x.N);
  for (const index of indexes) {
    const partition = item[index.partition]?.S;
    const sort = item[index.sort]?.S;
    if (partition && sort) row.indexes = { ...row.indexes, [index.name]: { partition, sort } };
  }
  return row;
}
