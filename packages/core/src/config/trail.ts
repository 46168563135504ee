import * as z from "zod";

export const trailSchema = z.strictObject({
  /** Whether the trail records who read which session. Exports, pulls and searches are always recorded. */
  reads: z.boolean().default(false),
});
