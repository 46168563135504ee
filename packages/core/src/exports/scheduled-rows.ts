import { stringifyJson } from "../base/json/exact.ts";
import { asObject, asString, type JsonObject } from "../base/json/value.ts";
import { wellFormed } from "../base/text.ts";
import type { ReportConfig } from "../config/report.ts";
import { eventTypes } from "../events/event.ts";
import type { LogRecord } from "../events/record.ts";
import { rulingOf } from "../events/ruling.ts";
import type { SessionAccess } from "../render/audit-tables.ts";
import { classifier } from "../session/action.ts";
import { statedFiles } from "../session/facts.ts";
import { linkOf } from "../session/pairing.ts";
import { countEvent, emptyTally } from "../session/tally.ts";
import { usageOf } from "../session/vocabulary/usage.ts";
import { channelOf, customKindOf, decisionOf, statusOf } from "../session/vocabulary/words.ts";

/** A line of a scheduled export, with each member's type in Athena. What agents wrote is a string, never a struct. */
export const scheduledColumns = {
  session_id: "string",
  project: "string",
  owner: "string",
  seq: "bigint",
  id: "string",
  type: "string",
  timestamp_ms: "bigint",
  received_at_ms: "bigint",
  actor: "string",
  verified: "boolean",
  parent_id: "string",
  channel: "string",
  tool: "string",
  written_paths: "array<string>",
  call_id: "string",
  tool_call_id: "string",
  status: "string",
  approval_id: "string",
  decision: "string",
  decided_by: "string",
  input_tokens: "bigint",
  cache_read_tokens: "bigint",
  output_tokens: "bigint",
  origin: "string",
  data: "string",
  retracted_id: "string",
  retracted_type: "string",
  erased: "boolean",
  rule: "string",
  rule_action: "string",
  rules_digest: "string",
  outage: "boolean",
  cache_write_tokens: "bigint",
  model: "string",
} as const;

const cacheWrites = ({ usage }: JsonObject): number => usageOf(usage)?.cache_write_tokens ?? 0;

export function lineWriter(config: ReportConfig): (record: LogRecord, access: SessionAccess) => string {
  const classify = classifier(config);
  return (record, { project, owner }) => {
    const { event } = record;
    const { data, type } = event;
    const text = (name: string): string | undefined =>
      asString(data[name]) && wellFormed(data[name] as string);
    const channel = channelOf(data);
    const tally = emptyTally();
    countEvent(tally, event);
    const { input_tokens, cache_read_tokens, output_tokens } = tally[channel];
    const custom = customKindOf(event);
    const isCall = type === "tool.call" || custom === "nested_call";
    const hasOutcome = linkOf(event)?.role === "result" || custom === "nested_call";
    const action = isCall ? classify(text("tool") ?? "", data.params) : undefined;
    const stated = hasOutcome || custom === "outcome" ? statedFiles(data) : [];
    const guessed = action?.kind === "write" || action?.kind === "shell" ? action.paths : [];
    const paths = stated.length > 0 ? stated : guessed;
    const verdict = type === "tool.approval.resolved" ? decisionOf(data) : "unknown";
    const ruling = rulingOf(event);
    const retracts = custom === "retraction";
    const line: Record<keyof typeof scheduledColumns, unknown> = {
      session_id: event.sessionId,
      project,
      owner,
      seq: event.seq,
      id: event.id,
      type,
      timestamp_ms: event.timestamp,
      received_at_ms: event.receivedAt,
      actor: event.actor,
      verified: event.verified === true,
      parent_id: event.parentId,
      channel,
      tool: text("tool"),
      written_paths: paths.length > 0 ? paths.map(wellFormed) : undefined,
      call_id: text("callId"),
      tool_call_id: text("toolCallId"),
      status: hasOutcome ? statusOf(data) : text("status"),
      approval_id: text("approvalId"),
      decision: verdict === "unknown" ? text("decision") : verdict,
      decided_by: text("decidedBy"),
      input_tokens,
      cache_read_tokens,
      output_tokens,
      origin: event.origin && stringifyJson(event.origin),
      data: record.dataJson,
      retracted_id: retracts ? text("eventId") : undefined,
      retracted_type: retracts ? eventTypes.find((known) => known === asObject(data.was).type) : undefined,
      erased: event.erased && true,
      rule: ruling?.rule,
      rule_action: ruling?.action,
      rules_digest: ruling?.rulesDigest,
      outage: ruling?.outage,
      cache_write_tokens: cacheWrites(data) - (retracts ? cacheWrites(asObject(data.was)) : 0),
      model: text("model"),
    };
    return `${JSON.stringify(line)}\n`;
  };
}

/** The session that a line is of. */
export const sessionOfLine = (line: Buffer): string =>
  /^\{"session_id":"([^"]+)"/.exec(line.toString("latin1", 0, 160))?.[1] ?? "";

/** The seq of a line's event. The members before it are strings, which cannot hold an unescaped quote. */
export function seqOfLine(line: Buffer): number {
  const at = line.indexOf(',"seq":') + ',"seq":'.length;
  return Number.parseInt(line.toString("latin1", at, at + 16), 10);
}
