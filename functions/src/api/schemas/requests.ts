import { limits } from "@trajectory/core";
import { eventTypeSchema, sessionIdSchema, type TypedPeriod, trailId } from "@trajectory/core/events";
import * as z from "zod";

/** For routes that change a session. */
export const sessionParams = z.object({ id: sessionIdSchema });

/** For routes that only read one, and so may be given the service's own trail. */
export const readableParams = z.object({
  id: z
    .string()
    .refine((id) => id === trailId || sessionIdSchema.safeParse(id).success, "is not a valid session id")
    .describe(`A session's id, or ${trailId} for the service's own trail.`),
});

/** A whole number in a query or path. */
export function wholeNumber(min: number, max = Number.MAX_SAFE_INTEGER): z.ZodType<number> {
  const rule =
    max === Number.MAX_SAFE_INTEGER
      ? `must be a whole number from ${min}`
      : `must be a whole number from ${min} to ${max}`;
  return z.coerce.number(rule).int(rule).min(min, rule).max(max, rule);
}

/** A limit above `max` means "as many as allowed": the cursor leads to the rest. */
export function pageLimit(usual: number, max: number): z.ZodType<number> {
  return wholeNumber(1)
    .default(usual)
    .transform((limit) => Math.min(limit, max))
    .describe(`At most ${max} are returned.`);
}

export const flag = z.stringbool("must be true or false").default(false);

export const typeList = z
  .string()
  .transform((types) => types.split(",").map((type) => type.trim()))
  .pipe(z.array(eventTypeSchema));

export const searchText = z.string().max(limits.queryCharsMax).optional();

/** Decodes a `nextCursor`, which must match `shape`. */
export function cursor(shape = /^[\x21-\x7e]{1,300}$/): z.ZodType<string | undefined> {
  return z
    .string()
    .transform((text) => Buffer.from(text, "base64url").toString())
    .refine((place) => shape.test(place), "must be a nextCursor that this route returned")
    .optional()
    .describe("The nextCursor of the page before.");
}

export const listQuery = z.object({
  limit: pageLimit(limits.listItemsDefault, limits.listItemsMax),
  cursor: cursor(),
});

/** The members that `parsePeriod` reads, each of the type `date`. */
export function periodMembers<Typed extends z.ZodType>(date: Typed): Record<keyof TypedPeriod, Typed> {
  return {
    from: date.describe(
      "A date as people write them, in UTC unless it has a zone; an age such as 90d; or Unix milliseconds.",
    ),
    to: date.describe("As from. Not included."),
    period: date.describe(
      "In place of from and to: the whole of 2026-11, 2026-Q4, yesterday or the last 90d.",
    ),
  };
}

export const periodQuery = periodMembers(z.string().max(100).optional());
