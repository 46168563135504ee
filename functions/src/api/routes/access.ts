import { reviewedSettings } from "@trajectory/core/access";
import { auditingRoles, type Role, roles } from "@trajectory/core/auth";
import { anyObjectSchema } from "@trajectory/core/events";
import type { Runtime } from "@trajectory/core/runtime";
import * as z from "zod";
import { encodeCursor, json } from "../respond.ts";
import { type Route, route } from "../route.ts";
import { keySchema } from "../schemas/keys.ts";
import { listQuery } from "../schemas/requests.ts";
import { listOf } from "../schemas/responses.ts";

const rights: Record<Role, string> = {
  agent: "Records and reads its own sessions.",
  member: "Also reads and forks its projects' sessions, and decides their approvals.",
  auditor: "Reads and exports everything, and places and lifts holds. Appends nothing.",
  admin: "Everything, including keys, erasure and purges.",
};

const reviewSchema = listOf("keys", keySchema).extend({
  reviewedAt: z.int(),
  roles: z.array(z.object({ role: z.enum(roles), may: z.string() })),
  signIn: z
    .array(anyObjectSchema)
    .describe("The config's auth.oidc: the issuers, and the rules that give roles."),
  rules: z.array(anyObjectSchema).describe("The guard's rules, in order."),
  retention: z.object({
    minimumDays: z.number(),
    exportDays: z.int(),
    checkpointLock: z.object({ mode: z.string(), days: z.int() }),
  }),
  trail: z.object({ reads: z.boolean() }),
});

export const accessRoutes = ({ backends, config, keys }: Runtime): Route[] => [
  route({
    method: "get",
    path: "/v1/access",
    operationId: "reviewAccess",
    summary: "Review access",
    description:
      "Who can get in, what agents may do, and how long evidence is kept. Only the keys come in pages.",
    roles: auditingRoles,
    query: listQuery,
    responses: { 200: { description: "The settings in force, and a page of keys.", schema: reviewSchema } },
    async handle({ query }) {
      const { items, next } = await keys.list(query.limit, query.cursor);
      return json({
        reviewedAt: backends.clock.now(),
        roles: roles.map((role) => ({ role, may: rights[role] })),
        ...reviewedSettings(config),
        keys: items,
        nextCursor: encodeCursor(next),
      });
    },
  }),
];
