import { asCount, asObject, type JsonObject } from "../base/json/value.ts";
import type { EventType, RecordedEvent } from "../events/event.ts";

/**
 * How an event reached us. An agent's telemetry (`logs`) retells what its transcript holds, in part and
 * under other ids, so the two are counted apart and only one account is reported.
 */
export type Channel = "main" | "logs";

export function channelOf(data: JsonObject): Channel {
  return data.channel === "logs" ? "logs" : "main";
}

const noTokens = { input_tokens: 0, cache_read_tokens: 0, output_tokens: 0 };
const noEvents = {
  user_messages: 0,
  tool_calls: 0,
  tool_results: 0,
  tool_failures: 0,
  approvals_requested: 0,
  approvals_denied: 0,
  errors: 0,
};

export type Tokens = typeof noTokens;
export type Counts = typeof noEvents & Tokens;

/** Running counts of a session's own events. It is plain JSON. */
export interface Tally extends Record<Channel, Counts> {
  earliest: number | null;
  latest: number | null;
}

export function emptyTokens(): Tokens {
  return { ...noTokens };
}

export function emptyTally(): Tally {
  const counts = { ...noEvents, ...noTokens };
  return { main: counts, logs: { ...counts }, earliest: null, latest: null };
}

const counted: Partial<Record<EventType, keyof Counts>> = {
  "user.message": "user_messages",
  "tool.call": "tool_calls",
  "tool.result": "tool_results",
  "tool.approval.requested": "approvals_requested",
  "error.occurred": "errors",
};

export function countEvent(tally: Tally, event: Pick<RecordedEvent, "type" | "timestamp" | "data">): void {
  const { type, timestamp, data } = event;
  const counts = tally[channelOf(data)];
  const name = counted[type];
  if (name) counts[name]++;
  if (type === "tool.result" && data.status === "error") counts.tool_failures++;
  if (type === "tool.approval.resolved" && data.decision === "denied") counts.approvals_denied++;
  if (data.usage !== undefined) addUsage(counts, asObject(data.usage));
  // A fork or a restore made weeks later is not time that the agent spent.
  if (type === "session.created" || !type.startsWith("session.")) {
    tally.earliest = Math.min(tally.earliest ?? timestamp, timestamp);
    tally.latest = Math.max(tally.latest ?? timestamp, timestamp);
  }
}

export function addUsage(tokens: Tokens, usage: JsonObject): void {
  for (const name of ["input_tokens", "cache_read_tokens", "output_tokens"] as const) {
    // Past this a sum would not survive being stored as JSON.
    tokens[name] = Math.min(tokens[name] + asCount(usage[name]), Number.MAX_SAFE_INTEGER);
  }
}

/**
 * The channel whose tokens are reported. A transcript wins even over a larger figure, because telemetry
 * books a subagent's work to its parent, and the subagent's transcript is a session of its own.
 */
export function tokenChannel({ main }: Tally): Channel {
  return main.input_tokens + main.output_tokens > 0 ? "main" : "logs";
}

/** The channel whose calls and results are reported. */
export function callChannel({ main, logs }: Tally): Channel {
  return main.tool_calls === 0 && logs.tool_calls + logs.tool_results > 0 ? "logs" : "main";
}

export function totalsOf(tally: Tally): { duration: number } & Counts {
  const { input_tokens, cache_read_tokens, output_tokens } = tally[tokenChannel(tally)];
  const { tool_calls, tool_results, tool_failures } = tally[callChannel(tally)];
  const larger = (name: keyof Counts): number => Math.max(tally.main[name], tally.logs[name]);
  return {
    duration: (tally.latest ?? 0) - (tally.earliest ?? 0),
    user_messages: larger("user_messages"),
    tool_calls,
    tool_results,
    tool_failures,
    approvals_requested: larger("approvals_requested"),
    approvals_denied: larger("approvals_denied"),
    errors: larger("errors"),
    input_tokens,
    cache_read_tokens,
    output_tokens,
  };
}
