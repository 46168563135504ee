import { stringifyJson } from "../base/json/exact.ts";
import { asObject, asString } from "../base/json/value.ts";
import { wellFormed } from "../base/text.ts";
import type { ReportConfig } from "../config/report.ts";
import type { LogRecord } from "../events/record.ts";
import type { SessionAccess } from "../render/audit-tables.ts";
import { effectReader } from "../report/effects.ts";
import { isNestedCall } from "../report/facts.ts";
import { addUsage, channelOf, emptyTokens } from "../session/tally.ts";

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
} as const;

export function lineWriter(config: ReportConfig): (record: LogRecord, access: SessionAccess) => string {
  const effectOf = effectReader(config);
  return (record, { project, owner }) => {
    const { event } = record;
    const { data, type } = event;
    const text = (name: string): string | undefined =>
      asString(data[name]) && wellFormed(data[name] as string);
    const tokens = emptyTokens();
    addUsage(tokens, asObject(data.usage));
    const isCall = type === "tool.call" || isNestedCall(type, data);
    const effect = isCall ? effectOf(text("tool") ?? "", data.params) : undefined;
    const paths = effect && effect.kind !== "other" ? effect.paths : [];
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
      channel: channelOf(data),
      tool: text("tool"),
      written_paths: paths.length > 0 ? paths.map(wellFormed) : undefined,
      call_id: text("callId"),
      tool_call_id: text("toolCallId"),
      status: text("status"),
      approval_id: text("approvalId"),
      decision: text("decision"),
      decided_by: text("decidedBy"),
      ...tokens,
      origin: event.origin && stringifyJson(event.origin),
      data: record.dataJson,
    };
    return `${JSON.stringify(line)}\n`;
  };
}

/** The session that a line is of. */
export const sessionOfLine = (line: Buffer): string =>
  /^\{"session_id":"([^"]+)"/.exec(line.toString("latin1", 0, 160))?.[1] ?? "";
