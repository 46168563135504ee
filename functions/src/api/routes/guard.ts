import { type Json, limits } from "@trajectory/core";
import { writingRoles } from "@trajectory/core/auth";
import { nameSchema, ruleActions } from "@trajectory/core/events";
import { proposeCall } from "@trajectory/core/log";
import type { Runtime } from "@trajectory/core/runtime";
import * as z from "zod";
import { json } from "../respond.ts";
import { type Route, route } from "../route.ts";
import { sessionParams } from "../schemas/requests.ts";
import { timestampSchema } from "../schemas/timestamp.ts";

const text = z.string().min(1).max(limits.queryCharsMax);

const proposalSchema = z.strictObject({
  callId: text.describe("The agent's own id for the call, or the event id of its tool.call."),
  tool: text,
  params: z.unknown().optional(),
  cwd: z
    .string()
    .max(limits.pathCharsMax)
    .nullish()
    .describe("The agent's working folder, as an absolute path."),
  agent: nameSchema.nullish().describe("Which agent asks, such as codex."),
  waitSeconds: z.number().min(0).nullish().describe("Brings the deadline of an ask forward."),
  outage: z
    .strictObject({ at: timestampSchema, reason: z.string().max(limits.reasonCharsMax).optional() })
    .nullish()
    .describe(
      "Reports a call that the client let run while it could not reach the service. Nobody is asked.",
    ),
});

const answerSchema = z
  .object({
    callId: z.string(),
    verdict: z
      .enum(["allow", "deny", "pending"])
      .describe("While it is pending, send the same request again."),
    action: z.enum(ruleActions).describe("The rule's, or allow if none matched."),
    rule: z.string().nullable(),
    reason: z.string().nullable().describe("That of the decision, or else the rule's."),
    rulesDigest: z.string(),
    eventId: z.string().describe("The record of the proposal."),
    approvalId: z.string().nullable(),
    decidedBy: z.string().nullable().describe("Who answered an ask: an actor, or rule:NAME at the deadline."),
    timedOut: z.boolean(),
    expiresAt: z.int().nullable().describe("The deadline of an ask, in Unix milliseconds."),
    remainingMs: z.int().nullable().describe("Until that deadline, while the verdict is pending."),
  })
  .meta({ id: "GuardAnswer" });

export const guardRoutes = (runtime: Runtime): Route[] => [
  route({
    method: "post",
    path: "/v1/sessions/{id}/guard",
    operationId: "guardCall",
    summary: "Propose a call",
    description:
      "Records the call, holds it against the team's rules and answers with the verdict. The same callId, tool, params and cwd are recorded once. " +
      "The record is a verified custom event named guard, whose data.guard has the action, rule and rulesDigest. " +
      "A deny also stores a request and its denial, and an ask stores a live request. " +
      "Past expiresAt that request cannot be allowed, and its denial is stored by the next read or lifecycle run. " +
      "Another command under the same callId is judged afresh, as is a proposal that was restored away, or whose call has had a result since.",
    roles: writingRoles,
    params: sessionParams,
    query: z.object({ project: nameSchema.optional().describe("For a session that this request creates.") }),
    body: proposalSchema,
    responses: { 200: { description: "The proposal is stored.", schema: answerSchema } },
    async handle({ params, query, body, caller }) {
      return json(
        await proposeCall(runtime, {
          sessionId: params.id,
          caller,
          project: query.project,
          callId: body.callId,
          tool: body.tool,
          params: body.params as Json | undefined,
          cwd: body.cwd ?? undefined,
          agent: body.agent ?? undefined,
          waitSeconds: body.waitSeconds ?? undefined,
          outage: body.outage ?? undefined,
        }),
      );
    },
  }),
];
