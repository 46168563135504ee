import { limits } from "@trajectory/core";
import { sessionIdSchema } from "@trajectory/core/events";
import { planClean, planCleanOf } from "@trajectory/core/lifecycle";
import type { Runtime } from "@trajectory/core/runtime";
import * as z from "zod";
import { accepted, json, list } from "../respond.ts";
import { type Route, route } from "../route.ts";
import { jobStarted } from "../schemas/outcomes.ts";
import { listQuery, pageLimit, sessionParams } from "../schemas/requests.ts";
import { listOf } from "../schemas/responses.ts";
import { sessionSchema } from "../schemas/sessions.ts";

const candidateSchema = sessionSchema.extend({
  spared: z.enum(["hold", "retention"]).nullable(),
  forks: z.array(z.string()).describe("The forks, at any depth, that hold copies of its records."),
});

export const lifecycleRoutes = (runtime: Runtime): Route[] => [
  route({
    method: "post",
    path: "/v1/archive",
    operationId: "archiveSessions",
    summary: "Archive idle sessions",
    roles: ["admin"],
    body: z.strictObject({
      olderThanMs: z.int().min(0).describe("How long ago the last append must have been."),
    }),
    responses: { 202: jobStarted },
    async handle({ body, caller }) {
      const cutoff = runtime.backends.clock.now() - body.olderThanMs;
      return accepted(await runtime.jobs.start("lifecycle.archive", { cutoff }, caller.actor));
    },
  }),
  route({
    method: "post",
    path: "/v1/sessions/{id}/archive",
    operationId: "archiveSession",
    summary: "Archive a session",
    roles: ["admin"],
    params: sessionParams,
    responses: { 202: jobStarted },
    async handle({ params: { id: sessionId }, caller }) {
      await runtime.log.open(sessionId, caller);
      return accepted(await runtime.jobs.start("lifecycle.archive-session", { sessionId }, caller.actor));
    },
  }),
  route({
    method: "get",
    path: "/v1/sessions/{id}/clean",
    operationId: "planCleanOfSession",
    summary: "See what a clean of one session would destroy",
    description: "409 if the session is not archived.",
    roles: ["admin"],
    params: sessionParams,
    responses: { 200: { description: "The session.", schema: candidateSchema } },
    handle: async ({ params }) => json(await planCleanOf(runtime, params.id)),
  }),
  route({
    method: "get",
    path: "/v1/clean",
    operationId: "planClean",
    summary: "See what a clean would destroy",
    roles: ["admin"],
    query: listQuery.extend({ limit: pageLimit(limits.listItemsDefault, limits.cleanSessionsMax) }),
    responses: {
      200: { description: "A page of the archived sessions.", schema: listOf("sessions", candidateSchema) },
    },
    handle: async ({ query }) => list("sessions", await planClean(runtime, query.limit, query.cursor)),
  }),
  route({
    method: "post",
    path: "/v1/clean",
    operationId: "cleanSessions",
    summary: "Purge archived sessions",
    description:
      "This cannot be undone. A session is spared if it is held, within the minimum retention, not archived, or no longer at the seq given.",
    roles: ["admin"],
    body: z.strictObject({
      sessions: z
        .array(z.strictObject({ id: sessionIdSchema, seq: z.int().min(1) }))
        .min(1)
        .max(limits.cleanSessionsMax),
      reason: z
        .string()
        .trim()
        .min(1)
        .max(limits.reasonCharsMax)
        .optional()
        .describe("Kept in the trail for good."),
    }),
    responses: { 202: jobStarted },
    async handle({ body: { sessions, reason }, caller: { actor } }) {
      if (reason)
        await runtime.trail.record({ actor, name: "purge.requested", details: { sessions, reason } });
      return accepted(await runtime.jobs.start("lifecycle.clean", { sessions }, actor));
    },
  }),
];
