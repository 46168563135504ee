import {
  DeleteItemCommand,
  type DynamoDBClient,
  GetItemCommand,
  PutItemCommand,
  QueryCommand,
} from "@aws-sdk/client-dynamodb";
import type { RowPage, RowQuery, RowStore } from "@trajectory/core/ports";
import type { Item } from "./commit-item.ts";
import { takenOrFail } from "./dynamodb.ts";
import { failAs } from "./faults.ts";
import { rowFromItem, rowKeyToItem, rowToItem } from "./row-item.ts";
import { indexAttributes } from "./tables.ts";

const fail = failAs("DynamoDB");

export function createRowStore(client: DynamoDBClient, TableName: string): RowStore {
  return {
    async get(key) {
      const input = { TableName, Key: rowKeyToItem(key), ConsistentRead: true };
      const { Item } = await client.send(new GetItemCommand(input)).catch(fail);
      return Item && rowFromItem(Item);
    },

    async put(row) {
      const input = { TableName, Item: rowToItem(row), ...hasVersion(row.version - 1) };
      return client.send(new PutItemCommand(input)).then(() => "stored" as const, takenOrFail);
    },

    async delete(key, version) {
      const input = { TableName, Key: rowKeyToItem(key), ...(version !== undefined && hasVersion(version)) };
      await client.send(new DeleteItemCommand(input)).catch(takenOrFail);
    },

    query: (query) => queryRows(client, TableName, query),
  };
}

function hasVersion(version: number) {
  if (version === 0) return { ConditionExpression: "attribute_not_exists(p)" };
  return { ConditionExpression: "v = :v", ExpressionAttributeValues: { ":v": { N: String(version) } } };
}

async function queryRows(client: DynamoDBClient, TableName: string, query: RowQuery): Promise<RowPage> {
  const { index, after = "", before, limit } = query;
  if (before !== undefined && after >= before) return { rows: [], more: false };
  const names = index ? indexAttributes(index) : { partition: "p", sort: "s" };

  let range = "";
  if (after && before) range = ` AND ${names.sort} BETWEEN :a AND :z`;
  else if (after) range = ` AND ${names.sort} > :a`;
  else if (before) range = ` AND ${names.sort} < :z`;

  const input = {
    TableName,
    IndexName: index,
    KeyConditionExpression: `${names.partition} = :p${range}`,
    ExpressionAttributeValues: {
      ":p": { S: query.partition },
      ...(after && { ":a": { S: after } }),
      ...(before && { ":z": { S: before } }),
    },
    ScanIndexForward: !query.descending,
    ConsistentRead: !index,
    // One more tells whether there are more, and BETWEEN may also return the bound that it starts from.
    Limit: limit + (after && before ? 2 : 1),
  };
  const isInside = (item: Item) => item[names.sort]?.S !== after && item[names.sort]?.S !== before;
  for (let ExclusiveStartKey: Item | undefined; ; ) {
    const page = await client.send(new QueryCommand({ ...input, ExclusiveStartKey })).catch(fail);
    const items = (page.Items ?? []).filter(isInside);
    ExclusiveStartKey = page.LastEvaluatedKey;
    if (items.length === 0 && ExclusiveStartKey) continue;
    const atBound = page.Items?.at(-1)?.[names.sort]?.S === (query.descending ? after : before);
    const more = items.length > limit || (ExclusiveStartKey !== undefined && !atBound);
    return { rows: items.slice(0, limit).map(rowFromItem), more };
  }
}
