import * as z from "zod";

export const ledgerSchema = z.strictObject({
  seal_interval_minutes: z.int().min(1).max(1440).default(5),
  lock: z
    .strictObject({
      mode: z.enum(["governance", "compliance"]).default("governance"),
      days: z.int().min(1).max(36_500).default(365),
    })
    .prefault({}),
});
