import type { Announcement } from "@trajectory/core/derived";
import type { TaskHandler } from "@trajectory/core/ports";
import type { Runtime } from "@trajectory/core/runtime";
import { type Dispatch, Notifier, type WebhookHost } from "@trajectory/core/webhooks";

/** Handles the notify queue, the same on Lambda and on the local server. */
export function createWebhookHandler(runtime: Runtime, host: WebhookHost): TaskHandler {
  const notifier = new Notifier(runtime, host);
  return (task) =>
    task.kind === "webhook.announce"
      ? notifier.announce(task as Announcement)
      : notifier.deliver(task as Dispatch);
}
