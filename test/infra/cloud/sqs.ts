import { hash } from "node:crypto";
import { type AwsRequest, type Call, jsonCall } from "./call.ts";

/** Hands each message that is sent to `onMessage`. */
export function sqsCall(
  request: AwsRequest,
  onMessage: (queue: string, body: string, delaySeconds: number) => void,
): Call {
  const { operation, input } = jsonCall(request);
  return {
    needs: [{ action: `sqs:${operation.replace(/Batch$/, "")}`, resource: `arn:${input.QueueUrl}` }],
    async perform() {
      const Successful = (input.Entries ?? []).map(({ Id, MessageBody, DelaySeconds }) => {
        onMessage(input.QueueUrl, MessageBody, DelaySeconds);
        return { Id, MD5OfMessageBody: hash("md5", MessageBody) };
      });
      return { body: JSON.stringify({ Successful }) };
    },
  };
}
