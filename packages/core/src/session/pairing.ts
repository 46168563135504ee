import type { RecordedEvent } from "../events/event.ts";
import { optionalExcerpt } from "./content.ts";
import { customKindOf } from "./vocabulary/words.ts";

/** An event's part in a pair, and the event id of the pair's call or request. */
export interface Link {
  role: "call" | "result" | "request" | "decision";
  id: string;
}

export function linkOf(event: Pick<RecordedEvent, "id" | "type" | "data">): Link | undefined {
  const { id, type, data } = event;
  if (type === "tool.call") return { role: "call", id };
  if (type === "tool.approval.requested") return { role: "request", id };
  if (type === "tool.approval.resolved")
    return { role: "decision", id: optionalExcerpt(data.approvalId) ?? "" };
  const answers = type === "tool.result" || (customKindOf(event) === "outcome" && data.status !== undefined);
  return answers ? { role: "result", id: optionalExcerpt(data.toolCallId) ?? "" } : undefined;
}

/** Whether a decision ends a request's wait. An agent that is waiting live accepts only a verified one. */
export function settles(request: { live: boolean }, decision: { verified?: boolean | undefined }): boolean {
  return decision.verified === true || !request.live;
}
