import { SendMessageBatchCommand, SQSClient } from "@aws-sdk/client-sqs";
import { stringifyJson } from "../../core/src/json/exact.ts";
import type { QueueName, TaskQueue } from "../../core/src/ports/tasks.ts";
import { type Connection, clientSettings } from "./connection.ts";
import { failAs } from "./faults.ts";
import { awsLimits } from "./limits.ts";

const fail = failAs("SQS");

export function createTaskQueue(urls: Record<QueueName, string>, connection: Connection = {}): TaskQueue {
  const client = new SQSClient(clientSettings(connection));
  return {
    async send(queue, tasks, delaySeconds = 0) {
      const DelaySeconds = Math.min(Math.ceil(delaySeconds), awsLimits.queueDelaySecondsMax);
      for (let at = 0; at < tasks.length; at += awsLimits.queueBatchMessagesMax) {
        const Entries = tasks.slice(at, at + awsLimits.queueBatchMessagesMax).map((task, index) => ({
          Id: String(index),
          MessageBody: toMessage(stringifyJson(task)),
          DelaySeconds,
        }));
        const command = new SendMessageBatchCommand({ QueueUrl: urls[queue], Entries });
        const { Failed: [refusal] = [] } = await client.send(command).catch(fail);
        // The request as a whole succeeds even when a message was refused.
        if (refusal) fail(Object.assign(new Error(refusal.Message), { name: refusal.Code }));
      }
    },
  };
}

/** SQS takes only XML's characters. JSON escapes all the others but these two. */
function toMessage(json: string): string {
  return json.replaceAll("\ufffe", "\\ufffe").replaceAll("\uffff", "\\uffff");
}
