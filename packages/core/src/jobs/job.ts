import type { ErrorKind } from "../base/errors.ts";
import type { JsonObject } from "../base/json/value.ts";
import { hourMs, limits, minuteMs } from "../base/limits.ts";
import type { Config } from "../config/config.ts";
import type { QueueName } from "../ports/tasks.ts";

export const jobStatuses = ["queued", "running", "succeeded", "failed"] as const;

/** A file in the exports bucket. */
export interface StoredFile {
  key: string;
  filename: string;
  contentType: string;
}

/** What a job leaves: a small JSON object, a file of a session as of its order `lastErasure`, or a new session. */
export type JobOutcome =
  { result: JsonObject } | { file: StoredFile; lastErasure?: number } | { sessionId: string };

export function isIncomplete(outcome: JobOutcome): outcome is { result: JsonObject & { complete: false } } {
  return "result" in outcome && outcome.result.complete === false;
}

/** Work that someone asked for and can follow. */
export interface Job {
  id: string;
  kind: string;
  input: JsonObject;
  actor: string;
  status: (typeof jobStatuses)[number];
  createdAt: number;
  /** How many runs have ended with work left, or in a fault that may pass. */
  reruns: number;
  /** The result of its last run, while that left work undone. */
  progress?: JsonObject;
  outcome?: JobOutcome;
  failure?: { kind: ErrorKind; code: string; message: string };
}

export interface JobContext {
  /** Absent when a schedule started the work. */
  jobId?: string;
  actor: string;
  /** Unix milliseconds by which it must have stopped. */
  deadline: number;
  /** The result of the run before, if that stopped with work left. */
  progress?: JsonObject;
}

/**
 * It may be killed at any storage call, and run twice at once. One that stops at its deadline with work
 * left says `complete: false` in its result, and is then run again, a few times.
 */
export type JobRunner = (input: JsonObject, context: JobContext) => Promise<JobOutcome>;

/** The jobs that a schedule starts, and that an admin may start by name. */
export const scheduledJobs = ["seal", "lifecycle", "export"] as const;

export type ScheduledJob = (typeof scheduledJobs)[number];

/** Only the seal function may write the ledger, and only the lifecycle function may delete from the log. */
export function queueFor(kind: string): QueueName {
  if (kind === "seal") return "seal";
  return kind.startsWith("lifecycle") ? "lifecycle" : "worker";
}

/** How often each scheduled job runs, in the cloud and locally. */
export function scheduleOf({ ledger, exports }: Config): { job: ScheduledJob; everyMs: number }[] {
  const exportJob = { job: "export", everyMs: exports.scheduled.interval_hours * hourMs } as const;
  return [
    { job: "seal", everyMs: ledger.seal_interval_minutes * minuteMs },
    { job: "lifecycle", everyMs: limits.lifecycleEveryMs },
    ...(exports.scheduled.enabled ? [exportJob] : []),
  ];
}
