import type { ScheduledJob } from "@trajectory/core/jobs";
import type { TaskHandler } from "@trajectory/core/ports";
import type { Runtime } from "@trajectory/core/runtime";
import { createWorker } from "../tasks/worker.ts";
import { scheduleTaskKind } from "./environment.ts";

/** Runs the tasks of a function that does jobs, which come from other functions and from its schedule. */
export function createJobHandler(runtime: Runtime): TaskHandler {
  const worker = createWorker(runtime);
  return (task, delivery) =>
    task.kind === scheduleTaskKind
      ? worker.runScheduled(task.job as ScheduledJob, delivery.deadline)
      : worker.handleTask(task, delivery);
}
