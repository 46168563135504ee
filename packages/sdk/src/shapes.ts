/** What the server's answers hold. Times are Unix milliseconds. */

import type { JsonObject } from "@trajectory/core";
import type { Head, NewEvent, ReadEvent } from "@trajectory/core/events";

export type { Listener } from "@trajectory/core/access";
export type { Caller, KeyInfo, Role } from "@trajectory/core/auth";

export type SessionEvent = ReadEvent;

/** An event to send. Values that JSON lacks, such as dates and bytes, are encoded for you. */
export interface EventInput extends Omit<NewEvent, "data" | "timestamp"> {
  timestamp?: number | string | Date;
  data?: object;
}

export interface SessionInfo {
  id: string;
  title: string | null;
  project: string;
  owner: string;
  status: "active" | "archived";
  parentId: string | null;
  relation: "fork" | "claimed_fork" | "subagent" | null;
  /** The first user message. */
  preview: string | null;
  eventCount: number;
  sizeBytes: number;
  startedAt: number;
  createdAt: number;
  updatedAt: number;
  head: Head;
  pendingApprovals: number;
  counters: Record<string, number>;
  /** Present if any of its own events were. What they held is missing from `counters` and `cost`. */
  erasedEvents?: number;
  sealedSeq: number;
  hold: boolean;
  /** Missing from the answers of release 0.1.0. */
  cost?: Cost;
}

/** An estimate at list prices. `cost_usd` leaves out the unpriced tokens, and is null if no token has a price. */
export interface Cost {
  cost_usd: number | null;
  unpriced_tokens: number;
  prices_as_of: string;
}

export interface CostOptions {
  /** The id of the last event that is counted. */
  at?: string;
  /** The first seq of each run of events to price, ascending. */
  runs?: number[];
  /** `own` counts what the report does. `line` counts the active line, with what a fork inherited. */
  events?: "own" | "line";
}

export interface SessionCost extends Cost {
  models: { model: string | null; cost_usd: number | null; unpriced_tokens: number; price_config?: string }[];
  runs: { first_seq: number; cost_usd: number | null; unpriced_tokens: number }[];
}

export interface CostWithSubagents extends Cost {
  subagents: number;
  /** False if there were too many subagents to add them all. */
  complete: boolean;
}

export interface Receipt {
  id: string;
  seq: number;
  duplicate: boolean;
  restoredAway?: true;
}

export interface AppendResult {
  events: Receipt[];
  head: Head;
}

export interface EventPage {
  events: SessionEvent[];
  nextCursor: string | null;
  head: Head;
}

export interface PendingApproval {
  seq: number;
  id: string;
  tool: string | null;
  riskLevel: string | null;
  toolCallId: string | null;
  summary: string;
  actor: string;
  timestamp: number;
  /** The agent said that it would wait for a verified decision. */
  live: boolean;
  /** The rule that asks, and when it denies the call unless a person has answered. */
  rule?: string;
  expiresAt?: number;
  /** A fork copied it from its parent. */
  inherited?: true;
}

export interface ListedApproval extends PendingApproval {
  sessionId: string;
  project: string;
  title: string | null;
}

export interface SessionState {
  sessionId: string;
  seq: number;
  eventId: string;
  config: JsonObject;
  pendingApprovals: PendingApproval[];
  openCalls: { seq: number; id: string; tool: string | null; timestamp: number }[];
  counters: Record<string, number>;
  /** How many older items each list leaves out. */
  omitted: { pendingApprovals: number; openCalls: number };
}

export type ContextFormat = "openai" | "anthropic" | "ai-sdk" | "responses";
export type ExportFormat = "json" | "jsonl" | "markdown" | "csv";

export interface SessionContext {
  format: ContextFormat;
  /** In the Anthropic format, which has no message for it. */
  system?: string;
  messages: JsonObject[];
  /** The ids of calls that have no result on the line, and were closed with a stand-in. */
  closedCalls: string[];
}

export interface SnapshotInfo {
  seq: number;
  [detail: string]: unknown;
}

export interface SessionReport extends Partial<Cost> {
  session_id: string;
  duration: number;
  user_messages: number;
  tool_calls: number;
  tool_results: number;
  tool_failures: number;
  approvals_requested: number;
  approvals_denied: number;
  files_modified: string[];
  errors: number;
  input_tokens: number;
  cache_read_tokens: number;
  /** Missing from the answers of release 0.1.0. */
  cache_write_tokens?: number;
  output_tokens: number;
  ran_despite_denial: string[];
  decisions: { verified: number; claimed: number; by_rule: number; pending: number };
  [detail: string]: unknown;
}
