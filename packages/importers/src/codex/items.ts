import { asObject, asString, type Json, type JsonObject } from "@trajectory/core";
import { digest, eventIdOf } from "../ids.ts";
import { decodeArguments, messageData, resultOf, type Transcript } from "../transcript.ts";

/** Context that Codex gives the model in the user's role. */
const injected =
  /^\s*(?:<(?:user_instructions|environment_context|user_shell_command|turn_aborted)>|# AGENTS\.md instructions)/;

export const isInjected = (text: string): boolean => injected.test(text);

/** The working folder that a row names. Codex tells the model of a move before it writes the turn's context. */
export function folderOf(row: JsonObject, payload: JsonObject): string | undefined {
  if (row.type === "session_meta" || row.type === "turn_context") return asString(payload.cwd);
  const text = payload.role === "user" ? messageData(payload.content).content : "";
  const environment = isInjected(text) ? text.search(/^<environment_context>/m) : -1;
  const named = environment < 0 ? undefined : /<cwd>([^<\n]+)<\/cwd>/.exec(text.slice(environment))?.[1];
  // Some releases escape the path as XML and some do not, so the turn's context has to settle such a one.
  return named?.includes("&") ? undefined : named;
}

const exitLine = /^(?:Process exited with code|Exit code:) (-?\d+)/m;
/** How Codex answers a call that it did not run. */
const notRun = /^(?:apply_patch verification failed|(?:patch|exec command) rejected|aborted\b)/;

/** Outputs have no error flag. An exit code counts only in the header, since a command can print anything. */
function statusOf(output: Json | undefined): string {
  const decoded = asObject(decodeArguments(output));
  const text = messageData(output).content;
  const headerEnd = text.search(/^Output:/m);
  const inHeader = Number(exitLine.exec(text.slice(0, Math.max(headerEnd, 0)))?.[1] ?? 0);
  if ((asObject(decoded.metadata).exit_code ?? inHeader) !== 0 || text.startsWith("Script failed"))
    return "error";
  return notRun.test(text) ? "not_run" : "success";
}

/** Maps an item of the model's input or output, and returns whether it had an event type. */
export function readItem(item: JsonObject, transcript: Transcript): boolean {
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
    transcript.call(callId ?? digest(item), asString(name) ?? type.slice(0, -"_call".length), params);
  } else if (type.endsWith("_output")) {
    const output = item.output ?? item.tools;
    transcript.result(callId, { status: statusOf(output), result: resultOf(output) });
  } else return false;
  return true;
}
