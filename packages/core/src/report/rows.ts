import * as z from "zod";
import { ruleActions } from "../events/ruling.ts";

const place = {
  session_id: z.string(),
  seq: z.int(),
  id: z.string(),
  timestamp: z.int(),
  actor: z.string(),
  restored_away: z.boolean(),
};

const callStatus = z.enum(["success", "error", "unknown", "no_result"]);

const ruled = {
  rule: z
    .string()
    .nullable()
    .describe("The rule that decided or, if the call was not guarded, that matches it."),
  rules_digest: z.string().nullable().describe("Of the rules that it was held against."),
};

const coverage = {
  approval: z.enum(["allowed", "denied", "pending", "none"]).describe("The decision that stood when it ran."),
  approval_id: z.string().nullable(),
  approval_verified: z.boolean(),
  decided_by: z.string().nullable(),
  ran_despite_denial: z.boolean(),
  guarded: z.boolean().describe("The call was put to the rules first. If not, its rule was not enforced."),
  outage: z.boolean().describe("The client let it run unguarded, because it could not reach the service."),
  rule_action: z.enum(ruleActions).nullable(),
  ...ruled,
};

/** A call and what came of it. For a call that a fork inherited and answered, the place is the answer's. */
export const callRowSchema = z.object({
  ...place,
  tool: z.string(),
  kind: z.enum(["write", "shell", "other"]),
  summary: z.string(),
  requested: z
    .string()
    .nullable()
    .describe("What its request for approval named, if that is not what was called."),
  paths: z.array(z.string()).describe("The files that it writes."),
  counted: z
    .boolean()
    .describe("False for a call that is inherited, nested, or missing from the transcript."),
  status: callStatus.describe("`error` also for a call that was not run."),
  not_run: z.boolean().describe("The log says that it was blocked or rejected before it ran."),
  duration_ms: z.number().nullable(),
  ...coverage,
});

/** One file that one writing call names. */
export const fileRowSchema = z.object({
  ...place,
  path: z.string(),
  tool: z.string(),
  effect: z.enum(["modified", "failed", "unknown"]),
  ...coverage,
});

/** A decision with its request, or a request that has no decision. The place is that event's. */
export const approvalRowSchema = z.object({
  ...place,
  approval_id: z.string().nullable(),
  tool: z.string().nullable(),
  summary: z.string().nullable(),
  risk_level: z.string().nullable(),
  tool_call_id: z.string().nullable(),
  requested_by: z.string().nullable(),
  requested_at: z.int().nullable(),
  decision: z.string().describe("`allowed`, `denied`, `pending`, or what else the agent recorded."),
  verified: z.boolean().describe("Recorded by the server; otherwise it is a claim by `actor`."),
  decided_by: z.string().nullable().describe("The authenticated actor if verified; otherwise as claimed."),
  source: z.enum(["person", "rule"]).nullable(),
  reason: z.string().nullable(),
  ...ruled,
});

/** A result that is a failure. */
export const failureRowSchema = z.object({
  ...place,
  tool_call_id: z.string().nullable(),
  tool: z.string().nullable(),
  summary: z.string().nullable(),
  message: z.string(),
});

export const errorRowSchema = z.object({ ...place, code: z.string().nullable(), message: z.string() });

export type Place = z.output<z.ZodObject<typeof place>>;
export type Coverage = z.output<z.ZodObject<typeof coverage>>;
export type CallRow = z.output<typeof callRowSchema>;
export type FileRow = z.output<typeof fileRowSchema>;
export type ApprovalRow = z.output<typeof approvalRowSchema>;
export type FailureRow = z.output<typeof failureRowSchema>;
export type ErrorRow = z.output<typeof errorRowSchema>;
