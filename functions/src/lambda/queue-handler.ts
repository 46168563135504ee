import { errorFields, parseJson, secondMs } from "@trajectory/core";
import type { QueueName, Task, TaskHandler } from "@trajectory/core/ports";
import type { Runtime } from "@trajectory/core/runtime";
import type { Context, SQSBatchResponse, SQSEvent, SQSRecord } from "aws-lambda";
import { createCloudQueue } from "./cloud-queue.ts";
import { createCloudRuntime } from "./cloud-runtime.ts";

/** Left at the end of an invocation, for noting how far the work came. */
const windDownMs = 15 * secondMs;
const retrySeconds = 5;

/** The handler of a function that a queue feeds. */
export function createQueueHandler(
  name: QueueName,
  createHandler: (runtime: Runtime) => TaskHandler,
): (event: SQSEvent, context: Context) => Promise<SQSBatchResponse> {
  const runtime = createCloudRuntime();
  const queue = createCloudQueue();
  const handle = createHandler(runtime);
  const { clock, telemetry } = runtime.backends;

  async function deliver(record: SQSRecord, deadline: number): Promise<"done" | "retry"> {
    const attempt = Number(record.attributes.ApproximateReceiveCount);
    try {
      await handle(parseJson(record.body) as Task, { attempt, deadline });
      return "done";
    } catch (error) {
      telemetry.error("task failed", {
        queue: name,
        messageId: record.messageId,
        attempt,
        ...errorFields(error),
      });
      // Left alone, it would come back only after a timeout sized for the longest task. That is also the fallback.
      await queue.deliverAgain(name, record.receiptHandle, retrySeconds * 2 ** attempt).catch(() => {});
      return "retry";
    }
  }

  return async ({ Records }, context) => {
    const deadline = clock.now() + context.getRemainingTimeInMillis() - windDownMs;
    const batchItemFailures = [];
    for (const record of Records) {
      if ((await deliver(record, deadline)) === "retry")
        batchItemFailures.push({ itemIdentifier: record.messageId });
    }
    return { batchItemFailures };
  };
}
