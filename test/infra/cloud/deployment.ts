import { randomUUID } from "node:crypto";
import type { ConfigInput } from "@trajectory/core/config";
import { systemClock } from "@trajectory/core/ports";
import { functionNames } from "@trajectory/functions/lambda";
import { nameOf, synthesize } from "../synthesize.ts";
import { startFunction } from "./lambda.ts";
import { startServices } from "./services.ts";

export function sqsEvent(body: string) {
  return {
    Records: [
      { messageId: randomUUID(), receiptHandle: "r", body, attributes: { ApproximateReceiveCount: "1" } },
    ],
  };
}

export function streamRecord(eventName: string, Keys: object, SequenceNumber = "1") {
  return {
    eventName,
    eventSource: "aws:dynamodb",
    dynamodb: { Keys, SequenceNumber, StreamViewType: "KEYS_ONLY" },
  };
}

/** The synthesized stack, running on this machine: its bundles, environments, policies, triggers and schedules. */
export async function deploy(config: ConfigInput = {}, certificates?: string) {
  const stack = synthesize(config);
  const deployed = functionNames.filter((name) => stack.named(`Functions${name.replace("-", "")}`));
  const logs: string[] = [];
  /** Deliveries that a function failed, which AWS would have tried again. */
  const failures: string[] = [];
  const inFlight = new Set<Promise<unknown>>();
  const mappings = stack.ofType("Lambda::EventSourceMapping").map(({ Properties }) => Properties);
  const windowSeconds = Math.max(...mappings.map((mapping) => mapping.MaximumBatchingWindowInSeconds ?? 0));
  /** Stream records that wait for the batching window to close, if one is open. */
  let gathered: object[] | undefined;
  let aheadMs = 0;

  /** Follows the template's event source mapping from a stream or queue to its function. */
  function trigger(sourceArn: string, event: object): Promise<unknown> {
    const { FunctionName } = mappings.find(({ EventSourceArn }) => EventSourceArn.endsWith(sourceArn));
    const name = deployed.find(
      (name) => nameOf(stack.named(`Functions${name.replace("-", "")}`).id) === FunctionName,
    );
    const delivery = functions[name]
      .invoke(event)
      .then(
        ({ batchItemFailures }) =>
          batchItemFailures.length > 0 && failures.push(`${name}: ${JSON.stringify(event)}`),
      )
      .catch((error) => failures.push(error.message))
      .finally(() => inFlight.delete(delivery));
    inFlight.add(delivery);
    return delivery;
  }

  async function closeWindow(): Promise<void> {
    const Records = gathered ?? [];
    gathered = undefined;
    if (Records.length > 0) await trigger("/StreamArn", { Records });
  }

  const services = await startServices(stack, {
    clock: { ...systemClock, now: () => Date.now() + aheadMs },
    onChange(eventName, keys) {
      const record = streamRecord(eventName, keys);
      if (gathered) gathered.push(record);
      else trigger("/StreamArn", { Records: [record] });
    },
    onMessage(queue, body, delaySeconds) {
      const delay = systemClock.sleep(Math.min(delaySeconds * 1000, 200)).then(async () => {
        if (delaySeconds > windowSeconds) await closeWindow();
        trigger(queue, sqsEvent(body));
        inFlight.delete(delay);
      });
      inFlight.add(delay);
    },
  });
  const options = {
    endpoint: services.endpoint,
    certificates,
    aheadMs: () => aheadMs,
    onLog: (line) => logs.push(line),
  };
  const functions = Object.fromEntries(deployed.map((name) => [name, startFunction(stack, name, options)]));

  async function settle(): Promise<void> {
    while (inFlight.size > 0) await Promise.all(inFlight);
    if (!gathered) return;
    await closeWindow();
    await settle();
  }

  return {
    ...services,
    stack,
    functions,
    logs,
    failures,
    /** Waits until the stream and the queues are empty. */
    settle,
    /** Sends what the template's schedule of this job sends, and waits for all that follows from it. */
    async runSchedule(job: string): Promise<void> {
      await settle();
      const { Arn, Input } = stack.named(`Schedules${job}`).Properties.Target;
      trigger(Arn, sqsEvent(Input));
      await settle();
    },
    /** Holds the stream back for its whole batching window: only a message delayed for longer comes after it. */
    async openWindow(): Promise<void> {
      await settle();
      gathered = [];
    },
    async passTime(ms: number): Promise<void> {
      await settle();
      aheadMs += ms;
    },
    async close(): Promise<void> {
      await settle();
      await Promise.all(Object.values(functions).map((running) => running.stop()));
      await services.close();
      stack.remove();
    },
  };
}

export type Deployment = Awaited<ReturnType<typeof deploy>>;
