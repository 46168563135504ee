import {
  asArray,
  asObject,
  asString,
  type Json,
  type JsonObject,
  measureValue,
  parseJson,
  skipSpace,
} from "@trajectory/core";
import { firstOf } from "./attributes.ts";
import { otlpLimits } from "./limits.ts";
import type { Span } from "./request.ts";

interface Message {
  role: string;
  parts: JsonObject[];
}

/** Something new that a span shows to have been said. */
export interface Utterance {
  type: "user.message" | "agent.message" | "agent.thinking";
  data: { content: string; attachments?: Json[] };
  /** Its place in the span's input or output. */
  position: number;
}

const toolPart = /^(server_)?(tool|function)[-_]/;
const thinkingPart = /^(reasoning|thinking)$/;

/**
 * A model span repeats the whole history. What is new is the user's input since the model last spoke,
 * and the span's own output. Requests for tools are left to the tools' spans.
 */
export function utterancesOf(span: Span): Utterance[] {
  const input = inputOf(span);
  const fresh = input.findLastIndex(({ role }) => /^(assistant|model|ai)$/.test(role)) + 1;
  const asked = input.flatMap(({ role, parts }, position) =>
    position >= fresh && /^(user|human)$/.test(role) ? utterance("user.message", parts, position) : [],
  );
  const answered = outputOf(span).flatMap(({ parts }, position) => {
    const isThought = ({ type }: JsonObject): boolean => thinkingPart.test(asString(type) ?? "");
    return [
      ...utterance("agent.thinking", parts.filter(isThought), position),
      ...utterance(
        "agent.message",
        parts.filter((part) => !isThought(part)),
        position,
      ),
    ];
  });
  return [...asked, ...answered];
}

function utterance(type: Utterance["type"], parts: JsonObject[], position: number): Utterance[] {
  const textOf = (part: JsonObject): string | undefined =>
    /^(|(input_|output_)?text|reasoning|thinking)$/.test(asString(part.type) ?? "")
      ? asString(part.content ?? part.text ?? part.thinking)
      : undefined;
  const spoken = parts.filter(
    (part) => !toolPart.test(asString(part.type) ?? "") && !part.function_call && !part.function_response,
  );
  const content = spoken.flatMap((part) => textOf(part) || []).join("\n");
  const attachments = spoken.filter((part) => textOf(part) === undefined);
  if (!content && attachments.length === 0) return [];
  return [{ type, position, data: attachments.length > 0 ? { content, attachments } : { content } }];
}

/** The messages under the first convention that has any. */
const firstList = (...readers: (() => Message[])[]): Message[] =>
  readers.reduce<Message[]>((found, read) => (found.length > 0 ? found : read()), []);

function inputOf({ attributes }: Span): Message[] {
  return firstList(
    () => listed(firstOf(attributes, "gen_ai.input.messages", "ai.prompt.messages")),
    () => flattened(attributes, /^llm\.input_messages\.(\d+)\.message\.(.+)$/),
    () => flattened(attributes, /^gen_ai\.prompt\.(\d+)\.(.+)$/),
    () => listed(asObject(decoded(attributes["gcp.vertex.agent.llm_request"])).contents),
  );
}

function outputOf({ attributes }: Span): Message[] {
  const vercel = [
    { type: "reasoning", text: attributes["ai.response.reasoning"] },
    { type: "text", text: firstOf(attributes, "ai.response.text", "ai.response.object") },
  ].filter(({ text }) => text);
  return firstList(
    () => listed(attributes["gen_ai.output.messages"]),
    () => flattened(attributes, /^llm\.output_messages\.(\d+)\.message\.(.+)$/),
    () => flattened(attributes, /^gen_ai\.completion\.(\d+)\.(.+)$/),
    () => (vercel.length > 0 ? [{ role: "assistant", parts: vercel }] : []),
    () => listed([asObject(decoded(attributes["gcp.vertex.agent.llm_response"])).content ?? null]),
  );
}

/** A structure, which may have come as JSON text. Text that an SDK cut short yields nothing. */
function decoded(value: Json | undefined): Json | undefined {
  if (typeof value !== "string") return value;
  const { valueNestingMax } = otlpLimits;
  if (measureValue(value, skipSpace(value, 0), valueNestingMax).depth > valueNestingMax) return undefined;
  try {
    return parseJson(value);
  } catch {
    return undefined;
  }
}

function listed(value: Json | undefined): Message[] {
  return asArray(decoded(value))
    .map(asObject)
    .map(({ role, parts, content }) => ({ role: asString(role) ?? "", parts: partsOf(parts ?? content) }));
}

function partsOf(content: Json | undefined): JsonObject[] {
  const parts = Array.isArray(content) ? content : content ? [content] : [];
  return parts.map((part) => (typeof part === "string" ? { text: part } : asObject(part)));
}

/** Messages spelled out as one attribute for each field. `pattern` captures the index and the field. */
function flattened(attributes: JsonObject, pattern: RegExp): Message[] {
  return grouped(attributes, pattern).map((fields) => {
    const blocks = decoded(asString(fields.content)?.startsWith('[{"type"') ? fields.content : undefined);
    return {
      role: asString(fields.role) ?? "",
      parts: [
        ...partsOf(blocks ?? fields.content),
        ...grouped(fields, /^contents\.(\d+)\.message_content\.(.+)$/),
      ],
    };
  });
}

function grouped(attributes: JsonObject, pattern: RegExp): JsonObject[] {
  const groups = new Map<number, [string, Json | undefined][]>();
  for (const [key, value] of Object.entries(attributes)) {
    const [, index, field] = pattern.exec(key) ?? [];
    if (field === undefined) continue;
    const group = groups.get(Number(index)) ?? [];
    groups.set(Number(index), group);
    group.push([field, value]);
  }
  return [...groups].sort(([a], [b]) => a - b).map(([, fields]) => Object.fromEntries(fields));
}
