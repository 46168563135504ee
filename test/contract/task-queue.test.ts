import { randomUUID } from "node:crypto";
import {
  CreateQueueCommand,
  GetQueueAttributesCommand,
  ReceiveMessageCommand,
  SQSClient,
} from "@aws-sdk/client-sqs";
import { createTaskQueue } from "@trajectory/aws/sqs";
import { describe, expect, it } from "vitest";
import { loopback } from "./loopback.ts";

const url = process.env.TRAJECTORY_TEST_SQS_URL;

describe.runIf(url)("tasks in SQS", () => {
  async function open() {
    const client = new SQSClient(loopback(url));
    const { QueueUrl } = await client.send(new CreateQueueCommand({ QueueName: randomUUID() }));
    const urlOf = (name) => (name === "worker" ? QueueUrl : `${QueueUrl}-absent`);
    return { client, QueueUrl, queue: createTaskQueue(urlOf, loopback(url)) };
  }

  it("all arrive, however many batches they take", async () => {
    const { client, QueueUrl, queue } = await open();
    const tasks = Array.from({ length: 23 }, (_, n) => ({ kind: "part", n, text: "漢\uffff\u0000" }));
    await queue.send("worker", tasks);
    const received = [];
    for (let round = 0; round < 3; round++) {
      const { Messages } = await client.send(
        new ReceiveMessageCommand({ QueueUrl, MaxNumberOfMessages: 10 }),
      );
      received.push(...Messages.map((message) => JSON.parse(message.Body)));
    }
    expect(received.sort((a, b) => a.n - b.n)).toEqual(tasks);
  });

  it("wait out their delay", async () => {
    const { client, QueueUrl, queue } = await open();
    await queue.send("worker", [{ kind: "later" }], 600);
    const { Attributes } = await client.send(
      new GetQueueAttributesCommand({ QueueUrl, AttributeNames: ["All"] }),
    );
    expect(Attributes).toMatchObject({
      ApproximateNumberOfMessages: "0",
      ApproximateNumberOfMessagesDelayed: "1",
    });
  });

  it("come back early when asked to", async () => {
    const { client, QueueUrl, queue } = await open();
    const receive = async () => (await client.send(new ReceiveMessageCommand({ QueueUrl }))).Messages ?? [];
    await queue.send("worker", [{ kind: "job" }]);
    const [{ ReceiptHandle }] = await receive();
    expect(await receive()).toEqual([]);
    await queue.deliverAgain("worker", ReceiptHandle, 0);
    await expect.poll(receive).toHaveLength(1);
  });

  it("are refused as a storage fault when the queue is gone", async () => {
    const { queue } = await open();
    await expect(queue.send("seal", [{ kind: "job" }])).rejects.toMatchObject({ kind: "unavailable" });
  });
});
