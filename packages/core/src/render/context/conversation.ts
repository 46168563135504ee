import { hash } from "node:crypto";
import { parseJson, stringifyJson } from "../../base/json/exact.ts";
import { asArray, asObject, asString, type Json, type JsonObject } from "../../base/json/value.ts";
import { wellFormed } from "../../base/text.ts";
import type { RecordedEvent } from "../../events/event.ts";
import { membersOf } from "../../session/action.ts";
import { contentText, resultText } from "../../session/content.ts";
import type { Call, Fact } from "../../session/facts.ts";
import { SessionFold } from "../../session/fold.ts";
import { linkOf } from "../../session/pairing.ts";
import { judge } from "../../session/rules.ts";
import { customKindOf, roleOf } from "../../session/vocabulary/words.ts";

// The stricter of the two APIs' rules, so that one conversation serves both.
const idCharsMax = 40;
const nameCharsMax = 64;
const turnCallsMax = 128;

/** A call's result, or what stands for it when the line ends or moves on without one. */
export interface Answer {
  text: string;
  failed: boolean;
  standIn?: true;
  /** The text is known to be just what the model was shown. */
  verbatim?: true;
  /** The result, if one was recorded. */
  event?: RecordedEvent;
}

export interface ToolUse {
  id: string;
  event: RecordedEvent;
  name: string;
  input: JsonObject;
  /** `input` as JSON. */
  arguments: string;
  answer: Answer;
}

/** A text, and the event that holds it. */
export interface Said {
  text: string;
  event: RecordedEvent;
}

/** What one side says before the other answers. Only the agent's turns have calls. */
export interface Turn {
  role: "system" | "user" | "assistant";
  /** The reasoning that led to an agent's turn. */
  thoughts: Said[];
  texts: Said[];
  calls: ToolUse[];
}

const erasedText = "[Erased from the record]";

const hasWords = (text: string): boolean => /[^\s\p{Cc}]/u.test(text);

/** Arranges a line's events into turns, each result with its call wherever it was recorded. */
export function turnsOf(events: readonly RecordedEvent[]): Turn[] {
  const uses = toolUsesOf(events);
  const turns: Turn[] = [];
  const made = new Set<string>();
  let open: Turn | undefined;
  const thoughts: Said[] = [];
  const turnOf = (role: Turn["role"]): Turn => {
    if (open?.role !== role || open.calls.length >= turnCallsMax) {
      open = { role, thoughts: [], texts: [], calls: [] };
      turns.push(open);
    }
    // Reasoning that led to nothing before the user spoke again belongs to no turn.
    for (const thought of thoughts.splice(0)) if (role === "assistant") open.thoughts.push(thought);
    return open;
  };
  for (const event of events) {
    const say = (role: Turn["role"], recorded: string): void => {
      const text = event.erased ? erasedText : wellFormed(recorded);
      if (hasWords(text)) turnOf(role).texts.push({ text, event });
    };
    const { id, type, data } = event;
    const custom = customKindOf(event);
    if (type === "user.message") say("user", messageText(data));
    else if (type === "agent.message") say("assistant", messageText(data));
    else if (type === "agent.thinking") thoughts.push({ text: wellFormed(messageText(data)), event });
    else if (custom === "context" || custom === "compaction") {
      for (const message of custom === "context" ? [data] : asArray(data.messages).map(asObject))
        say(roleOf(message), messageText(message));
    } else if (type === "tool.call" && !made.has(id)) {
      turnOf("assistant").calls.push(uses.get(id) as ToolUse);
      made.add(id);
    } else if (type === "tool.result") {
      const callId = linkOf(event)?.id ?? "";
      if (!uses.has(callId))
        say("user", `[Tool result without a recorded call]\n${wellFormed(resultText(data))}`);
      // What the agent does after a result, it does knowing that result.
      else if (made.has(callId) && open?.calls.length) open = undefined;
    }
  }
  return turns;
}

