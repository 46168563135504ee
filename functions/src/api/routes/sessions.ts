import { minify, newId, rawMembers } from "@trajectory/core";
import { accessForNew, mayRead, sessionIdTaken, writingRoles } from "@trajectory/core/auth";
import {
  costWithSubagents,
  describeSession,
  listSessions,
  sortOrders,
  statuses,
} from "@trajectory/core/derived";
import {
  actorSchema,
  anyObjectSchema,
  nameSchema,
  parseBatch,
  parsePeriod,
  sessionIdSchema,
} from "@trajectory/core/events";
import { sessionPurged } from "@trajectory/core/log";
import type { Commit } from "@trajectory/core/ports";
import type { Runtime } from "@trajectory/core/runtime";
import * as z from "zod";
import { json, list } from "../respond.ts";
import { type Route, route } from "../route.ts";
import { flag, listQuery, periodQuery, readableParams, searchText } from "../schemas/requests.ts";
import { listOf } from "../schemas/responses.ts";
import { sessionSchema } from "../schemas/sessions.ts";

const create = (runtime: Runtime): Route =>
  route({
    method: "post",
    path: "/v1/sessions",
    operationId: "createSession",
    summary: "Create a session",
    description:
      "Optional: the first append to an unknown id creates it too. Only an admin may name another owner.",
    roles: writingRoles,
    body: z.strictObject({
      id: sessionIdSchema.nullish(),
      title: z.string().nullish(),
      project: nameSchema.nullish(),
      owner: actorSchema.nullish(),
      config: anyObjectSchema.nullish(),
    }),
    responses: { 201: { description: "The new session.", schema: sessionSchema } },
    async handle({ body, bodyText, caller }) {
      const sessionId = body.id ?? newId("sess", runtime.backends.random);
      const { owner, project } = accessForNew(caller, {
        owner: body.owner ?? undefined,
        project: body.project ?? undefined,
      });
      const config = body.config ? `,"config":${new Map(rawMembers(minify(bodyText))).get("config")}` : "";
      const data = `${JSON.stringify({ title: body.title ?? undefined, project }).slice(0, -1)}${config}}`;
      const { events } = parseBatch(`{"type":"session.created","data":${data}}`, sessionId);
      const guard = (head: Commit | undefined): void => {
        if (!head) return;
        throw head.body.kind === "tombstone" && mayRead(caller, head)
          ? sessionPurged(sessionId)
          : sessionIdTaken(sessionId);
      };
      await runtime.log.append({ sessionId, caller, events, owner, guard });
      const session = await describeSession(runtime, await runtime.log.open(sessionId));
      return json(session, 201, { location: `/v1/sessions/${sessionId}` });
    },
  });

const listAll = (runtime: Runtime): Route =>
  route({
    method: "get",
    path: "/v1/sessions",
    operationId: "listSessions",
    summary: "List sessions",
    description:
      "Those that the caller may read, the newest or largest first. A period keeps those that were under way in it, by their events' own times. A new session is listed at once. On AWS its size, time and counters may be a few minutes behind the log.",
    query: listQuery.extend({
      sort: z.enum(sortOrders).default("updated"),
      status: z.enum(statuses).optional(),
      project: z.string().optional(),
      owner: z.string().optional(),
      parent: sessionIdSchema.optional(),
      hold: z.stringbool("must be true or false").optional(),
      q: searchText.describe("Text in the id, the title or the first user message."),
      ...periodQuery,
    }),
    responses: { 200: { description: "A page of sessions.", schema: listOf("sessions", sessionSchema) } },
    async handle({ query, caller }) {
      const period = parsePeriod(query, runtime.backends.clock.now());
      const page = await listSessions(runtime, caller, { ...query, period });
      // The project is any text that the caller sends, and the trail keeps it for good.
      const project = nameSchema.safeParse(query.project).data;
      if (query.q) await runtime.accessLog.searched(caller.actor, { in: "titles", project });
      return list("sessions", page);
    },
  });

const getOne = (runtime: Runtime): Route =>
  route({
    method: "get",
    path: "/v1/sessions/{id}",
    operationId: "getSession",
    summary: "Get a session",
    params: readableParams,
    query: z.object({
      subagents: flag.describe("Also give its cost with that of the subagents that the caller may read."),
    }),
    responses: { 200: { description: "The session, with its current head.", schema: sessionSchema } },
    async handle({ params, query, caller }) {
      const session = await describeSession(runtime, await runtime.log.open(params.id, caller));
      if (!query.subagents) return json(session);
      return json({ ...session, costWithSubagents: await costWithSubagents(runtime, caller, params.id) });
    },
  });

export const sessionRoutes = (runtime: Runtime): Route[] => [
  create(runtime),
  listAll(runtime),
  getOne(runtime),
];
