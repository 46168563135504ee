import { DynamoDBClient } from "@aws-sdk/client-dynamodb";
import { type Connection, clientSettings } from "./connection.ts";
import { nameOf, storageFault } from "./faults.ts";

export function connectDynamoDb(connection: Connection = {}): DynamoDBClient {
  return new DynamoDBClient(clientSettings(connection));
}

/** For `catch` on a conditional write: a failed condition is an outcome, and all else a fault. */
export function takenOrFail(error: unknown): "taken" {
  if (nameOf(error) === "ConditionalCheckFailedException") return "taken";
  throw storageFault("DynamoDB", error);
}
