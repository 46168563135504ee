import type { DynamoDBClient } from "@aws-sdk/client-dynamodb";
import type { Backends } from "@trajectory/core/ports";
import { createCommitEraser, createCommitStore } from "./commit-store.ts";
import { createRowStore } from "./row-store.ts";
import type { TableName } from "./tables.ts";

export type TableBackends = Pick<Backends, "commits" | "commitEraser" | "catalog" | "control" | "ledger">;

/** `nameOf` gives each table's name in DynamoDB. */
export function createTableBackends(
  client: DynamoDBClient,
  nameOf: (table: TableName) => string,
): TableBackends {
  return {
    commits: createCommitStore(client, nameOf("log")),
    commitEraser: createCommitEraser(client, nameOf("log")),
    catalog: createRowStore(client, nameOf("catalog")),
    control: createRowStore(client, nameOf("control")),
    ledger: createRowStore(client, nameOf("ledger")),
  };
}
