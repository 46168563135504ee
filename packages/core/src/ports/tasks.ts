import type { JsonObject } from "../base/json/value.ts";

/** Each queue feeds the function of the same name, which alone has the rights that its tasks need. */
export const queueNames = ["seal", "lifecycle", "worker", "notify"] as const;

export type QueueName = (typeof queueNames)[number];

/** A small message. It names work, and never holds events. */
export interface Task extends JsonObject {
  kind: string;
}

/** How often a task that throws is delivered before it is set aside as a dead letter. */
export const taskAttemptsMax = 5;

/** Delivers each task at least once, in no particular order. */
export interface TaskQueue {
  send(queue: QueueName, tasks: readonly Task[], delaySeconds?: number): Promise<void>;
}

export interface Delivery {
  /** From 1 to `taskAttemptsMax`. */
  attempt: number;
  /** Unix milliseconds by which the work must have stopped. */
  deadline: number;
}

export type TaskHandler = (task: Task, delivery: Delivery) => Promise<void>;
