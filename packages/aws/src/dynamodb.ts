import { DynamoDBClient } from "@aws-sdk/client-dynamodb";
import { type Connection, clientSettings, stoppable } from "./connection.ts";
import { nameOf, storageFault } from "./faults.ts";

export function connectDynamoDb(connection: Connection = {}): DynamoDBClient {
  // Cached middleware keeps one endpoint for all calls in flight. That suits DynamoDB, where tables share one, and
  // not S3, where the endpoint names the bucket.
  return stoppable(new DynamoDBClient({ ...clientSettings(connection), cacheMiddleware: true }), connection);
}

/** For `catch` on a conditional write: a failed condition is an outcome, and all else a fault. */
export function takenOrFail(error: unknown): "taken" {
  if (nameOf(error) === "ConditionalCheckFailedException") return "taken";
  throw storageFault("DynamoDB", error);
}
