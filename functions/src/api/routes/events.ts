import { limits, secondMs } from "@trajectory/core";
import { writingRoles } from "@trajectory/core/auth";
import {
  actorSchema,
  eventIdSchema,
  expectedSeqSchema,
  markedJson,
  nameSchema,
  newEventSchema,
  parseBatch,
} from "@trajectory/core/events";
import type { Page } from "@trajectory/core/log";
import { headOf, markerFor } from "@trajectory/core/log";
import type { Runtime } from "@trajectory/core/runtime";
import * as z from "zod";
import { readText } from "../body.ts";
import { encodeCursor, json, respond } from "../respond.ts";
import { type Route, route } from "../route.ts";
import {
  cursor,
  pageLimit,
  readableParams,
  searchText,
  sessionParams,
  typeList,
  wholeNumber,
} from "../schemas/requests.ts";
import { appendResultSchema, eventSchema, headSchema, listOf } from "../schemas/responses.ts";

const batchSchema = z.array(newEventSchema).min(1).max(limits.requestEventsMax);
const jsonType = { "content-type": "application/json" };

const append = ({ log }: Runtime): Route =>
  route({
    method: "post",
    path: "/v1/sessions/{id}/events",
    operationId: "appendEvents",
    summary: "Append events",
    description:
      "The batch is stored whole or not at all. An id sent again with the same type and data is a duplicate. The body may be gzip. " +
      "Key order, escapes and the spelling of numbers do not matter to a duplicate, which answers with its first seq. " +
      "The first append creates the session, with a session.created unless the batch starts with one. " +
      "An error about one event has its index, from 0.",
    roles: writingRoles,
    params: sessionParams,
    query: z.object({
      project: nameSchema.optional().describe("For a session that this append creates."),
      owner: actorSchema.optional().describe("For a session that this append creates. Admins only."),
      seenSeq: wholeNumber(0)
        .optional()
        .catch(undefined)
        .describe(
          "head.seq in the last answer about this session. A hint that saves a write: a wrong one does no harm.",
        ),
    }),
    rawBody: {
      "application/json": z.union([
        z.strictObject({ events: batchSchema, expectedSeq: expectedSeqSchema }),
        newEventSchema,
        batchSchema,
      ]),
      "application/x-ndjson": newEventSchema,
    },
    responses: { 200: { description: "The events are stored.", schema: appendResultSchema } },
    async handle({ params, query, caller, request }) {
      const sessionId = params.id;
      const { events, expectedSeq } = parseBatch(await readText(request), sessionId);
      const { project, owner, seenSeq } = query;
      return json(await log.append({ sessionId, caller, events, expectedSeq, project, owner, seenSeq }));
    },
  });

const pageQuery = z.object({
  after: wholeNumber(0).optional().describe("Only events with a greater seq."),
  before: wholeNumber(0).optional().describe("Only events with a smaller seq."),
  order: z.enum(["asc", "desc"]).default("asc"),
  limit: pageLimit(limits.pageEventsDefault, limits.pageEventsMax),
  type: typeList.optional().describe("A comma-separated list of types."),
  q: searchText.describe("Text in the event's id or data, in any case."),
  view: z.enum(["all", "active"]).default("all").describe("active leaves out restored-away events."),
  wait: z.coerce
    .number()
    .min(0)
    .max(limits.waitSecondsMax)
    .default(0)
    .describe("Seconds to wait when there is nothing to return."),
  cursor: cursor(/^\d{1,15}$/),
});

const comma = Buffer.from(",");

/** The records go out as they are stored, never parsed and written again. */
function pageBody({ events, stoppedAt, head }: Page): Buffer[] {
  const end = `],"nextCursor":${JSON.stringify(encodeCursor(stoppedAt))},"head":${JSON.stringify(headOf(head))}}`;
  const parts: Buffer[] = [Buffer.from('{"events":[')];
  for (const event of events) parts.push(event, comma);
  if (events.length > 0) parts.pop();
  parts.push(Buffer.from(end));
  return parts;
}

const read = ({ pager, accessLog }: Runtime): Route =>
  route({
    method: "get",
    path: "/v1/sessions/{id}/events",
    operationId: "readEvents",
    summary: "Read events",
    description:
      "A filtered page may be short, or empty, and still have a cursor. When it has none, everything up to head was looked at. " +
      "On AWS, a request that waits is billed for the whole wait.",
    params: readableParams,
    query: pageQuery,
    responses: {
      200: {
        description: "A page of events.",
        schema: listOf("events", eventSchema).extend({ head: headSchema }),
      },
    },
    async handle({ params, query, caller, reauthenticate }) {
      const { after, before, limit, type: types, q: search } = query;
      const descending = query.order === "desc";
      const resumed =
        query.cursor === undefined ? {} : { [descending ? "before" : "after"]: Number(query.cursor) };
      const filter = {
        after,
        before,
        ...resumed,
        descending,
        limit,
        types,
        search,
        activeOnly: query.view === "active",
      };
      const page = await pager.read(params.id, caller, filter, query.wait * secondMs);
      // This comes after the read, so that a revoked key gets nothing that was appended after its revocation.
      if (page.waited) await reauthenticate();
      if (search) await accessLog.searched(caller.actor, { in: "session", sessionId: params.id });
      return respond(pageBody(page), 200, jsonType);
    },
  });

const readOne = ({ log }: Runtime): Route =>
  route({
    method: "get",
    path: "/v1/sessions/{id}/events/{eventId}",
    operationId: "getEvent",
    summary: "Get one event",
    params: readableParams.extend({ eventId: eventIdSchema }),
    responses: { 200: { description: "The event.", schema: eventSchema } },
    async handle({ params, caller }) {
      const head = await log.open(params.id, caller);
      const record = await log.indexes.require(head, params.eventId);
      return respond(markedJson(markerFor(head, await log.indexes.line(head))(record)), 200, jsonType);
    },
  });

export const eventRoutes = (runtime: Runtime): Route[] => [append(runtime), read(runtime), readOne(runtime)];
