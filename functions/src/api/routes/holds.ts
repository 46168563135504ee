import { limits } from "@trajectory/core";
import { auditingRoles } from "@trajectory/core/auth";
import { type Hold, holdsOn, liftHold, placeHold } from "@trajectory/core/lifecycle";
import type { Runtime } from "@trajectory/core/runtime";
import * as z from "zod";
import { json } from "../respond.ts";
import { type Route, route } from "../route.ts";
import { sessionParams } from "../schemas/requests.ts";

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

export const holdRoutes = (runtime: Runtime): Route[] => [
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
