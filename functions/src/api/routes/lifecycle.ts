import { limits } from "@trajectory/core";
import { auditingRoles } from "@trajectory/core/auth";
import { sessionIdSchema } from "@trajectory/core/events";
import { type Hold, holdsOn, liftHold, placeHold, planClean, planCleanOf } from "@trajectory/core/lifecycle";
import type { Runtime } from "@trajectory/core/runtime";
import * as z from "zod";
import { accepted, json, list } from "../respond.ts";
import { type Route, route } from "../route.ts";
import { jobStarted } from "../schemas/outcomes.ts";
import { listQuery, pageLimit, sessionParams } from "../schemas/requests.ts";
import { listOf } from "../schemas/responses.ts";
import { sessionSchema } from "../schemas/sessions.ts";

const holdSchema = z
  .object({
    sessionId: z.string(),
    hold: z.boolean(),
    holds: z
      .array(
        z.object({ id: z.string(), placedBy: z.string(), placedAt: z.int(), reason: z.string().nullable() }),
      )
      .describe("All of the session's holds, oldest first."),
    holdId: z
      .string()
      .optional()
      .describe("This and the members after it describe the hold that was placed."),
    placedBy: z.string().optional(),
    placedAt: z.int().optional(),
    reason: z.string().nullish(),
  })
  .meta({ id: "Hold" });

const holdsOf = (sessionId: string, holds: Hold[]) => ({ sessionId, hold: holds.length > 0, holds });

const holdRoutes = (runtime: Runtime): Route[] => [
  route({
    method: "put",
    path: "/v1/sessions/{id}/hold",
    operationId: "placeHold",
    summary: "Place a legal hold",
    description:
      "A session is never purged until all of its holds are lifted. It can still be appended to and archived.",
    roles: auditingRoles,
    params: sessionParams,
    body: z.strictObject({
      reason: z.string().max(limits.reasonCharsMax).nullish().describe("Kept in the trail for good."),
    }),
    responses: {
      200: {
        description: "The hold. It is an earlier one if the same caller has placed one for the same reason.",
        schema: holdSchema,
      },
    },
    async handle({ params, body, caller }) {
      const { placed, holds } = await placeHold(runtime, params.id, caller.actor, body.reason ?? null);
      const { id: holdId, ...details } = placed;
      return json({ ...holdsOf(params.id, holds), holdId, ...details });
    },
  }),
  route({
    method: "get",
    path: "/v1/sessions/{id}/hold",
    operationId: "listHolds",
    summary: "List a session's legal holds",
    roles: auditingRoles,
    params: sessionParams,
    responses: { 200: { description: "Its holds, with who placed each and why.", schema: holdSchema } },
    async handle({ params, caller }) {
      await runtime.log.open(params.id, caller);
      return json(holdsOf(params.id, await holdsOn(runtime, params.id)));
    },
  }),
  route({
    method: "delete",
    path: "/v1/sessions/{id}/hold",
    operationId: "liftHold",
    summary: "Lift a legal hold",
    description:
      "Without holdId it lifts the session's only hold or, if it has had several, the caller's own. 409 if that is not exactly one.",
    roles: auditingRoles,
    params: sessionParams,
    query: z.object({ holdId: z.string().max(limits.nameCharsMax).optional().describe("The hold to lift.") }),
    responses: { 200: { description: "The holds that remain.", schema: holdSchema } },
    async handle({ params, query, caller }) {
      await runtime.log.open(params.id, caller);
      return json(holdsOf(params.id, await liftHold(runtime, params.id, caller.actor, query.holdId)));
    },
  }),
];

const candidateSchema = sessionSchema.extend({
  spared: z.enum(["hold", "retention"]).nullable(),
  forks: z.array(z.string()).describe("The forks, at any depth, that hold copies of its records."),
});

const storageRoutes = (runtime: Runtime): Route[] => [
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

export const lifecycleRoutes = (runtime: Runtime): Route[] => [
  ...holdRoutes(runtime),
  ...storageRoutes(runtime),
];
