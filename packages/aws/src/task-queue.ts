import { ChangeMessageVisibilityCommand, SendMessageBatchCommand, SQSClient } from "@aws-sdk/client-sqs";
import { stringifyJson } from "@trajectory/core";
import type { QueueName, Task, TaskQueue } from "@trajectory/core/ports";
import { type Connection, clientSettings, stoppable } from "./connection.ts";
import { batchFault, failAs } from "./faults.ts";

const fail = failAs("SQS");

// SQS's own limits.
const batchMessagesMax = 10;
const delaySecondsMax = 900;

export interface SqsTaskQueue extends TaskQueue {
  /** Has a message that was received, and not deleted, delivered again after this long. */
  deliverAgain(queue: QueueName, receiptHandle: string, afterSeconds: number): Promise<void>;
}

export function createTaskQueue(
  urlOf: (queue: QueueName) => string,
  connection: Connection = {},
): SqsTaskQueue {
  const client = stoppable(
    new SQSClient({ ...clientSettings(connection), useQueueUrlAsEndpoint: false }),
    connection,
  );
  return {
    async send(queue, tasks, delaySeconds = 0) {
      const DelaySeconds = Math.min(Math.ceil(delaySeconds), delaySecondsMax);
      for (let at = 0; at < tasks.length; at += batchMessagesMax) {
        const batch = tasks.slice(at, at + batchMessagesMax);
        const Entries = batch.map((task, index) => ({
          Id: String(index),
          MessageBody: toMessage(task),
          DelaySeconds,
        }));
        const command = new SendMessageBatchCommand({ QueueUrl: urlOf(queue), Entries });
        const { Failed: [refusal] = [] } = await client.send(command).catch(fail);
        if (refusal) throw batchFault("SQS", refusal);
      }
    },

    async deliverAgain(queue, ReceiptHandle, VisibilityTimeout) {
      const command = new ChangeMessageVisibilityCommand({
        QueueUrl: urlOf(queue),
        ReceiptHandle,
        VisibilityTimeout,
      });
      await client.send(command).catch(fail);
    },
  };
}

/** SQS takes only XML's characters. JSON escapes all the others but these two. */
function toMessage(task: Task): string {
  return stringifyJson(task).replaceAll("\ufffe", "\\ufffe").replaceAll("\uffff", "\\uffff");
}
