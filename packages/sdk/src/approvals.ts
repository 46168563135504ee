import { asString } from "@trajectory/core";
import type { EventInput, SessionEvent } from "./shapes.ts";
import type { Transport } from "./transport.ts";
import { type WaitOptions, waitForEvent } from "./waiting.ts";

export type Decision = "allowed" | "denied";

export interface ApprovalRequest {
  tool: string;
  params?: unknown;
  riskLevel?: string;
  /** The call that it is about. Without it, the request covers the next call of this tool with these params. */
  toolCallId?: string;
}

export interface Verdict {
  allowed: boolean;
  /** The actor that the server authenticated. */
  decidedBy: string;
  reason?: string;
  event: SessionEvent;
}

/** `live` keeps the request pending until a verified decision, whatever anyone claims meanwhile. */
export function approvalEvent(request: ApprovalRequest): EventInput {
  return { type: "tool.approval.requested", data: { ...request, live: true } };
}

export async function waitForVerdict(
  transport: Transport,
  sessionId: string,
  request: { id: string; seq: number },
  options: WaitOptions,
): Promise<Verdict> {
  const event = await waitForEvent(
    transport,
    sessionId,
    {
      description: `decision on ${request.id}`,
      eventType: "tool.approval.resolved",
      after: request.seq,
      // Anyone who may append can claim a decision, and a parent's decision covers no call of a fork.
      matches: ({ verified, inherited, data }) =>
        verified === true && !inherited && data.approvalId === request.id,
    },
    options,
  );
  const { actor, data } = event;
  return { allowed: data.decision === "allowed", decidedBy: actor, reason: asString(data.reason), event };
}
