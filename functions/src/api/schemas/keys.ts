import { type KeyInfo, roles } from "@trajectory/core/auth";
import * as z from "zod";

export const keySchema = z.object({
  id: z.string(),
  name: z.string(),
  role: z.enum(roles),
  projects: z.array(z.string()),
  createdAt: z.int(),
  createdBy: z.string(),
  expiresAt: z.int().nullable(),
  revokedAt: z.int().nullable(),
}) satisfies z.ZodType<KeyInfo>;
