/** What a tool got and gave, read from its span without the framework's wrappers. */
import { asObject, asString, isObject, type Json, type JsonObject } from "@trajectory/core";
import { statusOf } from "@trajectory/core/session";
import { decodeArguments } from "../transcript.ts";
import { decoded, firstOf, nameOf, without } from "./attributes.ts";
import type { Failure } from "./conventions.ts";
import { callIdOf, messageOf, outputOf, type ResultPart } from "./messages.ts";
import type { Span } from "./request.ts";
import { contentOf, messageEvents } from "./span-content.ts";

export interface ToolRun {
  tool: string;
  callId?: string;
  params?: Json;
  result?: Json;
  status: string;
  denied?: boolean;
  /** The span's attributes, other than those that `params` and `result` hold in full. */
  rest: JsonObject;
}

const nameKeys = [
  "gen_ai.tool.name",
  "tool.name",
  "ai.toolCall.name",
  "traceloop.entity.name",
  "tool_call.function.name",
];
const callIdKeys = [
  "gen_ai.tool.call.id",
  "gen_ai.tool.call_id",
  "ai.toolCall.id",
  "tool_call.id",
  "tool.call_id",
  "tool.id",
];
const paramsKeys = [
  "gen_ai.tool.call.arguments",
  "ai.toolCall.args",
  "ai.toolCall.input",
  "input.value",
  "gcp.vertex.agent.tool_call_args",
  "traceloop.entity.input",
  "tool_arguments",
  "gen_ai.tool.input",
  "gen_ai.tool.arguments",
  "tool_call.function.arguments",
  "langfuse.observation.input",
  "gen_ai.prompt",
];
const resultKeys = [
  "gen_ai.tool.call.result",
  "ai.toolCall.result",
  "ai.toolCall.output",
  "output.value",
  "gcp.vertex.agent.tool_response",
  "traceloop.entity.output",
  "tool_response",
  "gen_ai.tool.output",
  "gen_ai.tool.result",
  "langfuse.observation.output",
  "gen_ai.completion",
];
const statusKeys = [
  "gen_ai.tool.status",
  "gen_ai.tool.call.status",
  "tool.status",
  "gen_ai.tool.success",
  "tool.success",
];
const exitCodeKeys = ["process.exit.code", "process.exit_code"];

export function toolRunOf(span: Span, failure: Failure | undefined): ToolRun {
  const { attributes, name } = span;
  const paramsKey = paramsKeys.find((key) => key in attributes);
  const resultKey = resultKeys.find((key) => key in attributes);
  const inMessages = paramsKey && resultKey ? {} : runInMessages(span);
  const given = paramsKey ? decodeArguments(attributes[paramsKey]) : inMessages.params;
  const params = unwrapParams(paramsKey, given);
  const output = resultKey ? unwrapResult(resultKey, attributes[resultKey]) : (inMessages.output ?? {});
  const refusedId = refusedCallId(failure?.message);
  return {
    tool: nameOf(attributes, ...nameKeys) ?? name.replace(/^execute_tool /, ""),
    callId: callIdOf(attributes, callIdKeys) ?? output.callId ?? refusedId,
    params,
    result: output.result,
    // A framework says "success" of any tool that returned, even one whose result flags a failure.
    status:
      failure || output.status === "error"
        ? "error"
        : (statedStatus(attributes) ?? output.status ?? "success"),
    denied: refusedId !== undefined || output.denied || undefined,
    rest: without(attributes, params === given ? paramsKey : undefined, output.lossy ? undefined : resultKey),
  };
}

/** OpenAI Agents names a refused call only in the message of its error. */
export const refusedCallId = (error = ""): string | undefined =>
  /Tool execution for (\S{1,200}) was manually rejected/.exec(error)?.[1];

/** The outcome that the span's attributes state. A word that is not known is `unknown`, and no success. */
function statedStatus(attributes: JsonObject): string | undefined {
  const status = firstOf(attributes, ...statusKeys);
  if (Number(firstOf(attributes, ...exitCodeKeys) ?? 0) !== 0) return "error";
  return status === undefined ? undefined : statusOf({ status });
}

type Output = Omit<ResultPart, "kind"> & {
  /** The wrapper held more than the result, so the span's record keeps it. */
  lossy?: true;
};

/** Strands records a tool's arguments and result as the messages of its span. */
function runInMessages(span: Span): { params?: Json; output?: Output } {
  const events = messageEvents(span);
  if (events.input.length + events.output.length > 0)
    return { params: decodeArguments(events.input[0]?.content), output: outputOf(events.output[0]?.content) };
  const { input, output } = contentOf(span);
  const parts = [...input, ...output].flatMap((message) => message.parts);
  return {
    params: parts.find((part) => part.kind === "call")?.params,
    output: parts.find((part) => part.kind === "result"),
  };
}

function unwrapParams(key: string | undefined, params: Json | undefined): Json | undefined {
  const { type, args, kwargs, inputs, input_str } = asObject(params);
  // LangChain may hand a tool the model's whole call.
  if (type === "tool_call" && isObject(args)) return args;
  if (key !== "traceloop.entity.input") return params;
  // OpenLLMetry records the arguments of LangChain's callback, or those of a decorated function.
  if (input_str !== undefined) return isObject(inputs) ? inputs : decodeArguments(input_str);
  if (!Array.isArray(args) || !isObject(kwargs)) return params;
  if (args.length === 0) return kwargs;
  return args.length === 1 && Object.keys(kwargs).length === 0 ? args[0] : params;
}

function unwrapResult(key: string, value: Json | undefined): Output {
  const structure = decoded(value);
  // These attributes are always JSON, so a tool that gives text has it in quotes.
  if (typeof structure === "string")
    return outputOf(/toolCall|tool\.call|traceloop/.test(key) ? structure : value);
  const fields = asObject(structure);
  const wrapped = asObject(fields.output ?? fields);
  if (wrapped.lc || "tool_call_id" in wrapped || "tool_call_id" in asObject(wrapped.data)) {
    const part = messageOf(wrapped).parts[0];
    if (part?.kind === "result") return { ...part, lossy: true };
  }
  const { status, denied } = outputOf(structure ?? value);
  // Google ADK has a tool report its failure in the dictionary that it returns.
  const failedInAdk =
    key.startsWith("gcp.") && (fields.error || asString(fields.status)?.toLowerCase() === "error");
  return { result: value, status: failedInAdk ? "error" : status, denied };
}
