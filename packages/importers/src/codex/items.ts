import { asArray, asObject, asString, type JsonObject } from "@trajectory/core";
import { digest, eventIdOf } from "../ids.ts";
import { decodeArguments, messageData, type Transcript } from "../transcript.ts";
import type { CodexOutcomes } from "./outcomes.ts";

/** Context that Codex gives the model in the user's role. */
const injected =
  /^\s*(?:<(?:user_instructions|environment_context|user_shell_command|turn_aborted)>|# AGENTS\.md instructions)/;

export const isInjected = (text: string): boolean => injected.test(text);

/** Whether this is context that Codex gives each thread anew, unlike its account of what happened in this one. */
export const describesSurroundings = (text: string): boolean =>
  /^\s*(?:<(?:user_instructions|environment_context|recommended_plugins)>|# AGENTS\.md instructions)/.test(
    text,
  );

/** The thread that started the subagent with this header. */
export const spawnerOf = (meta: JsonObject): string | undefined =>
  asString(
    asObject(asObject(asObject(meta.source).subagent).thread_spawn).parent_thread_id ?? meta.parent_thread_id,
  );

/** The working folder that a row names. Codex tells the model of a move before it writes the turn's context. */
export function folderOf(row: JsonObject, payload: JsonObject): string | undefined {
  if (row.type === "session_meta" || row.type === "turn_context") return asString(payload.cwd);
  const text = payload.role === "user" ? messageData(payload.content).content : "";
  const environment = isInjected(text) ? text.search(/^<environment_context>/m) : -1;
  const named = environment < 0 ? undefined : /<cwd>([^<\n]+)<\/cwd>/.exec(text.slice(environment))?.[1];
  // Some releases escape the path as XML and some do not, so the turn's context has to settle such a one.
  return named?.includes("&") ? undefined : named;
}

/** Text that is wrapped whole in one of Codex's own tags, whose names are in snake case. */
const wrapped = /^<(skill|[a-z]+(?:_[a-z]+)+)[ >][\s\S]*<\/\1>$/;

/** Whether Codex wrote this message in the user's role. It has more wrappers with each release. */
export function isContext({ content }: JsonObject): boolean {
  const first = messageData(asArray(content)[0] ?? content).content.trim();
  return isInjected(first) || wrapped.test(first);
}

/** What the model is sent in place of its history after a compaction. */
export function compactedMessages({ replacement_history, message }: JsonObject): JsonObject[] {
  if (!Array.isArray(replacement_history)) return [{ role: "user", content: message }];
  return replacement_history
    .map(asObject)
    .flatMap(({ role, content }) =>
      role ? { role: role === "developer" ? "system" : role, content: messageData(content).content } : [],
    );
}

/** A call's tool as Codex's hook names it. The log keeps an MCP tool's server apart, as its namespace. */
function toolOf(item: JsonObject): string | undefined {
  const [name, namespace] = [asString(item.name), asString(item.namespace)];
  if (!name || !namespace?.startsWith("mcp__") || name.startsWith(namespace)) return name;
  return `${namespace.replace(/(?<!_)_+$/, "")}__${name.replace(/^_+/, "")}`;
}

const hostedCalls = new Set(["web_search_call", "image_generation_call"]);

/** Maps an item of the model's input or output, and returns whether it had an event type. */
export function readItem(item: JsonObject, transcript: Transcript, outcomes: CodexOutcomes): boolean {
  const type = asString(item.type) ?? "";
  const callId = asString(item.call_id ?? item.id);
  if (type === "message" && item.role === "assistant") {
    transcript.add(eventIdOf("message", item.id ?? item), "agent.message", messageData(item.content));
  } else if (type === "reasoning") {
    const content = [item.summary, item.content].map((part) => messageData(part).content).filter(Boolean);
    if (content.length === 0) return false;
    transcript.add(eventIdOf("message", item.id ?? item), "agent.thinking", { content: content.join("\n") });
  } else if (type.endsWith("_call")) {
    const { type: _type, id, call_id, name, ...rest } = item;
    const params = item.input ?? decodeArguments(item.arguments) ?? item.action ?? rest;
    // The provider runs these tools itself, so no output follows.
    if (hostedCalls.has(type) && item.status) {
      transcript.outcome(callId ?? digest(item), {
        status: item.status === "completed" ? "success" : item.status,
      });
    }
    transcript.call(callId ?? digest(item), toolOf(item) ?? type.slice(0, -"_call".length), params);
  } else if (type.endsWith("_output")) {
    outcomes.output(callId, item.output ?? item.tools);
  } else return false;
  return true;
}
