import { TrajectoryError } from "@trajectory/core";
import type { Caller } from "@trajectory/core/auth";
import { describeSession, isCurrentAt } from "@trajectory/core/derived";
import { anyObjectSchema } from "@trajectory/core/events";
import { type Job, jobStatuses, scheduledJobs } from "@trajectory/core/jobs";
import type { Runtime } from "@trajectory/core/runtime";
import * as z from "zod";
import { type Problem, problemOf, problemReply } from "../problem.ts";
import { accepted, json, redirectToFile } from "../respond.ts";
import { type Route, route } from "../route.ts";
import { fileElsewhere, jobStarted, problemSchema } from "../schemas/outcomes.ts";

const params = z.object({ id: z.string().regex(/^job_[0-9a-f]{24}$/, "must be a job's id") });

const jobSchema = z
  .object({
    id: z.string(),
    kind: z.string(),
    status: z.enum(jobStatuses),
    actor: z.string(),
    createdAt: z.int(),
    result: anyObjectSchema.optional(),
    problem: problemSchema.optional(),
  })
  .meta({ id: "Job" });

/** A job's result may hold a session's content, so it is for whoever started it. */
async function ownJob({ jobs }: Runtime, id: string, caller: Caller): Promise<Job> {
  const job = await jobs.get(id);
  if (job && (job.actor === caller.actor || caller.role === "admin")) return job;
  throw new TrajectoryError(
    "not_found",
    "job_not_found",
    `This credential started no job ${id}, or it is more than 30 days old.`,
  );
}

/** A 503 would have clients ask again, but a job that has failed stays failed. */
function problemOfJob({ failure }: Job): Problem | undefined {
  if (!failure) return undefined;
  const passing = failure.kind === "unavailable" || failure.kind === "overloaded";
  return problemOf(new TrajectoryError(passing ? "failed" : failure.kind, failure.code, failure.message));
}

export const jobRoutes = (runtime: Runtime): Route[] => [
  route({
    method: "post",
    path: "/v1/jobs",
    operationId: "startJob",
    summary: "Run a scheduled job now",
    roles: ["admin"],
    body: z.strictObject({ kind: z.enum(scheduledJobs) }),
    responses: { 202: jobStarted },
    async handle({ body: { kind }, caller }) {
      // A seal finds its sessions in the catalog, which must first have every append that was acknowledged until now.
      const delaySeconds = kind === "seal" ? runtime.backends.catalogLagSeconds : undefined;
      return accepted(await runtime.jobs.start(kind, {}, caller.actor, delaySeconds));
    },
  }),
  route({
    method: "get",
    path: "/v1/jobs/{id}",
    operationId: "getJob",
    summary: "Get a job's status",
    params,
    responses: { 200: { description: "The job.", schema: jobSchema } },
    async handle({ params, caller }) {
      const job = await ownJob(runtime, params.id, caller);
      const { id, kind, status, actor, createdAt, outcome } = job;
      const result = outcome && "result" in outcome ? outcome.result : undefined;
      return json({ id, kind, status, actor, createdAt, result, problem: problemOfJob(job) });
    },
  }),
  route({
    method: "get",
    path: "/v1/jobs/{id}/result",
    operationId: "getJobResult",
    summary: "Get a job's result",
    description: "A job that failed answers with the problem that it met.",
    params,
    responses: {
      200: { description: "The result.", schema: anyObjectSchema },
      202: jobStarted,
      303: fileElsewhere,
    },
    async handle({ params, caller }) {
      const job = await ownJob(runtime, params.id, caller);
      const problem = problemOfJob(job);
      if (problem) return problemReply(problem);
      const { outcome } = job;
      if (!outcome) return accepted(job);
      if ("file" in outcome) {
        const head = await runtime.log.open(String(job.input.sessionId), caller);
        if (isCurrentAt(head, outcome)) return redirectToFile(runtime, outcome.file);
        const message = `Events of session ${head.sessionId} were erased after this file was made. Ask for it again.`;
        throw new TrajectoryError("gone", "file_withdrawn", message);
      }
      if ("result" in outcome) return json(outcome.result);
      return json(await describeSession(runtime, await runtime.log.open(outcome.sessionId, caller)));
    },
  }),
];
