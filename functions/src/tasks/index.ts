/** The background work that queues and schedules start. */

export { createWebhookHandler } from "./webhooks.ts";
export { createWorker, type Worker } from "./worker.ts";
