import type { JobRunner } from "../../../packages/core/src/jobs/job.ts";
import type { TaskHandler } from "../../../packages/core/src/ports/tasks.ts";

/** What one feature does in the background. */
export interface Work {
  /** By kind. `queueFor` says which function runs each. */
  jobs?: Record<string, JobRunner>;
  /** By kind: messages that the feature sends to itself, with no job to track them. */
  tasks?: Record<string, TaskHandler>;
}
