import { costShape } from "@trajectory/core/cost";
import type { SessionInfo } from "@trajectory/core/derived";
import { statuses } from "@trajectory/core/derived";
import { anyObjectSchema, eventTypeSchema } from "@trajectory/core/events";
import type { AppendResult } from "@trajectory/core/log";
import type { State } from "@trajectory/core/session";
import { counterNames, relations } from "@trajectory/core/session";
import * as z from "zod";
import type { RouteResponse } from "../route.ts";

const count = z.int();
const time = z.int().describe("Unix milliseconds.");
const text = z.string();
const textOrNull = text.nullable();
const marked = z.literal(true).optional();

export const headSchema = z.object({ seq: count, hash: text }).meta({ id: "Head" });

const countersSchema = z.record(z.enum(counterNames), count).meta({ id: "Counters" });

export const sessionSchema = z
  .object({
    id: text,
    title: textOrNull,
    project: text,
    owner: text,
    status: z.enum(statuses),
    parentId: textOrNull,
    relation: z.enum(relations).nullable(),
    preview: textOrNull,
    eventCount: count,
    sizeBytes: count,
    createdAt: time,
    updatedAt: time,
    startedAt: time,
    head: headSchema,
    pendingApprovals: count,
    counters: countersSchema,
    erasedEvents: count
      .optional()
      .describe(
        "Present if any of its own events were. What they held is missing from `counters` and `cost`.",
      ),
    sealedSeq: count,
    hold: z.boolean(),
    cost: z.object(costShape).optional(),
    costWithSubagents: z
      .object({
        ...costShape,
        subagents: count.describe("How many subagents' sessions are added, at any depth."),
        complete: z.boolean().describe("False if there were too many to add them all."),
      })
      .optional(),
  })
  .meta({ id: "Session" }) satisfies z.ZodType<SessionInfo>;

export const eventSchema = z
  .object({
    seq: count,
    id: text,
    type: eventTypeSchema,
    timestamp: time,
    sessionId: text,
    receivedAt: time,
    erased: z
      .object({ sha256: text, bytes: count })
      .optional()
      .describe("The event's content was erased. These are the digest and the size of the original record."),
    actor: text,
    parentId: text.optional(),
    verified: marked,
    access: z.object({ owner: text, project: text, parentOwner: text.optional() }).optional(),
    toSeq: count.optional(),
    redacted: z.array(text).optional(),
    salt: text.optional(),
    origin: anyObjectSchema.optional(),
    data: anyObjectSchema,
    inherited: marked,
    restoredAway: marked,
  })
  .meta({ id: "Event" });

export const appendResultSchema = z
  .object({
    events: z.array(z.object({ id: text, seq: count, duplicate: z.boolean(), restoredAway: marked })),
    head: headSchema,
  })
  .meta({ id: "AppendResult" }) satisfies z.ZodType<AppendResult>;

const openCallSchema = z.object({ seq: count, id: text, tool: textOrNull, timestamp: time });

export const pendingApprovalSchema = openCallSchema.extend({
  riskLevel: textOrNull,
  toolCallId: textOrNull,
  summary: text,
  actor: text,
  live: z.boolean(),
  rule: text.optional().describe("The rule that asks."),
  expiresAt: count.optional().describe("When that rule denies the call, in Unix milliseconds."),
  inherited: z.literal(true).optional().describe("A fork copied it. Only the fork's state lists it."),
});

export const stateSchema = z
  .object({
    sessionId: text,
    seq: count,
    eventId: text,
    config: anyObjectSchema,
    pendingApprovals: z.array(pendingApprovalSchema),
    openCalls: z.array(openCallSchema),
    counters: countersSchema,
    omitted: z.object({ pendingApprovals: count, openCalls: count, configKeys: count }),
  })
  .meta({ id: "State" }) satisfies z.ZodType<Omit<State, "config">>;

export const problemSchema = z
  .looseObject({
    type: text,
    title: text,
    status: count,
    code: text.describe("Stable, for programs."),
    detail: text,
  })
  .meta({ id: "Problem" });

export function listOf(name: string, item: z.ZodType): z.ZodObject {
  return z.object({ [name]: z.array(item), nextCursor: textOrNull });
}

export const jobStarted: RouteResponse = {
  description: "A job is doing the work. GET the Location until it answers with something else.",
  schema: z.object({ id: text, kind: text, status: text }).meta({ id: "StartedJob" }),
};

export const fileElsewhere: RouteResponse = {
  description: "The answer is at Location, a short-lived link that needs no credential.",
};
