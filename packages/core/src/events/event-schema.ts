import * as z from "zod";
import { limits } from "../base/limits.ts";
import { eventIdPattern, eventTypes, sessionIdPattern } from "./event.ts";

const idRule = "must start with a letter or digit and hold at most 128 letters, digits, dots, dashes";

export const sessionIdSchema = z.string().regex(sessionIdPattern, `${idRule} and underscores`);
export const eventIdSchema = z.string().regex(eventIdPattern, `${idRule}, underscores and colons`);
export const eventTypeSchema = z.enum(eventTypes, `must be one of ${eventTypes.join(", ")}`);

/** A project's or a key's name. */
export const nameSchema = z
  .string()
  .min(1)
  .max(limits.nameCharsMax)
  .refine((name) => name === name.trim() && !/[\p{Cc}\p{Cs}]/u.test(name), {
    error: "must hold no control characters, and no space at either end",
  });

export const actorSchema = z
  .string()
  .max(512)
  .refine((actor) => /^(local|(key|oidc):[^\p{Cc}\p{Cs}]+)$/u.test(actor), {
    error: "must be an actor: key:NAME, oidc:ISSUER:SUBJECT or local",
  });

export const anyObjectSchema = z.record(z.string(), z.unknown(), "must be a JSON object");

/** An event as a client sends it, once the server's own fields are dropped. Null means left out. */
export const newEventSchema = z
  .strictObject({
    id: eventIdSchema.nullish().describe("Makes a retry safe. The server makes one if it is left out."),
    type: eventTypeSchema,
    timestamp: z
      .union([z.number(), z.string()], "must be Unix milliseconds, or ISO 8601 with a zone")
      .nullish()
      .describe("Unix milliseconds, or ISO 8601 with a zone. Defaults to now."),
    sessionId: sessionIdSchema.nullish(),
    parentId: eventIdSchema.nullish(),
    origin: anyObjectSchema.nullish().describe("Where an imported event was first recorded. A claim."),
    data: anyObjectSchema.nullish(),
  })
  .meta({ id: "NewEvent" });

export const expectedSeqSchema = z.int().min(0).nullish().describe("Append only if this is the head's seq.");

/** One sentence about the first thing wrong with a value. */
export function explainIssues(error: z.ZodError): string {
  const [issue] = error.issues;
  if (issue?.code === "unrecognized_keys") {
    return `unknown field ${JSON.stringify([...issue.path, issue.keys[0]].join(".").slice(0, 100))}`;
  }
  return `${issue?.path.length ? `${issue.path.join(".")}: ` : ""}${issue?.message}`;
}
