import { limits } from "@trajectory/core";
import { createWaitingCache, listApprovals, type WaitingCache } from "@trajectory/core/derived";
import { eventIdSchema } from "@trajectory/core/events";
import { decideApproval } from "@trajectory/core/log";
import type { Runtime } from "@trajectory/core/runtime";
import * as z from "zod";
import { json, list } from "../respond.ts";
import { type Route, route } from "../route.ts";
import { listQuery, sessionParams } from "../schemas/requests.ts";
import { appendResultSchema, listOf } from "../schemas/responses.ts";
import { pendingApprovalSchema } from "../schemas/sessions.ts";

const waitingSchema = pendingApprovalSchema.extend({
  sessionId: z.string(),
  project: z.string(),
  title: z.string().nullable(),
});

const routes = (runtime: Runtime, waiting: WaitingCache): Route[] => [
  route({
    method: "get",
    path: "/v1/approvals",
    operationId: "listApprovals",
    summary: "List pending approvals",
    description: "Those of one session stay on one page, so a page may hold more than the limit.",
    query: listQuery,
    responses: { 200: { description: "A page of requests.", schema: listOf("approvals", waitingSchema) } },
    handle: async ({ query, caller }) =>
      list("approvals", await listApprovals(runtime, caller, query.limit, query.cursor, waiting)),
  }),
  route({
    method: "post",
    path: "/v1/sessions/{id}/approvals/{eventId}",
    operationId: "decideApproval",
    summary: "Decide an approval",
    description:
      "For members and admins, but never the request's own actor. 409 if the active line already has a verified decision. " +
      "A request that was restored away is refused. A decision that a client posted never blocks this one.",
    params: sessionParams.extend({ eventId: eventIdSchema }),
    body: z.strictObject({
      decision: z.enum(["allowed", "denied"]),
      reason: z.string().max(limits.reasonCharsMax).nullish(),
    }),
    responses: {
      200: { description: "The decision is stored, with verified: true.", schema: appendResultSchema },
    },
    async handle({ params, body: { decision, reason }, caller }) {
      return json(
        await decideApproval(runtime.log, {
          sessionId: params.id,
          approvalId: params.eventId,
          caller,
          decision,
          reason: reason ?? undefined,
        }),
      );
    },
  }),
];

export const approvalRoutes = (runtime: Runtime): Route[] => routes(runtime, createWaitingCache());
