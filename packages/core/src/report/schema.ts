import * as z from "zod";
import { approvalRowSchema, callRowSchema, errorRowSchema, failureRowSchema } from "./rows.ts";

const count = z.int().min(0);
// Sums of what clients report, which may pass the largest safe integer.
const tokens = { input_tokens: z.number(), cache_read_tokens: z.number(), output_tokens: z.number() };

const fileSchema = z.object({
  path: z.string(),
  modified: count.describe("Writing calls that succeeded."),
  failed: count,
  unknown: count,
  unapproved: count.describe("Of the calls that succeeded, those that no decision allowed."),
});

const toolSchema = z.object({
  tool: z.string(),
  calls: count,
  failures: count,
  timed: count.describe("Calls whose duration is known."),
  total_ms: z.number(),
  mean_ms: z.number().nullable(),
  max_ms: z.number().nullable(),
});

export const auditReportSchema = z
  .object({
    session_id: z.string(),
    duration: count.describe("Milliseconds from the earliest event to the latest."),
    user_messages: count,
    tool_calls: count,
    tool_results: count,
    tool_failures: count,
    approvals_requested: count,
    approvals_denied: count,
    files_modified: z.array(z.string()),
    errors: count,
    ...tokens,
    ran_despite_denial: z.array(z.string()).describe("Files that were modified after a denial."),
    decisions: z.object({ verified: count, claimed: count, by_rule: count, pending: count }),
    calls_despite_denial: count.describe("Calls of any kind that succeeded after a denial."),
    approvals: z.array(approvalRowSchema),
    files: z.array(fileSchema),
    effect_unknown: z.array(callRowSchema).describe("Shell commands, and writing calls of unknown outcome."),
    unapproved_calls: z
      .array(callRowSchema)
      .describe("Writing calls and commands that nothing allowed, and any call that ran after a denial."),
    failures: z.array(failureRowSchema),
    error_events: z.array(errorRowSchema),
    tools: z.array(toolSchema),
    models: z.array(z.object({ model: z.string().nullable(), ...tokens })),
    omitted: z
      .object({
        approvals: count,
        effect_unknown: count,
        unapproved_calls: count,
        failures: count,
        error_events: count,
      })
      .describe("Rows left out of each list because it was too long."),
  })
  .meta({ id: "Report" });

export type Report = z.output<typeof auditReportSchema>;
export type FileSummary = z.output<typeof fileSchema>;
export type ToolSummary = z.output<typeof toolSchema>;
