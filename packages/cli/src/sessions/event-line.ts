import { type JsonObject, stringifyJson } from "@trajectory/core";
import { type EventType, isProposal, rulingOf } from "@trajectory/core/events";
import { contentText, resultValue } from "@trajectory/core/session";
import type { SessionEvent } from "@trajectory/sdk";
import { cellText } from "../terminal/table.ts";
import { formatTime } from "../terminal/time.ts";

const summaryCharsMax = 120;
const typeCells = "tool.approval.requested".length;

/** The members of `data` that say most about each type, in reading order. */
const summaryMembers: Partial<Record<EventType, string[]>> = {
  "session.created": ["title"],
  "session.config_changed": ["config"],
  "user.message": ["content"],
  "agent.message": ["content"],
  "agent.thinking": ["content"],
  "tool.call": ["tool", "params"],
  "tool.result": ["status", "result"],
  "tool.approval.requested": ["tool", "params"],
  "tool.approval.resolved": ["decision", "approvalId", "reason"],
  "session.forked": ["parentSessionId", "afterEvent"],
  "session.restored": ["toEvent"],
  "error.occurred": ["code", "message"],
};

function summary(event: SessionEvent): string {
  const { type, data } = event;
  const shown: JsonObject = type === "tool.result" ? { ...data, result: resultValue(data) } : data;
  const values = (summaryMembers[isProposal(event) ? "tool.call" : type] ?? [])
    .map((name) => shown[name])
    .filter((value) => value != null);
  if (values.length > 0) return values.map(contentText).join(" ");
  return Object.keys(data).length > 0 ? stringifyJson(data) : "";
}

function marks(event: SessionEvent): string[] {
  const ruling = rulingOf(event);
  const decider = ruling && event.data.source === "rule" ? "a rule" : cellText(event.actor);
  const trust = event.verified ? `verified: ${decider}` : "claimed";
  return [
    ruling &&
      `${ruling.outage ? "outage" : "guard"}: ${ruling.action}${ruling.rule ? ` by ${cellText(ruling.rule)}` : ""}`,
    event.type === "tool.approval.resolved" && trust,
    event.erased !== undefined && "erased",
    event.inherited && "inherited",
    event.restoredAway && "restored away",
  ].flatMap((mark) => (mark ? `[${mark}]` : []));
}

/** One event on one line. The marks stand before the event's own text, which could imitate them. */
export function eventLine(event: SessionEvent, { full = false } = {}): string {
  const { seq, timestamp, type, id, data } = event;
  const start = [String(seq).padStart(5), formatTime(timestamp), type.padEnd(typeCells), id, ...marks(event)];
  if (!full) return [...start, cellText(summary(event), summaryCharsMax)].join("  ");
  return `${start.join("  ")}\n${indent(stringifyJson(data, 2), 7)}`;
}

/** Indents every line, so that recorded text cannot pass for a line that the command itself prints. */
export function indent(text: string, cells: number): string {
  return text.replace(/^/gm, " ".repeat(cells));
}
