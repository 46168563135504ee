/** Work that outlasts a request. */

export { Budget } from "./budget.ts";
export {
  isIncomplete,
  type Job,
  type JobRunner,
  jobStatuses,
  queueFor,
  type ScheduledJob,
  type StoredFile,
  scheduledJobs,
  scheduleOf,
} from "./job.ts";
export { Jobs } from "./jobs.ts";
