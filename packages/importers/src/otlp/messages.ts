/** Reads a chat message in the shape of any convention, provider or framework into one list of parts. */
import { asArray, asObject, asString, isObject, type Json, type JsonObject } from "@trajectory/core";
import { statusOf } from "@trajectory/core/session";
import { decodeArguments } from "../transcript.ts";
import { decoded, firstOf, nameOf, wordOf } from "./attributes.ts";

export interface CallPart {
  kind: "call";
  callId?: string;
  tool?: string;
  params?: Json;
}

export interface ResultPart {
  kind: "result";
  callId?: string;
  tool?: string;
  result?: Json;
  /** Undefined where the message does not say how the call ended. */
  status?: string;
  /** The framework answered in the tool's place, because the call was refused. */
  denied?: boolean;
}

export type Part =
  | { kind: "text" | "thinking"; text: string }
  | { kind: "attachment"; value: JsonObject }
  | CallPart
  | ResultPart
  | { kind: "request"; approvalId?: string; callId?: string; reason?: string }
  | { kind: "decision"; approvalId?: string; decision: string; reason?: string };

export interface Message {
  role?: "system" | "user" | "assistant" | "tool";
  parts: Part[];
}

const roles: [Message["role"], RegExp][] = [
  ["user", /^(user|human)/],
  ["assistant", /^(assistant|model|ai|chatbot)(message|messagechunk)?$/],
  ["system", /^(system|developer)/],
  ["tool", /^(tool|function)/],
];

/** LangChain serializes a message as its class and `kwargs`, or as its `type` and `data`. */
function unwrapLangChain(value: JsonObject): JsonObject {
  if (value.lc && isObject(value.kwargs)) return { role: asArray(value.id).at(-1), ...value.kwargs };
  return isObject(value.data) && "content" in value.data ? { role: value.type, ...value.data } : value;
}

export function messageOf(value: Json | undefined): Message {
  const fields = unwrapLangChain(asObject(value));
  // The Responses API lists calls and their outputs beside the messages, with no role.
  const [item] = fields.role ? [] : partsOf(fields);
  if (item?.kind === "call") return { role: "assistant", parts: [item] };
  if (item?.kind === "result") return { role: "tool", parts: [item] };

  const word = wordOf(fields, "role", "type") ?? "";
  const role = roles.find(([, pattern]) => pattern.test(word))?.[0];
  const content = fields.parts ?? fields.content;
  const parts = listOf(content).flatMap(partsOf);
  if (role === "tool" && parts.every(({ kind }) => kind === "text" || kind === "attachment"))
    return { role, parts: [toolMessageResult(fields, content)] };
  const thinking = asString(fields.reasoning_content);
  if (thinking) parts.unshift({ kind: "thinking", text: thinking });
  // Anthropic's messages in LangChain list each call twice: as a block, and in `tool_calls`.
  if (!parts.some(({ kind }) => kind === "call")) {
    const calls = listOf(decoded(fields.tool_calls ?? fields.toolCalls ?? fields.function_call));
    for (const call of calls) parts.push(callOf(asObject(call)));
  }
  return { role, parts };
}

const listOf = (value: Json | undefined): Json[] => (Array.isArray(value) ? value : value ? [value] : []);

const callIdKeys = ["tool_call_id", "toolCallId", "tool_use_id", "toolUseId", "call_id", "callId", "id"];

export function callIdOf(fields: JsonObject, keys = callIdKeys): string | undefined {
  const id = nameOf(fields, ...keys);
  // Google ADK writes this placeholder where a call has no id.
  return id === "<not specified>" ? undefined : id;
}

export function callOf(fields: JsonObject): CallPart {
  const called = isObject(fields.function) ? fields.function : fields;
  return {
    kind: "call",
    callId: callIdOf(fields),
    tool: nameOf(called, "name", "toolName"),
    params: decodeArguments(firstOf(called, "arguments", "args", "input")),
  };
}

