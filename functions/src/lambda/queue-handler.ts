import { errorFields, parseJson, secondMs } from "@trajectory/core";
import type { ScheduledJob } from "@trajectory/core/jobs";
import type { QueueName, Task } from "@trajectory/core/ports";
import type { Context, SQSBatchResponse, SQSEvent, SQSRecord } from "aws-lambda";
import { createWorker } from "../tasks/worker.ts";
import { createCloudQueue } from "./cloud-queue.ts";
import { createCloudRuntime } from "./cloud-runtime.ts";
import { scheduleTaskKind } from "./environment.ts";

/** Left at the end of an invocation, for noting how far the work came. */
const windDownMs = 15 * secondMs;
const retrySeconds = 5;

/** The handler of a function that a queue feeds, with tasks from other functions and from its schedule. */
export function createQueueHandler(
  name: QueueName,
): (event: SQSEvent, context: Context) => Promise<SQSBatchResponse> {
  const runtime = createCloudRuntime();
  const queue = createCloudQueue();
  const worker = createWorker(runtime);
  const { clock, telemetry } = runtime.backends;

  async function deliver(record: SQSRecord, deadline: number): Promise<"done" | "retry"> {
    const attempt = Number(record.attributes.ApproximateReceiveCount);
    try {
      const task = parseJson(record.body) as Task;
      if (task.kind === scheduleTaskKind) await worker.runScheduled(task.job as ScheduledJob, deadline);
      else await worker.handleTask(task, { attempt, deadline });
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
