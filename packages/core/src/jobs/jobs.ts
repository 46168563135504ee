import { errorFields, isKind, TrajectoryError } from "../base/errors.ts";
import { newId } from "../base/ids.ts";
import type { JsonObject } from "../base/json/value.ts";
import { dayMs, hourMs } from "../base/limits.ts";
import type { Backends } from "../ports/backends.ts";
import { Documents } from "../ports/documents.ts";
import type { RowKey } from "../ports/rows.ts";
import { isIncomplete, type Job, type JobOutcome, type JobRunner, queueFor } from "./job.ts";

const keptMs = 30 * dayMs;
/** Longer than a queue goes on delivering: a job that is not done by then has crashed each time. */
const abandonedAfterMs = 12 * hourMs;
/** Each rerun is one more hop from a function through SQS, and Lambda stops such a chain at about 16. */
const rerunsMax = 6;
const pollMsMax = 1000;

const keyOf = (id: string): RowKey => ({ partition: id, sort: "job" });
const isDone = ({ status }: Job): boolean => status === "succeeded" || status === "failed";

/** Starts jobs on the function that has the rights for them, runs them there, and keeps their status. */
export class Jobs {
  readonly #jobs: Documents<Job>;

  constructor(private readonly backends: Backends) {
    this.#jobs = new Documents({
      ...backends,
      store: backends.control,
      place: (job) => ({ expiresAt: job.createdAt + keptMs }),
    });
  }

  async start(kind: string, input: JsonObject, actor: string, delaySeconds?: number): Promise<Job> {
    const { clock, random } = this.backends;
    const job: Job = {
      id: newId("job", random),
      kind,
      input,
      actor,
      status: "queued",
      createdAt: clock.now(),
      reruns: 0,
    };
    await this.#jobs.update(keyOf(job.id), (stored) => (stored ? undefined : job));
    await this.#enqueue(job, delaySeconds);
    return job;
  }

  async get(id: string): Promise<Job | undefined> {
    const job = await this.#jobs.get(keyOf(id));
    if (!job || isDone(job) || this.backends.clock.now() - job.createdAt < abandonedAfterMs) return job;
    const message = "The job never finished. See the function's log, then start it again.";
    return { ...job, status: "failed", failure: { kind: "unavailable", code: "job_abandoned", message } };
  }

  /** Starts a job and waits for it. It throws the job's failure, or `unavailable` at the deadline. */
  async run(kind: string, input: JsonObject, actor: string, deadline: number): Promise<JobOutcome> {
    const { clock } = this.backends;
    const { id } = await this.start(kind, input, actor);
    for (let pollMs = 10; clock.now() < deadline; pollMs = Math.min(pollMs * 1.5, pollMsMax)) {
      await clock.sleep(pollMs);
      const job = await this.get(id);
      if (job?.failure) throw new TrajectoryError(job.failure.kind, job.failure.code, job.failure.message);
      if (job?.outcome) return job.outcome;
    }
    throw new TrajectoryError(
      "unavailable",
      "job_timeout",
      `The ${kind} job did not finish in time. Try again.`,
    );
  }

  /** Handles the task that `start` sent. */
  async execute(id: string, runnerFor: (kind: string) => JobRunner, deadline: number): Promise<void> {
    const job = await this.#change(id, { status: "running" });
    if (!job || isDone(job)) return;
    try {
      const outcome = await runnerFor(job.kind)(job.input, {
        jobId: id,
        actor: job.actor,
        deadline,
        progress: job.progress,
      });
      if (isIncomplete(outcome) && job.reruns < rerunsMax) {
        await this.#change(id, { progress: outcome.result, reruns: job.reruns + 1 });
        await this.#enqueue(job);
      } else await this.#change(id, { status: "succeeded", outcome, progress: undefined });
    } catch (error) {
      await this.#fail(job, error);
    }
  }

  async #fail(job: Job, error: unknown): Promise<void> {
    if (isKind(error, "unavailable", "overloaded") && job.reruns < rerunsMax) {
      // The queue would deliver it again too, but only after a timeout sized for the longest job.
      await this.#change(job.id, { status: "queued", reruns: job.reruns + 1 });
      return this.#enqueue(job, 2 ** job.reruns);
    }
    const unexpected = {
      kind: "unavailable",
      code: "internal_error",
      message: "The job met an unexpected error. See the function's log.",
    } as const;
    const { kind, code, message } = error instanceof TrajectoryError ? error : unexpected;
    if (!isKind(error, "invalid", "forbidden", "not_found", "conflict", "gone", "too_large")) {
      this.backends.telemetry.alarm("job_failed", { job: job.kind, jobId: job.id, ...errorFields(error) });
    }
    await this.#change(job.id, { status: "failed", failure: { kind, code, message } });
  }

  #enqueue({ id, kind }: Job, delaySeconds?: number): Promise<void> {
    return this.backends.queue.send(queueFor(kind), [{ kind: "job", id }], delaySeconds);
  }

  #change(id: string, changes: Partial<Job>): Promise<Job | undefined> {
    return this.#jobs.update(keyOf(id), (job) => (job && !isDone(job) ? { ...job, ...changes } : undefined));
  }
}
