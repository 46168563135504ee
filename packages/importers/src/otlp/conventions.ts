/** What kind of work a span is, which session it names and how it ended, under each convention's spellings. */
import { asObject, asString, type JsonObject } from "@trajectory/core";
import { digest, sessionIdOf } from "../ids.ts";
import { decoded, firstOf, nameOf, wordOf } from "./attributes.ts";
import type { Span } from "./request.ts";

/** The spellings that release 0.1.0 read too. It put a trace that had none of them in the trace's own session. */
const mainConversationKeys = [
  "gen_ai.conversation.id",
  "session.id",
  "ai.telemetry.metadata.sessionId",
  "ai.telemetry.metadata.session_id",
  "ai.telemetry.metadata.conversationId",
  "traceloop.association.properties.session_id",
];

const otherConversationKeys = [
  "gen_ai.session.id",
  "gcp.vertex.agent.session_id",
  "langfuse.session.id",
  "langsmith.metadata.thread_id",
  "langsmith.trace.session_id",
  "traceloop.association.properties.thread_id",
  "traceloop.association.properties.conversation_id",
];

type Attributed = Pick<Span, "attributes" | "resource">;

const named = ({ attributes, resource }: Attributed, keys: string[]): string | undefined =>
  nameOf(attributes, ...keys) ?? nameOf(resource.attributes, ...keys);

/** The id of the session that the span or its resource names. */
export function conversationOf(item: Attributed): string | undefined {
  const name = named(item, mainConversationKeys) ?? named(item, otherConversationKeys);
  return name && sessionIdOf(name);
}

export const hasMainConversationKey = (item: Attributed): boolean => !!named(item, mainConversationKeys);

export const traceSessionId = (traceId: string): string => `trace-${traceId}`;

const modelKeys = [
  "gen_ai.response.model",
  "gen_ai.request.model",
  "llm.model_name",
  "ai.model.id",
  "langfuse.observation.model.name",
];

export const modelOf = ({ attributes }: Span): string | undefined => nameOf(attributes, ...modelKeys);

/** One call of a model, one run of a tool, or a span around several of these, such as an agent's run. */
export type SpanKind = "model" | "tool" | "wrapper";

const kindKeys = [
  "gen_ai.operation.name",
  "openinference.span.kind",
  "traceloop.span.kind",
  "gen_ai.span.kind",
  "langsmith.span.kind",
  "langfuse.observation.type",
  "ai.operationId",
];

const kindWords: [SpanKind, RegExp][] = [
  ["tool", /^((gen_ai\.)?execute[_-]tool|tool([._]call)?|tools\/call|ai\.toolcall)$/],
  [
    "model",
    /^(chat(\.completions)?|generate_content|text_completion|llm|generation|call_llm|ai\.\w+\.do\w+)$/,
  ],
  [
    "wrapper",
    /^(invoke_(agent|workflow)|agent(_step)?|chain|workflow|task|execute_event_loop_cycle|ai\.\w+)$/,
  ],
];

const kindIn = (words: string[]): SpanKind | undefined =>
  kindWords.find(([, pattern]) => words.some((word) => pattern.test(word)))?.[0];

/** Google ADK adds a tool span after parallel calls, and OpenAI Agents one for listing an MCP server's tools. */
const isBookkeeping = ({ attributes, name }: Span): boolean =>
  /\(merged( tools)?\)$/.test(nameOf(attributes, "gen_ai.tool.name", "tool.name") ?? name) ||
  name === "mcp_tools";

export function kindOf(span: Span): SpanKind | undefined {
  const { attributes, name } = span;
  const firstWord = name.split(" ", 1)[0]?.toLowerCase() ?? "";
  const words = kindKeys.flatMap((key) => wordOf(attributes, key) ?? []);
  // A span of another kind, such as a guardrail's, may use `tool.name` for the tool that it is about.
  const toolKeys = ["gen_ai.tool.name", "ai.toolCall.name", ...(words.length === 0 ? ["tool.name"] : [])];
  const kind =
    kindIn(words) ??
    // Pydantic AI and Koog name the tool and no operation.
    (nameOf(attributes, ...toolKeys) ? "tool" : undefined) ??
    // A plain word such as "task" or "tool" is too common in a span's name to mean anything.
    kindIn(/[._]/.test(firstWord) ? [firstWord] : []) ??
    (name === "agent run" ? "wrapper" : undefined);
  return kind === "tool" && isBookkeeping(span) ? undefined : kind;
}

/**
 * LangGraph gives each span the path of the graph nodes above it. Returns a key for the innermost `tools` node
 * that encloses the span's own node, which marks a subagent's work, and a key for the span's own node.
 */
export function graphNodesOf({ attributes }: Span): { enclosingTool?: string; own?: string } {
  const metadata = asString(attributes.metadata);
  const path =
    asString(metadata?.includes("langgraph_") && asObject(decoded(metadata)).langgraph_checkpoint_ns) ??
    asString(attributes["traceloop.association.properties.langgraph_checkpoint_ns"]);
  if (!path) return {};
  const nodes = path.split("|");
  const enclosing = nodes.slice(0, nodes.slice(0, -1).findLastIndex((node) => node.startsWith("tools:")) + 1);
  return { enclosingTool: enclosing.length > 0 ? digest(enclosing) : undefined, own: digest(nodes) };
}

export type Failure = {
  message: string;
  code?: string;
  /** The framework threw in order to wait for a person, so nothing went wrong. */
  pause?: true;
};

const pauses = /^(?:\w+\.)*(GraphInterrupt|NodeInterrupt|ApprovalRequired|CallDeferred)\b/m;

/** An exception event alone is no failure, because the span may have handled it. */
export function failureOf({ attributes, events, failed, statusMessage, name }: Span): Failure | undefined {
  const flagged = firstOf(attributes, "error.type") ?? /^error$/.exec(wordOf(attributes, ...levelKeys) ?? "");
  if (!failed && flagged === null) return undefined;
  const exception: JsonObject = events.findLast((event) => event.name === "exception")?.attributes ?? {};
  const code = nameOf(attributes, "error.type") ?? nameOf(exception, "exception.type");
  const message = statusMessage ?? asString(exception["exception.message"]) ?? code ?? `${name} failed`;
  // LangGraph throws this to hand control to a parent graph.
  if (/^(\w+\.)*ParentCommand\b/m.test(`${code}\n${message}`)) return undefined;
  return { message, code, pause: pauses.test(code ?? "") || pauses.test(message) || undefined };
}

const levelKeys = ["otel.status_code", "langfuse.observation.level"];
