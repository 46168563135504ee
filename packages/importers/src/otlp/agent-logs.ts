/** The log events of Claude Code and Codex. */

import { asObject, asString, type Json, type JsonObject } from "@trajectory/core";
import type { EventType } from "@trajectory/core/events";
import { decodeArguments } from "../transcript.ts";
import { countOf, firstOf, nameOf, without } from "./attributes.ts";

/** An event of a log record. Its time is the record's, less `earlierMs`. */
export interface LogEvent {
  id: string;
  type: EventType;
  data: JsonObject;
  earlierMs?: number;
}

/** Undefined for a record that has no type of ours. Every event's id starts with `id`. */
type Reader = (attributes: JsonObject, id: string) => LogEvent[] | undefined;

const callIdOf = (attributes: JsonObject): string | undefined => nameOf(attributes, "tool_use_id", "call_id");
const toolOf = (attributes: JsonObject): string => nameOf(attributes, "tool_name", "name") ?? "unknown";

function paramsOf(attributes: JsonObject): Json | undefined {
  const params = decodeArguments(firstOf(attributes, "tool_input", "arguments", "tool_parameters"));
  const command = asObject(params).full_command;
  return command === undefined ? params : { command, ...asObject(params) };
}

const userPrompt: Reader = (attributes, id) => {
  if (attributes.command_name) return undefined;
  const prompt = asString(attributes.prompt);
  // Both agents send a placeholder unless they are told to log prompts.
  const withheld = prompt === undefined || /^[<[]REDACTED[\]>]$/.test(prompt) || undefined;
  const data = { content: withheld ? "" : prompt, withheld, attributes: without(attributes, "prompt") };
  return [{ id, type: "user.message", data }];
};

const assistantResponse: Reader = (attributes, id) => {
  const content = asString(attributes.response);
  if (!content || content === "<REDACTED>") return undefined;
  return [{ id, type: "agent.message", data: { content, attributes: without(attributes, "response") } }];
};

/** Neither agent logs a call when it starts, so the one record yields both events. */
const toolResult: Reader = (attributes, id) => {
  const callId = callIdOf(attributes);
  const duration = countOf(attributes, "duration_ms");
  const call = { tool: toolOf(attributes), params: paramsOf(attributes), callId };
  const result = {
    toolCallId: `${id}:call`,
    status: attributes.success === false || attributes.success === "false" ? "error" : "success",
    result: firstOf(attributes, "output", "error", "error_type"),
    duration_ms: duration,
    attributes: without(attributes, "output", "arguments", "tool_input"),
  };
  return [
    { id: `${id}:call`, type: "tool.call", data: call, earlierMs: duration },
    { id: `${id}:result`, type: "tool.result", data: result },
  ];
};

const toolDecision: Reader = (attributes, id) => {
  const said = nameOf(attributes, "decision")?.toLowerCase() ?? "unknown";
  const source = nameOf(attributes, "source")?.toLowerCase();
  const byRule = source !== undefined && !source.startsWith("user");
  const decision = {
    approvalId: `${id}:request`,
    decision: /^(accept|approved)/.test(said)
      ? "allowed"
      : /^(reject|denied|abort)/.test(said)
        ? "denied"
        : said,
    source: byRule ? "rule" : undefined,
    decidedBy: byRule ? source : nameOf(attributes, "user.email", "user.account_uuid", "user.account_id"),
    attributes,
  };
  const request = { tool: toolOf(attributes), params: paramsOf(attributes), callId: callIdOf(attributes) };
  return [
    { id: `${id}:request`, type: "tool.approval.requested", data: request },
    { id: `${id}:decision`, type: "tool.approval.resolved", data: decision },
  ];
};

export function usageEvent(
  id: string,
  model: Json | undefined,
  [input, cached, output]: number[],
  attributes?: JsonObject,
): LogEvent {
  const usage = { input_tokens: input, cache_read_tokens: cached, output_tokens: output };
  return { id, type: "custom", data: { name: "usage", model, usage, attributes } };
}

const claudeRequest: Reader = (attributes, id) => {
  const cached = countOf(attributes, "cache_read_tokens");
  const input = countOf(attributes, "input_tokens") + cached + countOf(attributes, "cache_creation_tokens");
  return [
    usageEvent(id, attributes.model, [input, cached, countOf(attributes, "output_tokens")], attributes),
  ];
};

const apiError: Reader = (attributes, id) => {
  const message = firstOf(attributes, "error", "error.message");
  const code = nameOf(attributes, "status_code", "http.response.status_code");
  if (message === undefined && !(Number(code) >= 400)) return undefined;
  return [{ id, type: "error.occurred", data: { message: message ?? `HTTP ${code}`, code, attributes } }];
};

const codexStream: Reader = (attributes, id) => {
  const tokens = ["input", "cached", "output"].map((name) => countOf(attributes, `${name}_token_count`));
  if (tokens.some(Boolean)) return [usageEvent(id, attributes.model, tokens, attributes)];
  // There is a record for each streamed fragment, and it holds none of the text.
  return apiError(attributes, id) ?? (nameOf(attributes, "event.kind")?.endsWith(".delta") ? [] : undefined);
};

export const agentLogReaders = new Map<string, Reader>([
  ["claude_code.user_prompt", userPrompt],
  ["claude_code.assistant_response", assistantResponse],
  ["claude_code.tool_result", toolResult],
  ["claude_code.tool_decision", toolDecision],
  ["claude_code.api_request", claudeRequest],
  ["claude_code.api_error", apiError],
  ["codex.user_prompt", userPrompt],
  ["codex.tool_result", toolResult],
  ["codex.tool_decision", toolDecision],
  ["codex.api_request", apiError],
  ["codex.sse_event", codexStream],
  ["codex.websocket_event", codexStream],
]);
