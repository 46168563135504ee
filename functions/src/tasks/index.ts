/** The background work that queues and schedules start. */

export { createWorker, type Worker } from "./worker.ts";
