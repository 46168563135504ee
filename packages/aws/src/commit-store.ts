import {
  DeleteItemCommand,
  type DynamoDBClient,
  PutItemCommand,
  QueryCommand,
} from "@aws-sdk/client-dynamodb";
import type { CommitEraser, CommitStore } from "@trajectory/core/ports";
import { commitFromItem, commitToItem, type Item } from "./commit-item.ts";
import { takenOrFail } from "./dynamodb.ts";
import { failAs } from "./faults.ts";

const fail = failAs("DynamoDB");

export function createCommitStore(client: DynamoDBClient, TableName: string): CommitStore {
  return {
    async put(commit) {
      const input = { TableName, Item: commitToItem(commit), ConditionExpression: "attribute_not_exists(p)" };
      return client.send(new PutItemCommand(input)).then(() => "stored" as const, takenOrFail);
    },

    async query({ sessionId, from = 0, to = Infinity, descending, limit = Infinity }) {
      if (from > to) return { commits: [], more: false };
      const input = {
        TableName,
        KeyConditionExpression: `p = :p AND n ${to === Infinity ? ">= :a" : "BETWEEN :a AND :z"}`,
        ExpressionAttributeValues: {
          ":p": { S: sessionId },
          ":a": { N: String(from) },
          ...(to !== Infinity && { ":z": { N: String(to) } }),
        },
        ScanIndexForward: !descending,
        ConsistentRead: true,
        Limit: limit === Infinity ? undefined : limit,
      };
      // DynamoDB may answer with an empty page that has a successor.
      for (let ExclusiveStartKey: Item | undefined; ; ) {
        const page = await client.send(new QueryCommand({ ...input, ExclusiveStartKey })).catch(fail);
        const commits = (page.Items ?? []).map(commitFromItem);
        ExclusiveStartKey = page.LastEvaluatedKey;
        if (commits.length > 0 || !ExclusiveStartKey)
          return { commits, more: ExclusiveStartKey !== undefined };
      }
    },
  };
}

export function createCommitEraser(client: DynamoDBClient, TableName: string): CommitEraser {
  return {
    async delete(sessionId, first) {
      const Key = { p: { S: sessionId }, n: { N: String(first) } };
      await client.send(new DeleteItemCommand({ TableName, Key })).catch(fail);
      return "deleted";
    },
  };
}
