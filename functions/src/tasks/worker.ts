import { errorFields } from "@trajectory/core";
import { serviceActor } from "@trajectory/core/access";
import { isIncomplete, type ScheduledJob } from "@trajectory/core/jobs";
import type { TaskHandler } from "@trajectory/core/ports";
import type { Runtime } from "@trajectory/core/runtime";
import { exportWork } from "./exports.ts";
import { lifecycleWork } from "./lifecycle.ts";
import { sealWork } from "./seal.ts";
import { sessionWork } from "./sessions.ts";

/** All that runs with no request, the same on Lambda and on the local server. */
export interface Worker {
  /** Handles a message from any of the queues. */
  handleTask: TaskHandler;
  /** What a schedule calls. A failure raises the alarm, and is thrown. */
  runScheduled(kind: ScheduledJob, deadline: number): Promise<void>;
}

function lookUp<T>(table: Map<string, T>, kind: string): T {
  const found = table.get(kind);
  if (!found) throw new TypeError(`Nothing handles work of the kind ${kind}.`);
  return found;
}

export function createWorker(runtime: Runtime): Worker {
  const { telemetry } = runtime.backends;
  const features = [sessionWork, lifecycleWork, sealWork, exportWork].map((feature) => feature(runtime));
  const runners = new Map(features.flatMap(({ jobs }) => Object.entries(jobs ?? {})));
  const handlers = new Map(features.flatMap(({ tasks }) => Object.entries(tasks ?? {})));
  handlers.set("job", ({ id }, { deadline }) =>
    runtime.jobs.execute(String(id), (kind) => lookUp(runners, kind), deadline),
  );

  return {
    handleTask: async (task, delivery) => lookUp(handlers, task.kind)(task, delivery),
    async runScheduled(kind, deadline) {
      try {
        const outcome = await lookUp(runners, kind)({}, { actor: serviceActor, deadline });
        const complete = !isIncomplete(outcome);
        telemetry.info("job finished", { job: kind, complete });
        // The schedule's next turn may be a day away.
        if (!complete) await runtime.jobs.start(kind, {}, serviceActor);
      } catch (error) {
        telemetry.alarm("job_failed", { job: kind, ...errorFields(error) });
        throw error;
      }
    },
  };
}
