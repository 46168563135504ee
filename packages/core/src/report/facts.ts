import { asString, type Json, type JsonObject } from "../base/json/value.ts";
import { preview } from "../base/text.ts";
import type { MarkedRecord } from "../events/record.ts";
import { contentText, valueText } from "../session/content.ts";
import { type Channel, channelOf } from "../session/tally.ts";
import type { Effect } from "./effects.ts";
import { reportLimits } from "./limits.ts";
import type { Place } from "./rows.ts";

/** The little that an audit keeps of each event. */
export interface Fact {
  place: Place;
  inherited: boolean;
  channel: Channel;
  /** How many restores came before it. Events of one epoch are on one line. */
  epoch: number;
}

export interface Intent extends Fact {
  tool: string;
  kind: Effect["kind"];
  paths: string[];
  summary: string;
}

export interface Call extends Intent {
  nested: boolean;
  /** The names by which other events find it. */
  names: string[];
  requests: Request[];
  /** The latest success, or failing that the latest result. */
  result?: Result;
  firstSuccess?: Result;
}

export interface Result extends Fact {
  toolCallId: string | null;
  status: "success" | "error" | "unknown";
  durationMs: number | null;
  message: string;
}

export interface Request extends Intent {
  riskLevel: string | null;
  live: boolean;
  settled: boolean;
  decisions: Decision[];
  call?: Call | undefined;
}

export interface Decision extends Fact {
  approvalId: string | null;
  outcome: string;
  verified: boolean;
  decidedBy: string | null;
  source: "person" | "rule";
  reason: string | null;
  call?: Call | undefined;
}

/** A slice of a string keeps the whole string in memory. Joining it to another copies it out. */
const detached = (text: string): string => ` ${text}`.slice(1);

export function excerpt(text: string): string {
  return detached(preview(text, reportLimits.summaryCharsMax));
}

export function optionalExcerpt(value: Json | undefined): string | null {
  return excerpt(valueText(value)) || null;
}

export function placeOf(sessionId: string, { record, restoredAway }: MarkedRecord): Place {
  const { seq, id, timestamp, actor } = record.outline;
  return { session_id: sessionId, seq, id: detached(id), timestamp, actor, restored_away: restoredAway };
}

export function factOf(sessionId: string, marked: MarkedRecord, epoch: number): Fact {
  const channel = channelOf(marked.record.outline.data);
  return { place: placeOf(sessionId, marked), inherited: marked.inherited, channel, epoch };
}

// The spreads here and in findings.ts never come first: V8 is ten times slower to add members after one that does.
export function intentOf(fact: Fact, tool: string, { kind, paths, subject }: Effect): Intent {
  return { tool: excerpt(tool), kind, paths: paths.map(detached), summary: excerpt(subject), ...fact };
}

export function resultOf(fact: Fact, data: JsonObject): Result {
  const { status, duration_ms: duration } = data;
  return {
    toolCallId: optionalExcerpt(data.toolCallId),
    status: status === "success" || status === "error" ? status : "unknown",
    durationMs: typeof duration === "number" && duration >= 0 ? duration : null,
    message: status === "error" ? excerpt(contentText(data.result ?? data.error ?? data.message)) : "",
    ...fact,
  };
}

export function decisionOf(fact: Fact, data: JsonObject, verified: boolean): Decision {
  return {
    ...fact,
    approvalId: optionalExcerpt(data.approvalId),
    outcome: excerpt(asString(data.decision) ?? "") || "unknown",
    verified,
    decidedBy: verified ? fact.place.actor : optionalExcerpt(data.decidedBy),
    source: !verified && data.source === "rule" ? "rule" : "person",
    reason: optionalExcerpt(data.reason),
  };
}

/** A call that a tool made, recorded with its own status in one `custom` event. */
export const isNestedCall = (type: string, data: JsonObject): boolean =>
  type === "custom" && data.name === "nested_call";
