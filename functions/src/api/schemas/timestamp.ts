import { parseTimestamp } from "@trajectory/core/events";
import * as z from "zod";

/** A time in a request's body, written as an event's timestamp may be. It parses to Unix milliseconds. */
export const timestampSchema = z.union([z.number(), z.string()]).transform((value, context) => {
  const time = parseTimestamp(value);
  if ("ms" in time) return time.ms;
  context.addIssue(time.problem);
  return z.NEVER;
});
