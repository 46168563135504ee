/** The log events of Claude Code, Codex and Gemini CLI. */

import { asObject, asString, type Json, type JsonObject } from "@trajectory/core";
import type { EventType } from "@trajectory/core/events";
import { decisionOf, statusOf } from "@trajectory/core/session";
import { decodeArguments } from "../transcript.ts";
import { countOf, firstOf, nameOf, without, wordOf } from "./attributes.ts";

/** An event of a log record. Its time is the record's, less `earlierMs`. */
export interface LogEvent {
  id: string;
  type: EventType;
  data: JsonObject;
  earlierMs?: number;
}

/** Returns undefined for a record that is kept as a `custom` event. Every event's id starts with `id`. */
type Reader = (attributes: JsonObject, id: string) => LogEvent[] | undefined;

const callIdOf = (attributes: JsonObject): string | undefined => nameOf(attributes, "tool_use_id", "call_id");
const toolOf = (attributes: JsonObject): string =>
  nameOf(attributes, "tool_name", "function_name", "name") ?? "unknown";

function paramsOf(attributes: JsonObject): Json | undefined {
  const params = decodeArguments(
    firstOf(attributes, "tool_input", "arguments", "function_args", "tool_parameters"),
  );
  const command = asObject(params).full_command;
  return command === undefined ? params : { command, ...asObject(params) };
}

/** The built-in commands of Claude Code that expand to a prompt. Its other built-in commands never reach the model. */
const promptCommands = /^\/?(init|review|security-review|pr-comments|statusline|insights)$/;

const userPrompt: Reader = (attributes, id) => {
  const command = wordOf(attributes, "command_name");
  const isAnswered = /^(custom|mcp|plugin|skill)/.test(wordOf(attributes, "command_source") ?? "");
  if (command && !isAnswered && !promptCommands.test(command)) return undefined;
  const prompt = asString(attributes.prompt);
  // The agents send a placeholder, or nothing, unless they are told to log prompts.
  const withheld = prompt === undefined || /^[<[]REDACTED[\]>]$/.test(prompt) || undefined;
  const data = { content: withheld ? "" : prompt, withheld, attributes: without(attributes, "prompt") };
  // Release 0.1.0 stored a command as a `custom` event under the plain id.
  return [{ id: command ? `${id}:prompt` : id, type: "user.message", data }];
};

const assistantResponse: Reader = (attributes, id) => {
  const content = asString(attributes.response);
  if (!content || content === "<REDACTED>") return undefined;
  return [{ id, type: "agent.message", data: { content, attributes: without(attributes, "response") } }];
};

/** Codex's `success` says only that the command was started. The header of its output has the exit code. */
function exitedBadly(attributes: JsonObject): boolean {
  const [header = ""] = asString(attributes.output)?.split(/^Output:/m, 2) ?? [];
  const isHeader = /^(Chunk ID|Wall time|Exit code):/.test(header);
  return isHeader && /^(Exit code:|Process exited with code) -?[1-9]/m.test(header);
}

/** These agents log a call only when it has ended, so the one record yields both events. */
const toolResult: Reader = (attributes, id) => {
  const callId = callIdOf(attributes);
  const duration = countOf(attributes, "duration_ms");
  const call = { tool: toolOf(attributes), params: paramsOf(attributes), callId };
  const result = {
    toolCallId: `${id}:call`,
    status: exitedBadly(attributes)
      ? "error"
      : statusOf({ status: attributes.success, error: attributes.error }),
    result: firstOf(attributes, "output", "error", "error_type"),
    duration_ms: firstOf(attributes, "duration_ms") === undefined ? null : duration,
    attributes: without(attributes, "output", "arguments", "tool_input", "function_args"),
  };
  return [
    { id: `${id}:call`, type: "tool.call", data: call, earlierMs: duration },
    { id: `${id}:result`, type: "tool.result", data: result },
  ];
};

