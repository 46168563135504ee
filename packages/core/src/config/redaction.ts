import * as z from "zod";
import { patternProblem } from "../redaction/pattern-cost.ts";
import { builtInKinds } from "../redaction/rules.ts";

const patternSchema = z.strictObject({
  /** The kind that its masks name. */
  name: z.string().regex(/^[\w-]{1,40}$/, "must be up to 40 ASCII letters, digits, dashes and underscores"),
  pattern: z
    .string()
    .max(1000)
    .superRefine((source, context) => {
      const message = patternProblem(source);
      if (message) context.addIssue({ code: "custom", message });
    }),
  ignore_case: z.boolean().default(false),
});

export const redactionSchema = z.strictObject({
  enabled: z.boolean().default(true),
  patterns: z.array(patternSchema).max(100).default([]),
  /** Built-in kinds to leave unmasked. */
  skip: z.array(z.enum([...builtInKinds])).default([]),
});