/** Reading params is most of the fold's work. Here they only help to tell whether a call with no result was denied. */
function factsOf(events: readonly RecordedEvent[]): (Fact | undefined)[] {
  const folded = (dataOf: (event: RecordedEvent) => JsonObject): (Fact | undefined)[] => {
    const fold = new SessionFold();
    // Each event's position stands for its seq, since events have been moved and copied history has none.
    return events.map((event, seq) => fold.add({ ...event, seq, data: dataOf(event) }));
  };
  const facts = folded(({ data }) => (data.params === undefined ? data : { ...data, params: undefined }));
  const unanswered = facts.some((fact) => fact?.role === "call" && !fact.result);
  return unanswered && facts.some((fact) => fact?.role === "request") ? folded(({ data }) => data) : facts;
}

function toolUsesOf(events: readonly RecordedEvent[]): Map<string, ToolUse> {
  const facts = factsOf(events);
  const seen = new Map(
    events
      .filter((event) => customKindOf(event) === "outcome" && event.data.seen !== undefined)
      .map(({ data }) => [data.toolCallId, wellFormed(contentText(data.seen))]),
  );
  const uses = new Map<string, ToolUse>();
  for (const [at, event] of events.entries()) {
    const { id, type, data } = event;
    if (type !== "tool.call" || uses.has(id)) continue;
    const call = facts[at] as Call;
    const name = safeName(asString(data.tool) ?? "").slice(0, nameCharsMax) || "unknown_tool";
    const result = call.result && events[call.result.seq];
    const answer = answerOf(call, result?.data, result?.erased ? erasedText : (seen.get(id) ?? ""));
    answer.event = result;
    const [input, json] = inputOf(data.params);
    uses.set(id, { id: toolUseId(id), event, name, input, arguments: json, answer });
  }
  return uses;
}

function answerOf(call: Call, result: JsonObject | undefined, seen: string): Answer {
  const judgement = judge(call);
  const notRun = judgement.status === "not_run";
  const failed = judgement.failed || notRun;
  if (hasWords(seen)) return { text: seen, failed, verbatim: true };
  if (!result) {
    const text =
      judgement.approval === "denied"
        ? "[Approval for this call was denied]"
        : "[No result was recorded: the call was interrupted, and may or may not have taken effect]";
    return { text, failed: true, standIn: true };
  }
  const text = wellFormed(resultText(result));
  if (hasWords(text)) return { text, failed };
  if (notRun) return { text: "[The call was not run]", failed };
  return { text: failed ? "[The tool failed with no output]" : "[No output]", failed };
}

const safeName = (name: string): string => name.replace(/[^A-Za-z0-9_-]/gu, "_");

/** The event's id where the APIs take it. No event id starts with `_`, so a hashed one is never another's. */
function toolUseId(eventId: string): string {
  const fits = eventId.length <= idCharsMax && safeName(eventId) === eventId;
  return fits ? eventId : `_${hash("sha256", eventId, "hex").slice(0, 32)}`;
}

function inputOf(params: Json | undefined): [input: JsonObject, json: string] {
  const input = params === undefined || params === null ? {} : (membersOf(params) ?? { input: params });
  const json = stringifyJson(input);
  if (!json.includes("\\ud")) return [input, json];
  // No API takes half a surrogate pair, and JSON.stringify escapes a surrogate only when it is alone.
  const mended = json.replace(/\\\\|\\ud[89a-f]../g, (found) => (found.length === 2 ? found : "\ufffd"));
  return [asObject(parseJson(mended)), mended];
}

function messageText({ content, attachments }: JsonObject): string {
  const named = asArray(attachments).map((attachment) => {
    const { name, path, type } = asObject(attachment);
    return `[Attachment: ${asString(name) ?? asString(path) ?? asString(type) ?? "unnamed"}]`;
  });
  const empty = Array.isArray(content) && content.length === 0;
  return [empty ? "" : contentText(content), ...named].filter(Boolean).join("\n");
}
