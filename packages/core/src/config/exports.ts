import * as z from "zod";

export const exportsSchema = z.strictObject({
  /** How long files made for download are kept. */
  keep_days: z.int().min(1).default(7),
  scheduled: z
    .strictObject({
      enabled: z.boolean().default(true),
      interval_hours: z.int().min(1).default(24),
    })
    .prefault({}),
  athena: z
    .strictObject({
      enabled: z.boolean().default(false),
      scan_cap_gb: z.number().min(0.01).default(10),
    })
    .prefault({}),
});
