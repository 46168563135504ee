// What the routes for events answer with. Every cold start builds these, so other routes' schemas have their own files.
import { anyObjectSchema, eventTypeSchema } from "@trajectory/core/events";
import type { AppendResult } from "@trajectory/core/log";
import * as z from "zod";

export const count = z.int();
export const time = z.int().describe("Unix milliseconds.");
export const text = z.string();
export const textOrNull = text.nullable();
export const marked = z.literal(true).optional();

export const headSchema = z.object({ seq: count, hash: text }).meta({ id: "Head" });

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

export function listOf(name: string, item: z.ZodType): z.ZodObject {
  return z.object({ [name]: z.array(item), nextCursor: textOrNull });
}
