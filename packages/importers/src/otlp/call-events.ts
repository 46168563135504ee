import type { JsonObject } from "@trajectory/core";
import type { EventType } from "@trajectory/core/events";
import type { ImportedEvent } from "../imported.ts";
import { type Mention, resultIdOf, type Verdict } from "./calls.ts";
import type { CallStep } from "./steps.ts";

/**
 * The events that a step is the first to bring for its call. A tool's span passes its own `fields`, which go on
 * the result, or on an outcome if the model's next input has brought the result already.
 */
export function callEvents(
  step: CallStep,
  mention: Mention,
  verdict: Verdict,
  fields?: JsonObject,
): ImportedEvent[] {
  const { tool, params, callId, result, status, reason } = step;
  const { callEventId: toolCallId, brings } = verdict;
  const [start, at] = [mention.start || undefined, mention.at || undefined];
  const events: ImportedEvent[] = [];
  const add = (id: string, type: EventType, timestamp: number | undefined, data: JsonObject): void => {
    events.push({ id, type, timestamp, data });
  };
  const before = step.kind === "ran" ? start : at;
  const approvalId = `${toolCallId}:request`;
  const resultId = resultIdOf(step.kind, mention.id, toolCallId);

  if (brings.call) add(toolCallId, "tool.call", before, { tool, params, callId });
  if (brings.request) {
    const data = { tool, params, toolCallId, callId, reason: step.kind === "held" ? reason : undefined };
    add(approvalId, "tool.approval.requested", before, data);
  }
  if (brings.decision)
    add(`${toolCallId}:decision`, "tool.approval.resolved", before, {
      approvalId,
      decision: step.decision ?? "denied",
      reason,
    });
  if (brings.params) {
    const ranAs = { tool, params, status: step.kind === "ran" ? status : verdict.status };
    add(`${toolCallId}:params`, "custom", at, { name: "nested_call", ...ranAs, parentCallId: callId });
  }
  if (brings.result)
    add(resultId, "tool.result", at, { toolCallId, status, result, duration_ms: null, ...fields });
  if (brings.outcome)
    add(resultId, "custom", at, {
      name: "outcome",
      toolCallId,
      status,
      was: verdict.status ?? "unknown",
      result,
      ...fields,
    });
  if (brings.seen) add(`${toolCallId}:seen`, "custom", at, { name: "outcome", toolCallId, seen: result });
  return events;
}