/** What frameworks tell the model in place of a result when a call was refused. */
const refusals = [
  /^Tool execution was not approved\.$/, // OpenAI Agents
  /^User rejected the tool call for `/, // LangChain
  /^The tool call was denied\.$/, // Pydantic AI
  /^This tool call is rejected\.$/, // Google ADK
];

/** The statuses that the Vercel AI SDK states as the `type` of a result's envelope. */
const envelopeStatuses = new Map([
  ["text", "success"],
  ["json", "success"],
  ["content", "success"],
  ["error-text", "error"],
  ["error-json", "error"],
]);

/** A tool's output without its envelope: plain text if that is all it holds, and the outcome that it states. */
export function outputOf(output: Json | undefined): Omit<ResultPart, "kind"> {
  const fields = asObject(output);
  if (fields.type === "execution-denied" || fields.denied === true)
    return { result: fields.reason, status: "not_run", denied: true };
  const stated = "value" in fields ? envelopeStatuses.get(asString(fields.type) ?? "") : undefined;
  const inner = stated ? fields.value : output;
  const blocks = fields.type === "text" && !stated ? [fields] : asArray(inner);
  const texts = blocks.map(blockText);
  const result = blocks.length > 0 && texts.every((text) => text !== undefined) ? texts.join("\n") : inner;
  const denied = refusals.some((pattern) => pattern.test(asString(result) ?? asString(fields.error) ?? ""));
  // An MCP server flags a failure inside its result.
  const failed = denied || (fields.isError ?? fields.is_error) === true;
  return { result, status: failed ? "error" : stated, denied: denied || undefined };
}

/** The text of a block that holds nothing else. A tool's own records may have a field named `text` too. */
function blockText(block: Json): string | undefined {
  const { type, text, content, ...rest } = asObject(block);
  if (type === undefined) return Object.keys(rest).length === 0 && !content ? asString(text) : undefined;
  return /^(input_|output_)?text$/.test(asString(type) ?? "") ? asString(text ?? content) : undefined;
}

function resultOf(fields: JsonObject): ResultPart {
  const output = outputOf(fields.response ?? fields.result ?? fields.output ?? fields.content);
  const flag = fields.is_error ?? fields.isError;
  // In the Responses API, `status` is that of the item and not of the tool.
  const word = fields.status === "completed" ? undefined : fields.status;
  const stated = flag === undefined ? word && statusOf({ status: word }) : flag ? "error" : "success";
  return {
    ...output,
    kind: "result",
    callId: callIdOf(fields),
    tool: nameOf(fields, "name", "toolName"),
    status: output.status === "error" ? "error" : stated || output.status,
  };
}

function toolMessageResult(fields: JsonObject, content: Json | undefined): ResultPart {
  const result = resultOf({ ...fields, content });
  const rejected = asObject(asObject(fields.additional_kwargs).lc_data).decision === "reject";
  return rejected ? { ...result, denied: true } : result;
}

/** Gemini and Bedrock give a part no `type`. The name of its one member says what it is. */
const callMembers = ["function_call", "functionCall", "toolUse"];
const resultMembers = ["function_response", "functionResponse", "toolResult"];

function partsOf(value: Json): Part[] {
  if (typeof value === "string") return value ? [{ kind: "text", text: value }] : [];
  const part = asObject(value);
  const type = wordOf(part, "type")?.replaceAll("-", "_") ?? "";
  const [call, result] = [firstOf(part, ...callMembers), firstOf(part, ...resultMembers)];
  if (call || /^((server|mcp|custom)_)?(tool|function)_(call|use)$/.test(type))
    return [callOf(asObject(call ?? part))];
  if (result || /^(\w+_)?(tool|function)_(call_)?(response|result|output)$/.test(type))
    return [resultOf(asObject(result ?? part))];
  if (type.startsWith("tool_approval_")) return [approvalOf(type, part)];

  const reasoning = asObject(asObject(part.reasoningContent).reasoningText).text;
  const isThinking = /^(reasoning|thinking)$/.test(type) || part.thought === true || reasoning !== undefined;
  const text = asString(reasoning ?? part.content ?? part.text ?? part.thinking ?? part.reasoning);
  if (isThinking) return text ? [{ kind: "thinking", text }] : [];
  if (text === undefined || !/^(|(input_|output_)?text)$/.test(type))
    return [{ kind: "attachment", value: part }];
  return text ? [{ kind: "text", text }] : [];
}

function approvalOf(type: string, part: JsonObject): Part {
  const shared = { approvalId: nameOf(part, "approval_id", "approvalId"), reason: asString(part.reason) };
  if (type.endsWith("request")) return { kind: "request", callId: callIdOf(part), ...shared };
  const decision = part.approved === true ? "allowed" : part.approved === false ? "denied" : "unknown";
  return { kind: "decision", decision, ...shared };
}
