import { auditingRoles } from "@trajectory/core/auth";
import { anyObjectSchema, eventTypeSchema, parsePeriod } from "@trajectory/core/events";
import {
  auditFormats,
  currentExport,
  ExportRegistry,
  exportIdPattern,
  filesOf,
  listExports,
  scheduledFiles,
  viewOf,
} from "@trajectory/core/exports";
import { jobStatuses } from "@trajectory/core/jobs";
import type { Runtime } from "@trajectory/core/runtime";
import * as z from "zod";
import { encodeCursor, json, list } from "../respond.ts";
import { type Route, route } from "../route.ts";
import { cursor, listQuery, periodMembers, searchText, typeList } from "../schemas/requests.ts";
import { listOf } from "../schemas/responses.ts";

const name = z.string().min(1).max(512).optional();
const link = z.string().describe("Works for 5 minutes with no credential. It may be relative.");

const requestSchema = z.strictObject({
  format: z.enum(auditFormats),
  ...periodMembers(z.union([z.string().max(100), z.number()]).nullish()),
  by: z.enum(["event", "received"]).default("event"),
  project: name,
  actor: name,
  type: z
    .union([typeList, z.array(eventTypeSchema).min(1)])
    .transform((types) => [...new Set(types)])
    .optional(),
  q: searchText,
});

const exportSchema = z
  .object({
    id: z.string(),
    format: z.enum(auditFormats),
    filter: anyObjectSchema,
    actor: z.string(),
    status: z.enum(jobStatuses),
    createdAt: z.int(),
    expiresAt: z.int(),
    progress: z.object({ stage: z.string(), done: z.int(), total: z.int() }),
    counts: z.record(z.string(), z.int()).optional(),
    problem: z.object({ code: z.string(), detail: z.string() }).optional(),
  })
  .meta({ id: "Export" });

const fileSchema = z.object({ path: z.string(), bytes: z.int(), sha256: z.string(), url: link });
const scheduledSchema = z.object({
  path: z.string(),
  day: z.string(),
  start: z.int(),
  end: z.int(),
  events: z.int(),
  url: link,
});

export function exportRoutes(runtime: Runtime): Route[] {
  const { backends, accessLog } = runtime;
  const registry = new ExportRegistry(runtime);
  const shared = { roles: auditingRoles, method: "get" } as const;
  return [
    route({
      ...shared,
      method: "post",
      path: "/v1/exports",
      operationId: "startExport",
      summary: "Start a team export",
      body: requestSchema,
      responses: {
        202: {
          description: "GET the Location until its status is succeeded or failed.",
          schema: exportSchema,
        },
      },
      async handle({ body: { format, period, ...filter }, caller }) {
        const started = await registry.start(
          format,
          { ...filter, ...parsePeriod({ ...filter, period }, backends.clock.now()) },
          caller.actor,
        );
        return json(viewOf(started), 202, { location: `/v1/exports/${started.id}`, "retry-after": "1" });
      },
    }),
    route({
      ...shared,
      path: "/v1/exports",
      operationId: "listExports",
      summary: "List team exports",
      query: listQuery,
      responses: {
        200: { description: "A page of exports, the newest first.", schema: listOf("exports", exportSchema) },
      },
      handle: async ({ query }) =>
        list("exports", await listExports(backends, registry, query.limit, query.cursor)),
    }),
    route({
      ...shared,
      path: "/v1/exports/scheduled",
      operationId: "listScheduledExports",
      summary: "List the scheduled export's files",
      query: listQuery,
      responses: {
        200: { description: "A page of files, the oldest first.", schema: listOf("files", scheduledSchema) },
      },
      async handle({ query, caller }) {
        const page = await scheduledFiles(backends, query.limit, query.cursor);
        if (page.items.length > 0) await accessLog.downloaded(caller.actor, "scheduled");
        return list("files", page);
      },
    }),
    route({
      ...shared,
      path: "/v1/exports/{id}",
      operationId: "getExport",
      summary: "Get a team export",
      params: z.object({ id: z.string().regex(exportIdPattern, "must be an export's id") }),
      query: listQuery.extend({ cursor: cursor(/^\d{1,9}$/) }),
      responses: {
        200: {
          description: "Its status and, once it has succeeded, a page of its files.",
          schema: exportSchema.extend({
            ...listOf("files", fileSchema).shape,
            zip: fileSchema
              .optional()
              .describe("All the files of a bundle as one zip, if they take at most 1 GiB."),
          }),
        },
      },
      async handle({ params, query, caller }) {
        const found = await currentExport(backends, registry, params.id);
        const { items, zip, next } = await filesOf(backends, found, query.limit, Number(query.cursor ?? 0));
        if (items.length > 0 || zip) await accessLog.downloaded(caller.actor, params.id);
        return json({ ...viewOf(found), files: items, zip, nextCursor: encodeCursor(next) });
      },
    }),
  ];
}
