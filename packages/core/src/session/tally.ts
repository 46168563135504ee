/** A session's counters. Each event counts by itself, so the counts of any stretches of a log add up. Echoes do not. */
import { asObject, asString, type JsonObject } from "../base/json/value.ts";
import type { EventType, RecordedEvent } from "../events/event.ts";
import { isProposal } from "../events/ruling.ts";
import { type Echoes, noEchoes, noteApproval } from "./echoes.ts";
import { addTokens, usagesIn } from "./vocabulary/usage.ts";
import { type Channel, channelOf, customKindOf, decisionOf, outcomeOf } from "./vocabulary/words.ts";

export { type Channel, channelOf };

const noCounts = {
  user_messages: 0,
  tool_calls: 0,
  tool_results: 0,
  tool_failures: 0,
  approvals_requested: 0,
  approvals_denied: 0,
  errors: 0,
  input_tokens: 0,
  cache_read_tokens: 0,
  output_tokens: 0,
};

export type Counts = typeof noCounts;

/** Running counts of a session's own events. It is plain JSON. */
export interface Tally extends Record<Channel, Counts> {
  /** Calls that were put to the guard, if any. */
  proposals?: number;
  echoes?: Echoes;
  earliest: number | null;
  latest: number | null;
}

export function emptyTally(): Tally {
  return { main: { ...noCounts }, logs: { ...noCounts }, earliest: null, latest: null };
}

const counterOfType = new Map<string, keyof Counts>([
  ["user.message", "user_messages"],
  ["tool.call", "tool_calls"],
  ["tool.result", "tool_results"],
  ["tool.approval.requested", "approvals_requested"],
  ["error.occurred", "errors"],
] satisfies [EventType, keyof Counts][]);

function count(counts: Counts, type: string, data: JsonObject, sign: 1 | -1): void {
  const name = counterOfType.get(type);
  if (name) counts[name] += sign;
  if (type === "tool.result" && outcomeOf(data).failed) counts.tool_failures += sign;
  if (type === "tool.approval.resolved" && decisionOf(data) === "denied") counts.approvals_denied += sign;
  if (data.usage === undefined) return;
  for (const usage of usagesIn(data.usage)) {
    for (const tokens of ["input_tokens", "cache_read_tokens", "output_tokens"] as const)
      counts[tokens] = addTokens(counts[tokens], sign * usage[tokens]);
  }
}

/** An event that corrects a stored one says in `was` how that one was counted, and may lower a counter. */
export function countEvent(
  tally: Tally,
  event: Pick<RecordedEvent, "id" | "type" | "timestamp" | "verified" | "data">,
): void {
  const { type, timestamp, data } = event;
  const counts = tally[channelOf(data)];
  count(counts, type, data, 1);
  if (isProposal(event)) tally.proposals = (tally.proposals ?? 0) + 1;
  if (type.startsWith("tool.approval.") && counts === tally.main) {
    tally.echoes ??= noEchoes();
    noteApproval(tally.echoes, event);
  }
  const custom = customKindOf(event);
  if (custom === "retraction") count(counts, asString(asObject(data.was).type) ?? "", asObject(data.was), -1);
  if (custom === "outcome" && data.was !== undefined && data.status !== undefined)
    counts.tool_failures += Number(outcomeOf(data).failed) - Number(outcomeOf({ status: data.was }).failed);
  // A fork or a restore made weeks later is not time that the agent spent.
  if (type === "session.created" || !type.startsWith("session.")) {
    tally.earliest = Math.min(tally.earliest ?? timestamp, timestamp);
    tally.latest = Math.max(tally.latest ?? timestamp, timestamp);
  }
}

/**
 * The channel whose tokens are reported. A transcript wins even over a larger figure, because telemetry
 * books a subagent's work to its parent, and the subagent's transcript is a session of its own.
 */
export function tokenChannel({ main, logs }: Tally): Channel {
  return main.input_tokens === 0 && main.output_tokens === 0 && logs.input_tokens + logs.output_tokens !== 0
    ? "logs"
    : "main";
}

/** The channel whose calls and results are reported. */
export function callChannel({ main, logs }: Tally): Channel {
  return main.tool_calls === 0 && logs.tool_calls + logs.tool_results > 0 ? "logs" : "main";
}

/** What the guard's records change in a session's totals. */
export interface GuardAdjustment {
  /** Proposals beyond the number of calls in the agent's log. */
  unlogged: number;
  /** Denials, each with its request, that are the agent's log telling of one which the server has recorded. */
  echoes: number;
}

/** With no calls joined to their proposals, it takes the two to overlap as much as their numbers allow. */
export function guardAdjustment(tally: Tally): GuardAdjustment {
  const { proposals = 0, echoes } = tally;
  return {
    unlogged: proposals && Math.max(0, proposals - tally[callChannel(tally)].tool_calls),
    echoes: echoes?.count ?? 0,
  };
}

/** A reader that has joined the calls to their proposals passes the exact adjustment. */
export function totalsOf(
  tally: Tally,
  { unlogged, echoes } = guardAdjustment(tally),
): { duration: number } & Counts {
  const { input_tokens, cache_read_tokens, output_tokens } = tally[tokenChannel(tally)];
  const { tool_calls, tool_results, tool_failures } = tally[callChannel(tally)];
  const fuller = (name: keyof Counts, repeats = 0): number =>
    tally.logs[name] === 0
      ? tally.main[name] - repeats
      : Math.max(tally.main[name] - repeats, tally.logs[name]);
  return {
    duration: (tally.latest ?? 0) - (tally.earliest ?? 0),
    user_messages: fuller("user_messages"),
    tool_calls: tool_calls + unlogged,
    tool_results,
    tool_failures,
    approvals_requested: fuller("approvals_requested", echoes),
    approvals_denied: fuller("approvals_denied", echoes),
    errors: fuller("errors"),
    input_tokens,
    cache_read_tokens,
    output_tokens,
  };
}
