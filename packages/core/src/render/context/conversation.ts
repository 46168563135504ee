import { hash } from "node:crypto";
import { parseJson, stringifyJson } from "../../base/json/exact.ts";
import { asArray, asObject, asString, type Json, type JsonObject } from "../../base/json/value.ts";
import { wellFormed } from "../../base/text.ts";
import type { RecordedEvent } from "../../events/event.ts";
import { membersOf } from "../../report/params.ts";
import { contentText } from "../../session/content.ts";

// The stricter of the two APIs' rules, so that one conversation serves both.
const idCharsMax = 40;
const nameCharsMax = 64;
const turnCallsMax = 128;

export interface ToolUse {
  id: string;
  eventId: string;
  name: string;
  input: JsonObject;
  result?: { text: string; failed: boolean };
  denied?: boolean;
}

/** What one side says before the other answers. Only the agent's turns have calls. */
export interface Turn {
  role: "user" | "assistant";
  texts: string[];
  calls: ToolUse[];
}

/** Arranges a line's events into turns, each result with its call wherever it was recorded. */
export function turnsOf(events: readonly RecordedEvent[]): Turn[] {
  const calls = callsOf(events);
  const turns: Turn[] = [];
  const made = new Set<string>();
  let open: Turn | undefined;
  const turnOf = (role: Turn["role"]): Turn => {
    if (open?.role !== role || open.calls.length >= turnCallsMax) {
      open = { role, texts: [], calls: [] };
      turns.push(open);
    }
    return open;
  };
  const say = (role: Turn["role"], text: string): void => {
    if (/[^\s\p{Cc}]/u.test(text)) turnOf(role).texts.push(wellFormed(text));
  };
  for (const { id, type, data } of events) {
    if (type === "user.message") say("user", messageText(data));
    else if (type === "agent.message") say("assistant", messageText(data));
    else if (type === "tool.call") {
      turnOf("assistant").calls.push(calls.get(id) as ToolUse);
      made.add(id);
    } else if (type === "tool.result") {
      const callId = asString(data.toolCallId) ?? "";
      if (!calls.has(callId)) say("user", `[Tool result without a recorded call]\n${resultText(data)}`);
      // What the agent does after a result, it does knowing that result.
      else if (made.has(callId) && open?.calls.length) open = undefined;
    }
  }
  return turns;
}

function callsOf(events: readonly RecordedEvent[]): Map<string, ToolUse> {
  const calls = new Map<string, ToolUse>();
  const requested = new Map<string, string>();
  for (const { id, type, data } of events) {
    if (type === "tool.approval.requested") requested.set(id, asString(data.toolCallId) ?? "");
    if (type !== "tool.call") continue;
    const name = safeName(asString(data.tool) ?? "").slice(0, nameCharsMax) || "unknown_tool";
    calls.set(id, { id: toolUseId(id), eventId: id, name, input: inputOf(data.params) });
  }
  for (const { type, data } of events) {
    if (type === "tool.result") {
      const call = calls.get(asString(data.toolCallId) ?? "");
      if (call) call.result = { text: resultText(data), failed: data.status === "error" };
    } else if (type === "tool.approval.resolved") {
      const call = calls.get(requested.get(asString(data.approvalId) ?? "") ?? "");
      if (call) call.denied = data.decision === "denied";
    }
  }
  return calls;
}

const safeName = (name: string): string => name.replace(/[^A-Za-z0-9_-]/gu, "_");

/** The event's id where the APIs take it. No event id starts with `_`, so a hashed one is never another's. */
function toolUseId(eventId: string): string {
  const fits = eventId.length <= idCharsMax && safeName(eventId) === eventId;
  return fits ? eventId : `_${hash("sha256", eventId, "hex").slice(0, 32)}`;
}

function inputOf(params: Json | undefined): JsonObject {
  if (params === undefined || params === null) return {};
  // Neither API takes half a surrogate pair, and JSON.stringify escapes a surrogate only when it is alone.
  const json = stringifyJson(membersOf(params) ?? { input: params }).replace(
    /\\\\|\\ud[89a-f]../g,
    (found) => (found.length === 2 ? found : "\ufffd"),
  );
  return asObject(parseJson(json));
}

function messageText({ content, attachments }: JsonObject): string {
  const named = asArray(attachments).map((attachment) => {
    const { name, path, type } = asObject(attachment);
    return `[Attachment: ${asString(name) ?? asString(path) ?? asString(type) ?? "unnamed"}]`;
  });
  const empty = Array.isArray(content) && content.length === 0;
  return [empty ? "" : contentText(content), ...named].filter(Boolean).join("\n");
}

function resultText(data: JsonObject): string {
  const text = wellFormed(contentText(data.result ?? data.error));
  if (/[^\s\p{Cc}]/u.test(text)) return text;
  return data.status === "error" ? "[The tool failed with no output]" : "[No output]";
}

/** A call's result, or what stands for it when the line ends or moves on without one. */
export function answerOf({ result, denied }: ToolUse): { text: string; failed: boolean } {
  const text = denied
    ? "[Approval for this call was denied]"
    : "[No result was recorded: the call was interrupted, and may or may not have taken effect]";
  return result ?? { text, failed: true };
}
