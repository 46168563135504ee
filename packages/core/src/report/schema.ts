import * as z from "zod";
import { costShape, modelCostSchema } from "../cost/schema.ts";
import { approvalRowSchema, callRowSchema, errorRowSchema, failureRowSchema } from "./rows.ts";

const count = z.int().min(0);
// Sums of what clients report, which may pass the largest safe integer.
const tokens = {
  input_tokens: z.number(),
  cache_read_tokens: z.number(),
  cache_write_tokens: z.number(),
  output_tokens: z.number(),
};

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

const unjudgedSchema = z
  .object({
    unclassified_tools: z
      .array(z.string())
      .describe("Tools that are not known to read, write or run commands."),
    shell_commands: count.describe("Commands that may have changed any file."),
    missing_results: count.describe("Calls with no result, or with one of unknown outcome."),
    missing_calls: count.describe("Results whose call is not in the log."),
    missing_content: count.describe(
      "Writes with no path, commands with no text, and withheld or erased content.",
    ),
    erased_events: count.describe(
      "Events that were erased. They are counted, but what they said is unknown.",
    ),
    erased_types: z.array(z.string()).describe("The types of those events."),
    unknown_decisions: count.describe("Decisions in a word that is not known to allow or to deny."),
    missing_usage: z.boolean().describe("The agent acted and no usage was recorded, or some cannot be read."),
    subagent_calls: count.describe(
      "Calls that handed work to a subagent whose events are not in this session.",
    ),
    subagent_sessions: z.array(z.string()).describe("The sessions of subagents that its results name."),
    corrections: count.describe("Events and successes that a later event withdrew."),
  })
  .describe("What the log leaves open.");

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
    files_modified: z.array(z.string()).describe("Sorted, and as the agent wrote them."),
    errors: count,
    ...tokens,
    ...costShape,
    ran_despite_denial: z.array(z.string()).describe("Files that were modified after a denial."),
    decisions: z.object({ verified: count, claimed: count, by_rule: count, pending: count }),
    calls_despite_denial: count.describe("Calls of any kind that succeeded after a denial."),
    approvals: z.array(approvalRowSchema),
    files: z.array(fileSchema),
    effect_unknown: z.array(callRowSchema).describe("Shell commands, and writing calls of unknown outcome."),
    unapproved_calls: z
      .array(callRowSchema)
      .describe(
        "Writes and commands that nothing allowed, and any call that differs from its request or ran after a denial.",
      ),
    unclassified_calls: z.array(callRowSchema).describe("Calls of tools whose effect is not known."),
    guard: z.object({
      guarded: count.describe("Calls that were put to the rules first."),
      unguarded: count,
      outage: count.describe("Unguarded calls that a client let run while it could not reach the service."),
      not_enforced: count,
      unlogged: count.describe("Proposed calls that the agent's own log does not have."),
    }),
    rule_matches: z.array(callRowSchema).describe("Guarded calls that a rule decided."),
    not_enforced: z.array(callRowSchema).describe("Unguarded calls that match a deny, ask or notify rule."),
    unguarded_calls: z.array(callRowSchema),
    unjudged: unjudgedSchema,
    failures: z.array(failureRowSchema),
    error_events: z.array(errorRowSchema),
    tools: z.array(toolSchema),
    models: z.array(modelCostSchema),
    omitted: z
      .object({
        approvals: count,
        effect_unknown: count,
        unapproved_calls: count,
        unclassified_calls: count,
        rule_matches: count,
        not_enforced: count,
        unguarded_calls: count,
        failures: count,
        error_events: count,
      })
      .describe("Rows left out of each list because it was too long."),
  })
  .meta({ id: "Report" });

export type Report = z.output<typeof auditReportSchema>;
export type Unjudged = z.output<typeof unjudgedSchema>;
export type FileSummary = z.output<typeof fileSchema>;
export type ToolSummary = z.output<typeof toolSchema>;
