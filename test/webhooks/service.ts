import { limits, TrajectoryError } from "@trajectory/core";
import { onTestFinished } from "vitest";
import { movableClock, startTestServer } from "../support/server.ts";
import { secret, startReceiver } from "./receiver.ts";

export const topics = ["approval.requested", "approval.resolved", "rule.matched", "error.occurred"];

export const ask = (id: string, command = "make deploy", more = {}) => ({
  id,
  type: "tool.approval.requested",
  data: { tool: "bash", params: { command }, live: true, ...more },
});

export const failure = (id: string, more = {}) => ({
  id,
  type: "error.occurred",
  data: { message: id },
  ...more,
});

/** A server whose first webhook takes every topic. A delayed task waits until the test releases it. */
export async function startService({ webhook = {}, others = [], config = {}, ...options } = {}) {
  const receiver = await startReceiver();
  const clock = movableClock();
  // A window of the flood limit must not end in the middle of a test.
  const leftMs = limits.webhookWindowMs - (clock.now() % limits.webhookWindowMs);
  if (leftMs < 60_000) clock.advance(leftMs);
  const queue = { down: false, sent: [], delayed: [] };
  const server = await startTestServer({
    clock,
    config: { webhooks: [{ url: receiver.url, secret, on: topics, ...webhook }, ...others], ...config },
    wrapBackends: (backends) => ({
      ...backends,
      queue: {
        async send(name, tasks, delaySeconds) {
          if (name !== "notify") return backends.queue.send(name, tasks, delaySeconds);
          if (queue.down)
            throw new TrajectoryError("unavailable", "storage_unavailable", "The queue is down.");
          queue.sent.push(...tasks);
          if (delaySeconds) queue.delayed.push({ tasks, delaySeconds });
          else await backends.queue.send(name, tasks);
        },
      },
    }),
    ...options,
  });
  onTestFinished(() => server.close());

  async function settle() {
    await server.stream.settled();
    await server.queue.idle();
  }
  return {
    server,
    api: server.api,
    receiver,
    clock,
    queue,
    settle,
    /** The messages so far, once all is quiet, each as its type and event. */
    async heard() {
      await settle();
      return receiver
        .bodies()
        .map(({ type, data }) => `${type} ${data.eventId ?? data.topic}`)
        .sort();
    },
    async releaseDelayed() {
      for (const { tasks } of queue.delayed.splice(0)) await server.queue.send("notify", tasks);
      await settle();
    },
  };
}
