/** What a span means under the GenAI, OpenInference, Vercel AI SDK and OpenLLMetry conventions. */
import { asString, type Json, type JsonObject } from "@trajectory/core";
import { sessionIdOf } from "../ids.ts";
import { decodeArguments } from "../transcript.ts";
import type { Usage } from "../usage.ts";
import { countOf, firstOf, nameOf, without } from "./attributes.ts";
import type { Span } from "./request.ts";

const conversationKeys = [
  "gen_ai.conversation.id",
  "session.id",
  "ai.telemetry.metadata.sessionId",
  "ai.telemetry.metadata.session_id",
  "ai.telemetry.metadata.conversationId",
  "traceloop.association.properties.session_id",
];

/** The id of the session that the span or its resource names. */
export function conversationOf({
  attributes,
  resource,
}: Pick<Span, "attributes" | "resource">): string | undefined {
  const name = nameOf(attributes, ...conversationKeys) ?? nameOf(resource.attributes, ...conversationKeys);
  return name && sessionIdOf(name);
}

export const traceSessionId = (traceId: string): string => `trace-${traceId}`;

export function modelOf({ attributes }: Span): string | undefined {
  return nameOf(attributes, "gen_ai.response.model", "gen_ai.request.model", "llm.model_name", "ai.model.id");
}

export function usageOf({ attributes }: Span): Usage | undefined {
  const count = (...keys: string[]): number => countOf(attributes, ...keys);
  const input = count(
    "gen_ai.usage.input_tokens",
    "gen_ai.usage.prompt_tokens",
    "llm.token_count.prompt",
    "ai.usage.inputTokens",
    "ai.usage.promptTokens",
  );
  const output = count(
    "gen_ai.usage.output_tokens",
    "gen_ai.usage.completion_tokens",
    "llm.token_count.completion",
    "ai.usage.outputTokens",
    "ai.usage.completionTokens",
  );
  const read = count(
    "gen_ai.usage.cache_read.input_tokens",
    "gen_ai.usage.cache_read_input_tokens",
    "llm.token_count.prompt_details.cache_read",
    "ai.usage.inputTokenDetails.cacheReadTokens",
    "ai.usage.cachedInputTokens",
  );
  const written = count(
    "gen_ai.usage.cache_creation.input_tokens",
    "gen_ai.usage.cache_creation_input_tokens",
    "llm.token_count.prompt_details.cache_write",
  );
  if (input + output + read + written === 0) return undefined;
  // Input should include the cache. Where it is too small to, the emitter passed on separate buckets.
  const whole = input >= read + written ? input : input + read + written;
  return { input_tokens: whole, cache_read_tokens: read, output_tokens: output };
}

export interface ToolUse {
  tool: string;
  callId?: string;
  params?: Json;
  result?: Json;
  /** The attributes other than those that became `params` and `result`. */
  rest: JsonObject;
}

const paramsKeys = [
  "gen_ai.tool.call.arguments",
  "ai.toolCall.args",
  "input.value",
  "gcp.vertex.agent.tool_call_args",
  "traceloop.entity.input",
];
const resultKeys = [
  "gen_ai.tool.call.result",
  "ai.toolCall.result",
  "output.value",
  "gcp.vertex.agent.tool_response",
  "traceloop.entity.output",
];

export function isToolSpan({ attributes, name }: Span): boolean {
  const operation = attributes["gen_ai.operation.name"] ?? name.split(" ", 1)[0];
  const kind = nameOf(attributes, "openinference.span.kind", "traceloop.span.kind");
  return (
    operation === "execute_tool" ||
    kind?.toUpperCase() === "TOOL" ||
    (attributes["ai.operationId"] ?? name) === "ai.toolCall"
  );
}

export function toolUseOf({ attributes, name }: Span): ToolUse {
  const [paramsKey, resultKey] = [paramsKeys, resultKeys].map((keys) =>
    keys.find((key) => key in attributes),
  );
  return {
    tool:
      nameOf(attributes, "gen_ai.tool.name", "tool.name", "ai.toolCall.name", "traceloop.entity.name") ??
      name.replace(/^execute_tool /, ""),
    callId: nameOf(attributes, "gen_ai.tool.call.id", "ai.toolCall.id", "tool_call.id", "tool.id"),
    params: paramsKey && decodeArguments(attributes[paramsKey]),
    result: resultKey && attributes[resultKey],
    rest: without(attributes, paramsKey, resultKey),
  };
}

export type Failure = { message: string; code?: string };

/** An exception event alone is no failure: the span may have handled it. */
export function failureOf({ attributes, events, failed, statusMessage, name }: Span): Failure | undefined {
  if (!failed && firstOf(attributes, "error.type") === undefined) return undefined;
  const exception = events.findLast((event) => event.name === "exception")?.attributes ?? {};
  const code = nameOf(attributes, "error.type") ?? nameOf(exception, "exception.type");
  return {
    message: statusMessage ?? asString(exception["exception.message"]) ?? code ?? `${name} failed`,
    code,
  };
}
