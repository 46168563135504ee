import { costShape } from "@trajectory/core/cost";
import { type SessionInfo, statuses } from "@trajectory/core/derived";
import { anyObjectSchema } from "@trajectory/core/events";
import { counterNames, relations, type State } from "@trajectory/core/session";
import * as z from "zod";
import { count, headSchema, marked, text, textOrNull, time } from "./responses.ts";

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

const openCallSchema = z.object({ seq: count, id: text, tool: textOrNull, timestamp: time });

export const pendingApprovalSchema = openCallSchema.extend({
  riskLevel: textOrNull,
  toolCallId: textOrNull,
  summary: text,
  actor: text,
  live: z.boolean(),
  rule: text.optional().describe("The rule that asks."),
  expiresAt: count.optional().describe("When that rule denies the call, in Unix milliseconds."),
  inherited: marked.describe("A fork copied it. Only the fork's state lists it."),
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
