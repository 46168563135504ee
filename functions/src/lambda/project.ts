import { errorFields, isKind } from "@trajectory/core";
import type { DynamoDBBatchResponse, DynamoDBStreamEvent } from "aws-lambda";
import pMap from "p-map";
import { createCloudRuntime } from "./cloud-runtime.ts";

const sessionsAtOnce = 16;

const { projector, backends } = createCloudRuntime();
const { telemetry } = backends;

export async function handler({ Records }: DynamoDBStreamEvent): Promise<DynamoDBBatchResponse> {
  const firstRecordOf = new Map<string, string>();
  for (const { eventName, dynamodb } of Records) {
    const sessionId = dynamodb?.Keys?.p?.S;
    if (!sessionId || eventName === "REMOVE") continue;
    if (eventName === "MODIFY")
      telemetry.alarm("log_modified", { sessionId, seq: Number(dynamodb.Keys?.n?.N) });
    if (!firstRecordOf.has(sessionId)) firstRecordOf.set(sessionId, dynamodb.SequenceNumber ?? "");
  }
  const failures = await pMap(
    firstRecordOf,
    async ([sessionId, itemIdentifier]) =>
      (await project(sessionId)) === "retry" ? [{ itemIdentifier }] : [],
    { concurrency: sessionsAtOnce },
  );
  return { batchItemFailures: failures.flat() };
}

async function project(sessionId: string): Promise<"done" | "retry"> {
  try {
    await projector.project(sessionId);
    return "done";
  } catch (error) {
    const fields = { sessionId, ...errorFields(error) };
    if (!isKind(error, "corrupt")) {
      telemetry.error("projection failed", fields);
      return "retry";
    }
    // A retry would not mend a damaged session, and would hold up every other session of the shard.
    telemetry.alarm("chain_broken", fields);
    return "done";
  }
}
