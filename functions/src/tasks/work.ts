import type { JobRunner } from "@trajectory/core/jobs";
import type { TaskHandler } from "@trajectory/core/ports";

/** What one feature does in the background. */
export interface Work {
  /** By kind. `queueFor` says which function runs each. */
  jobs?: Record<string, JobRunner>;
  /** By kind: messages that the feature sends to itself, with no job to track them. */
  tasks?: Record<string, TaskHandler>;
}
