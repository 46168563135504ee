import { limits } from "@trajectory/core";
import { auditingRoles } from "@trajectory/core/auth";
import {
  type ErasurePreview,
  ErasureRegistry,
  type ErasureStatus,
  eraseEvents,
  erasureIdPattern,
  erasureStates,
  findText,
  previewErasure,
  statusOf,
  summaryOf,
  textCursorPattern,
} from "@trajectory/core/erasure";
import { eventIdSchema, eventTypeSchema, sessionIdSchema } from "@trajectory/core/events";
import type { Runtime } from "@trajectory/core/runtime";
import * as z from "zod";
import { encodeCursor, json, list } from "../respond.ts";
import { type Route, route } from "../route.ts";
import { cursor, listQuery, pageLimit } from "../schemas/requests.ts";
import { listOf } from "../schemas/responses.ts";

const name = z.string();
const count = z.int();
const time = z.int().nullable();
const text = z.string().min(1).max(limits.queryCharsMax).regex(/\S/, "must not be blank");
/** An erasure's row lists its records, so a page of them is kept short. */
const pageErasuresMax = 20;

const sessions = z
  .array(z.strictObject({ sessionId: sessionIdSchema, eventIds: z.array(eventIdSchema).min(1) }))
  .min(1)
  .max(limits.erasureSessionsMax)
  .refine((named) => named.flatMap(({ eventIds }) => eventIds).length <= limits.erasureEventsMax, {
    error: `must name at most ${limits.erasureEventsMax} events in all`,
  });

const previewSchema = z.object({
  events: z
    .array(
      z.object({
        sessionId: name,
        seq: count,
        id: name,
        type: eventTypeSchema,
        timestamp: count,
        excerpt: z.string().nullable().describe("Null if the event is already erased."),
      }),
    )
    .describe("Each event once, under the session where it happened, with its overflow events."),
  sameCall: z
    .array(z.object({ sessionId: name, seq: count, id: name, type: eventTypeSchema }))
    .describe("Nearby events that would stay, and that hold the params of a call that would go."),
  sessions: z
    .array(z.object({ id: name, events: count, held: z.boolean() }))
    .describe("Every session that holds some of their content, forks included."),
}) satisfies z.ZodType<ErasurePreview>;

const summarySchema = z.object({
  id: name,
  actor: name,
  reason: z.string(),
  createdAt: count,
  events: count,
  state: z.enum(erasureStates),
  hiddenAt: time.describe("Since when no answer holds the content."),
  removalDueAt: time.describe("When the lifecycle job should have removed the stored copies."),
  removedAt: time,
  backupsUntil: time.describe("Until when the tables' backups may hold the content."),
});

const statusSchema = summarySchema
  .extend({
    sessions: z.array(
      z.object({ id: name, events: count, hiddenAt: time, sealed: z.boolean(), removedAt: time }),
    ),
  })
  .meta({ id: "Erasure" }) satisfies z.ZodType<ErasureStatus>;

const hitsSchema = listOf(
  "events",
  z.object({
    sessionId: name,
    eventId: name,
    seq: count,
    erasable: z.boolean(),
    stays: z.boolean().describe("The text is in something that is never erased, such as the event's id."),
  }),
).extend({ unreadable: z.array(name).describe("Damaged sessions, which may hold the text.") });

export function erasureRoutes(runtime: Runtime): Route[] {
  const { backends } = runtime;
  const registry = new ErasureRegistry(backends);
  const changing = { method: "post", roles: ["admin"] } as const;
  const reading = { method: "get", roles: auditingRoles } as const;
  return [
    route({
      ...changing,
      path: "/v1/erasures/search",
      operationId: "findTextToErase",
      summary: "Find every event that holds a text",
      description:
        "It ignores case, and records the text nowhere. A page may be empty and still have a next one.",
      body: z.strictObject({ text, cursor: cursor(textCursorPattern) }),
      responses: {
        200: { description: "A page of the events, forks' copies included.", schema: hitsSchema },
      },
      async handle({ body }) {
        const { next, ...found } = await findText(runtime, body.text, body.cursor);
        return json({ ...found, nextCursor: encodeCursor(next) });
      },
    }),
    route({
      ...changing,
      path: "/v1/erasures/preview",
      operationId: "previewErasure",
      summary: "See what an erasure would remove",
      body: z.strictObject({ sessions }),
      responses: { 200: { description: "What would go. Nothing is changed.", schema: previewSchema } },
      handle: async ({ body }) => json(await previewErasure(runtime, body.sessions)),
    }),
    route({
      ...changing,
      path: "/v1/erasures",
      operationId: "eraseEvents",
      summary: "Erase events",
      description: "This cannot be undone. 409 if a session that holds one of them is under a legal hold.",
      body: z.strictObject({
        sessions,
        reason: z
          .string()
          .trim()
          .min(1)
          .max(limits.erasureReasonCharsMax)
          .describe("Kept in the ledger for good."),
        text: text.optional().describe("The text that was searched for. A reason that holds it is refused."),
      }),
      responses: { 201: { description: "No answer holds the content any more.", schema: statusSchema } },
      async handle({ body, caller }) {
        const erasure = await eraseEvents(runtime, { ...body, actor: caller.actor });
        return json(await statusOf(backends, erasure), 201, { location: `/v1/erasures/${erasure.id}` });
      },
    }),
    route({
      ...reading,
      path: "/v1/erasures",
      operationId: "listErasures",
      summary: "List erasures",
      query: listQuery.extend({ limit: pageLimit(pageErasuresMax, pageErasuresMax) }),
      responses: {
        200: { description: "A page of them, the newest first.", schema: listOf("erasures", summarySchema) },
      },
      async handle({ query }) {
        const { items, next } = await registry.list(query.limit, query.cursor);
        return list("erasures", {
          items: items.map((erasure) => summaryOf(erasure, backends.clock.now())),
          next,
        });
      },
    }),
    route({
      ...reading,
      path: "/v1/erasures/{id}",
      operationId: "getErasure",
      summary: "Get an erasure's status",
      params: z.object({ id: z.string().regex(erasureIdPattern, "must be an erasure's id") }),
      responses: { 200: { description: "What is done and what is left.", schema: statusSchema } },
      handle: async ({ params }) => json(await statusOf(backends, await registry.require(params.id))),
    }),
  ];
}
