/** Finds a span's messages, wherever its instrumentation puts them. */
import { asArray, asObject, asString, isObject, type Json, type JsonObject } from "@trajectory/core";
import { decoded, firstOf } from "./attributes.ts";
import { type Message, messageOf } from "./messages.ts";
import type { Span } from "./request.ts";

export interface Content {
  system?: string;
  input: Message[];
  output: Message[];
}

/** Span events whose attributes stand in for the span's own. */
const detailEvents = /^gen_ai\.(client\.inference\.operation\.details|content\.(prompt|completion))$/;

type Source = (attributes: JsonObject, events: MessageEvents) => Json | undefined;

const inputSources: Source[] = [
  (attributes) => decoded(firstOf(attributes, "gen_ai.input.messages", "ai.prompt.messages")),
  (attributes) => langChainList(attributes, "input.value", "messages"),
  (attributes) => flattened(attributes, /^llm\.input_messages\.(\d+)\.message\.(.+)$/),
  (attributes) => flattened(attributes, /^gen_ai\.prompt\.(\d+)\.(.+)$/),
  (attributes) => asObject(decoded(attributes["gcp.vertex.agent.llm_request"])).contents,
  (_, events) => events.input,
  (attributes) => looseMessages(firstOf(attributes, "gen_ai.request.messages", "gen_ai.prompt"), "user"),
  (attributes) => asObject(decoded(attributes.request_data)).messages,
];

const outputSources: Source[] = [
  (attributes) => decoded(attributes["gen_ai.output.messages"]),
  (attributes) => langChainList(attributes, "output.value", "generations"),
  (attributes) => flattened(attributes, /^llm\.output_messages\.(\d+)\.message\.(.+)$/),
  (attributes) => flattened(attributes, /^gen_ai\.completion\.(\d+)\.(.+)$/),
  vercelOutput,
  (attributes) => asObject(decoded(attributes["gcp.vertex.agent.llm_response"])).content,
  (_, events) => events.output,
  (attributes) =>
    looseMessages(firstOf(attributes, "gen_ai.response.text", "gen_ai.completion"), "assistant"),
  (attributes) => asObject(decoded(attributes.response_data)).message,
];

/** A span's attributes, with those of the events that stand in for them. */
export function allAttributes(span: Pick<Span, "attributes" | "events">): JsonObject {
  const details = span.events.filter(({ name }) => detailEvents.test(name ?? ""));
  if (details.length === 0) return span.attributes;
  return Object.fromEntries([...details, span].flatMap((holder) => Object.entries(holder.attributes)));
}

export function contentOf(span: Pick<Span, "attributes" | "events">): Content {
  const attributes = allAttributes(span);
  const events = messageEvents(span);
  const firstFound = (sources: Source[]): Message[] => {
    for (const source of sources) {
      const found = source(attributes, events);
      const messages = isObject(found) ? [found] : asArray(found);
      if (messages.length > 0) return messages.map(messageOf);
    }
    return [];
  };
  const input = firstFound(inputSources);
  return { system: systemOf(attributes, input), input, output: firstFound(outputSources) };
}

const systemKeys = ["gen_ai.system_instructions", "gen_ai.agent.system_prompt", "system_prompt"];

/** The instructions that the span states apart, or else the system messages that open its input. */
function systemOf(attributes: JsonObject, input: Message[]): string | undefined {
  const stated =
    firstOf(attributes, ...systemKeys) ??
    asObject(asObject(decoded(attributes["gcp.vertex.agent.llm_request"])).config).system_instruction;
  const structure = decoded(stated);
  const parts = Array.isArray(structure) ? structure : (asObject(structure).parts ?? stated);
  const opening = input.findIndex(({ role }) => role !== "system");
  const messages = stated
    ? [messageOf({ role: "system", parts })]
    : input.slice(0, opening < 0 ? undefined : opening);
  const texts = messages.flatMap(({ parts }) =>
    parts.flatMap((part) => (part.kind === "text" ? part.text : [])),
  );
  return texts.join("\n") || undefined;
}

/**
 * OpenInference keeps LangChain's own objects beside the flattened messages. Only they have the ids of the calls
 * and the statuses of the results, and they survive an SDK's limit on the number of attributes.
 */
function langChainList(attributes: JsonObject, key: string, member: string): Json[] {
  const text = asString(attributes[key]);
  if (!text?.startsWith(`{"${member}"`) || attributes["openinference.span.kind"] !== "LLM") return [];
  const [list] = asArray(asObject(decoded(text))[member]);
  const messages = asArray(list).map((item) => asObject(item).message ?? item);
  return messages.every((message) => asObject(message).lc || asObject(message).data) ? messages : [];
}

