import { limits } from "@trajectory/core";
import { keyIdPattern } from "@trajectory/core/access";
import { roles } from "@trajectory/core/auth";
import { nameSchema } from "@trajectory/core/events";
import type { Runtime } from "@trajectory/core/runtime";
import * as z from "zod";
import { json, list } from "../respond.ts";
import { type Route, route } from "../route.ts";
import { keySchema } from "../schemas/keys.ts";
import { listQuery } from "../schemas/requests.ts";
import { listOf } from "../schemas/responses.ts";
import { timestampSchema } from "../schemas/timestamp.ts";

const newKeySchema = z.strictObject({
  name: nameSchema.describe("Keys of one name are one actor, key:NAME."),
  role: z.enum(roles),
  projects: z.array(nameSchema).max(limits.keyProjectsMax).optional(),
  expiresAt: timestampSchema.nullish().describe("Unix milliseconds, or ISO 8601 with a zone."),
});

export const keyRoutes = ({ keys }: Runtime): Route[] => [
  route({
    method: "get",
    path: "/v1/me",
    operationId: "getCaller",
    summary: "Get the caller",
    responses: {
      200: {
        description: "Who the credential is.",
        schema: z.object({ actor: z.string(), role: z.enum(roles), projects: z.array(z.string()) }),
      },
    },
    handle: async ({ caller }) => json(caller),
  }),
  route({
    method: "post",
    path: "/v1/keys",
    operationId: "createKey",
    summary: "Create a key",
    roles: ["admin"],
    body: newKeySchema,
    responses: {
      201: {
        description: "The key, which is never shown again.",
        schema: keySchema.extend({ key: z.string() }),
      },
    },
    handle: async ({ body, caller }) => json(await keys.create(body, caller.actor), 201),
  }),
  route({
    method: "get",
    path: "/v1/keys",
    operationId: "listKeys",
    summary: "List keys",
    roles: ["admin"],
    query: listQuery,
    responses: {
      200: { description: "A page of keys, revoked ones included.", schema: listOf("keys", keySchema) },
    },
    handle: async ({ query }) => list("keys", await keys.list(query.limit, query.cursor)),
  }),
  route({
    method: "delete",
    path: "/v1/keys/{id}",
    operationId: "revokeKey",
    summary: "Revoke a key",
    description: `Every function refuses it within ${limits.keyCacheMs / 1000} seconds.`,
    roles: ["admin"],
    params: z.object({
      id: z.string().regex(keyIdPattern, "must be a key's id, as the list of keys shows it"),
    }),
    responses: { 200: { description: "The revoked key.", schema: keySchema } },
    handle: async ({ params, caller }) => json(await keys.revoke(params.id, caller.actor)),
  }),
];