/** The agents' words for a decision that the session model does not know. */
const decisionWords: [string, RegExp][] = [
  ["allowed", /^(approved_\w+|auto_accept|modify)$/],
  ["denied", /^(abort|denied_\w+)$/],
];

const toolDecision: Reader = (attributes, id) => {
  const said = wordOf(attributes, "decision") ?? "unknown";
  const source = wordOf(attributes, "source") ?? (said === "auto_accept" ? "config" : undefined);
  const byRule = source !== undefined && !source.startsWith("user");
  const known = decisionOf({ decision: said });
  const decision = {
    approvalId: `${id}:request`,
    decision:
      known === "unknown" ? (decisionWords.find(([, pattern]) => pattern.test(said))?.[0] ?? said) : known,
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

/** `input` includes both kinds of cache. */
export function usageEvent(
  id: string,
  model: Json | undefined,
  { input, cacheRead, cacheWrite, output }: Record<"input" | "cacheRead" | "cacheWrite" | "output", number>,
  attributes?: JsonObject,
): LogEvent {
  const usage = {
    input_tokens: input,
    cache_read_tokens: cacheRead,
    cache_write_tokens: cacheWrite || undefined,
    output_tokens: output,
  };
  return { id, type: "custom", data: { name: "usage", model, usage, attributes } };
}

const claudeRequest: Reader = (attributes, id) => {
  const count = (name: string): number => countOf(attributes, `${name}_tokens`);
  const [cacheRead, cacheWrite] = [count("cache_read"), count("cache_creation")];
  const tokens = {
    input: count("input") + cacheRead + cacheWrite,
    cacheRead,
    cacheWrite,
    output: count("output"),
  };
  return [usageEvent(id, attributes.model, tokens, attributes)];
};

const apiError: Reader = (attributes, id) => {
  const message = firstOf(attributes, "error", "error.message");
  const code = nameOf(attributes, "status_code", "http.response.status_code");
  if (message === undefined && !(Number(code) >= 400)) return undefined;
  return [{ id, type: "error.occurred", data: { message: message ?? `HTTP ${code}`, code, attributes } }];
};

const codexStream: Reader = (attributes, id) => {
  const count = (name: string): number => countOf(attributes, `${name}_token_count`);
  const tokens = {
    input: count("input"),
    cacheRead: count("cached"),
    cacheWrite: count("cache_write"),
    output: count("output"),
  };
  if (Object.values(tokens).some(Boolean)) return [usageEvent(id, attributes.model, tokens, attributes)];
  // Codex logs each streamed fragment, without its text, so these records are dropped.
  return apiError(attributes, id) ?? (wordOf(attributes, "event.kind")?.endsWith(".delta") ? [] : undefined);
};

const geminiResponse: Reader = (attributes, id) => {
  const count = (name: string): number => countOf(attributes, `${name}_token_count`);
  const tokens = {
    input: count("input") + count("tool"),
    cacheRead: count("cached_content"),
    cacheWrite: 0,
    output: count("output") + count("thoughts"),
  };
  return [usageEvent(id, attributes.model, tokens, attributes)];
};

/** Gemini CLI logs a call, its approval and its result in one record. */
const geminiCall: Reader = (attributes, id) => {
  const [call, result] = toolResult(attributes, id) ?? [];
  const approval = (attributes.decision && toolDecision(attributes, id)) || [];
  const linked = approval.map((event) => ({
    ...event,
    earlierMs: call?.earlierMs,
    data: { ...event.data, toolCallId: call?.id },
  }));
  return [call, ...linked, result].filter((event) => event !== undefined);
};

/** Release 0.1.0 stored Gemini CLI's records as `custom` events under the plain id. */
const geminiReaders = Object.entries({
  user_prompt: userPrompt,
  tool_call: geminiCall,
  api_response: geminiResponse,
  api_error: apiError,
}).map(([name, read]): [string, Reader] => [
  `gemini_cli.${name}`,
  (attributes, id) => read(attributes, `${id}:gemini`),
]);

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
  ...geminiReaders,
]);
