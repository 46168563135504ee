import { asString } from "@trajectory/core";
import type { ReadEvent } from "../api/shapes.ts";
import { intentOf } from "./call.ts";

/** One row: an event, or a call with its approval and its result. */
export interface Step {
  /** The event at whose place it stands: its first that the list holds. */
  lead: ReadEvent;
  /** In order. */
  events: ReadEvent[];
  call?: ReadEvent;
  request?: ReadEvent;
  decisions: ReadEvent[];
  result?: ReadEvent;
}

/** A request that names no call belongs to the next call of the same tool and path. */
function purposeOf(event: ReadEvent): string {
  const { tool, paths } = intentOf(event);
  return JSON.stringify([tool, paths]);
}

/** A row is marked as a whole, so events are joined only when they have the same marks. */
function nameOf({ inherited, restoredAway }: ReadEvent, kind: string, name: unknown): string {
  return `${inherited} ${restoredAway} ${kind} ${asString(name) ?? ""}`;
}

/** The names under which an event looks for the step that it belongs to. */
function sought(event: ReadEvent): string[] {
  const { type, id, data } = event;
  const byAgentId = data.callId ? [nameOf(event, "agent", data.callId)] : [];
  if (type === "tool.result") return [nameOf(event, "call", data.toolCallId)];
  if (type === "tool.approval.resolved") return [nameOf(event, "request", data.approvalId)];
  if (type === "tool.approval.requested")
    return [nameOf(event, "call", data.toolCallId ?? " "), ...byAgentId];
  if (type !== "tool.call") return [];
  return [nameOf(event, "call", id), ...byAgentId, nameOf(event, "purpose", purposeOf(event))];
}

/** The names under which later events find an event's step. */
function offered(event: ReadEvent): string[] {
  const { type, id, data } = event;
  if (type !== "tool.call" && type !== "tool.approval.requested") return [];
  const names = data.callId ? [nameOf(event, "agent", data.callId)] : [];
  if (type === "tool.call") return [nameOf(event, "call", id), ...names];
  if (data.toolCallId) names.push(nameOf(event, "call", data.toolCallId));
  if (names.length === 0) names.push(nameOf(event, "purpose", purposeOf(event)));
  return [nameOf(event, "request", id), ...names];
}

const slots = { "tool.call": "call", "tool.approval.requested": "request", "tool.result": "result" } as const;

/**
 * Joins events into steps. `partners` are events from outside the list, which complete a step but make none.
 * An event that finds its place taken, such as a second result, gets a row of its own: nothing is hidden.
 */
export function stepsOf(listed: readonly ReadEvent[], partners: readonly ReadEvent[] = []): Step[] {
  const own = new Set(listed.map(({ seq }) => seq));
  const all = [...listed, ...partners.filter(({ seq }) => !own.has(seq))].sort((a, b) => a.seq - b.seq);
  const named = new Map<string, Step[]>();
  const steps: Step[] = [];
  for (const event of all) {
    const slot = slots[event.type as keyof typeof slots] as (typeof slots)[keyof typeof slots] | undefined;
    const step = sought(event)
      .flatMap((name) => named.get(name) ?? [])
      .find((found) => !slot || !found[slot]) ?? { lead: event, events: [], decisions: [] };
    if (own.has(event.seq) && !step.events.some(({ seq }) => own.has(seq))) {
      step.lead = event;
      steps.push(step);
    }
    step.events.push(event);
    if (slot) step[slot] = event;
    else if (event.type === "tool.approval.resolved") step.decisions.push(event);
    for (const name of offered(event)) named.set(name, [...(named.get(name) ?? []), step]);
  }
  return steps;
}

/** A verified decision outweighs any claim. */
export function decisionOf({ decisions }: Step): ReadEvent | undefined {
  return decisions.findLast(({ verified }) => verified) ?? decisions.at(-1);
}

export function durationOf({ call, result }: Step): number | undefined {
  const reported = result?.data.duration_ms;
  if (typeof reported === "number" && reported >= 0) return reported;
  return call && result && result.timestamp >= call.timestamp ? result.timestamp - call.timestamp : undefined;
}

export function lastOf({ events, lead }: Step): ReadEvent {
  return events.at(-1) ?? lead;
}