function vercelOutput(attributes: JsonObject): Json | undefined {
  const parts = [
    { type: "reasoning", text: attributes["ai.response.reasoning"] },
    { type: "text", text: firstOf(attributes, "ai.response.text", "ai.result.text", "ai.response.object") },
  ].filter(({ text }) => text);
  const tool_calls = firstOf(attributes, "ai.response.toolCalls", "ai.result.toolCalls");
  return parts.length > 0 || tool_calls ? { role: "assistant", parts, tool_calls } : undefined;
}

/** An attribute that holds a list of messages, a request with such a list, or only the text of one message. */
function looseMessages(value: Json | undefined, role: string): Json | undefined {
  const structure = decoded(value);
  const list = asArray(asObject(structure).messages ?? structure);
  if (list.some((item) => asObject(item).role)) return list;
  return value && { role, content: list.length > 0 ? list : value };
}

/** Content blocks, where an emitter has put them in a field that is meant for text. */
function blocksIn(content: Json | undefined): Json | undefined {
  const isBlocks = /^\[\s*\{\s*"(type|text|toolUse|toolResult|reasoningContent|image|document|json)"/;
  return (isBlocks.test(asString(content) ?? "") && decoded(content)) || content;
}

/** Messages spelled out as one attribute for each field. `pattern` captures the index and the field. */
function flattened(attributes: JsonObject, pattern: RegExp): Json[] {
  return grouped(attributes, pattern).map((fields) => {
    const contents = grouped(fields, /^contents\.(\d+)\.message_content\.(.+)$/);
    const content = blocksIn(fields.content);
    const calls = grouped(fields, /^tool_calls\.(\d+)\.(?:tool_call\.)?(?:function\.)?(.+)$/);
    const name = firstOf(fields, "function_call_name", "function_call.name");
    if (name)
      calls.push({
        name,
        arguments: firstOf(fields, "function_call_arguments_json", "function_call.arguments"),
      });
    return {
      ...fields,
      content: contents.length > 0 ? [content ?? [], contents].flat() : content,
      tool_calls: calls.length > 0 ? calls : fields.tool_calls,
    };
  });
}

function grouped(attributes: JsonObject, pattern: RegExp): JsonObject[] {
  const groups = new Map<number, [string, Json | undefined][]>();
  for (const key of Object.keys(attributes)) {
    const [, index, field] = pattern.exec(key) ?? [];
    if (field === undefined) continue;
    const group = groups.get(Number(index)) ?? [];
    groups.set(Number(index), group);
    group.push([field, attributes[key]]);
  }
  return [...groups].sort(([a], [b]) => a - b).map(([, fields]) => Object.fromEntries(fields));
}

interface MessageEvents {
  input: JsonObject[];
  output: JsonObject[];
}

/** The GenAI conventions before 1.37 have an event for each message. Pydantic AI lists these in an attribute. */
export function messageEvents({ attributes, events }: Pick<Span, "attributes" | "events">): MessageEvents {
  const listed = asArray(decoded(attributes.events)).map(asObject);
  const all = [
    ...events,
    ...listed.map((fields) => ({ name: asString(fields["event.name"]), attributes: fields })),
  ];
  const found: MessageEvents = { input: [], output: [] };
  for (const { name = "", attributes: own } of all) {
    const [matched, role] = /^gen_ai\.(?:choice|(\w+)\.message)$/.exec(name) ?? [];
    if (!matched) continue;
    // Semantic Kernel and Koog put the event's body in one attribute.
    const fields = { ...own, ...asObject(decoded(firstOf(own, "gen_ai.event.content", "body"))) };
    const inner = isObject(fields.message) ? fields.message : { content: fields.message ?? fields.content };
    // Gemini's content is a whole message.
    const message = {
      role: role ?? "assistant",
      ...fields,
      ...inner,
      ...(asObject(inner.content).parts ? asObject(inner.content) : {}),
    };
    found[role ? "input" : "output"].push({ ...message, content: blocksIn(inner.content) });
  }
  // Koog records the model's answer as a last assistant message, and not as a choice.
  while (found.input.at(-1)?.role === "assistant" && all.every(({ name }) => name !== "gen_ai.choice"))
    found.output.unshift(...found.input.splice(-1));
  return found;
}
