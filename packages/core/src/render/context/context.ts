import { asArray, asObject, asString } from "../../base/json/value.ts";
import { wellFormed } from "../../base/text.ts";
import type { RecordedEvent } from "../../events/event.ts";
import type { LogRecord } from "../../events/record.ts";
import { contentText } from "../../session/content.ts";
import { inStatedOrder, inTelemetryOrder, isFromTelemetry } from "../../session/order.ts";
import { channelOf, customKindOf } from "../../session/vocabulary/words.ts";
import { type AiSdkMessage, aiSdkMessages } from "./ai-sdk.ts";
import { type AnthropicMessage, anthropicMessages } from "./anthropic.ts";
import { type Turn, turnsOf } from "./conversation.ts";
import { type OpenAiMessage, openAiMessages } from "./openai.ts";
import { type ResponsesItem, responsesItems } from "./responses.ts";

export const contextFormats = ["openai", "anthropic", "ai-sdk", "responses"] as const;
export type ContextFormat = (typeof contextFormats)[number];

/** Tool inputs may hold an `ExactNumber`: write it with `stringifyJson`. */
export type Context = (
  | { format: "openai"; messages: OpenAiMessage[] }
  | { format: "anthropic"; system?: string; messages: AnthropicMessage[] }
  | { format: "ai-sdk"; system?: string; messages: AiSdkMessage[] }
  | { format: "responses"; system?: string; messages: ResponsesItem[] }
) & {
  /** The event ids of calls that have no result on the line, and were closed with a stand-in. */
  closedCalls: string[];
};

/**
 * The records of one line as messages that a model's API accepts. Thinking is left out: no API
 * takes it back without the provider's own signature.
 */
export async function buildContext(
  format: ContextFormat,
  blocks: AsyncIterable<LogRecord[]>,
): Promise<Context> {
  const recorded: RecordedEvent[] = [];
  for await (const block of blocks) for (const { event } of block) recorded.push(withoutUnusedData(event));
  const conversation = conversationOf(recorded);
  const { system, turns } = conversation;
  const closedCalls = turns.flatMap(({ calls }) =>
    calls.filter(({ answer }) => answer.standIn).map(({ event }) => event.id),
  );
  if (format === "openai") return { format, messages: openAiMessages(turns, system), closedCalls };
  const { prompt, rest } = withOpeningInPrompt(conversation);
  const messages = messageWriters[format](rest);
  return { format, ...(prompt && { system: prompt }), messages, closedCalls } as Context;
}

const messageWriters = { anthropic: anthropicMessages, "ai-sdk": aiSdkMessages, responses: responsesItems };

export interface Conversation {
  system: string | undefined;
  turns: Turn[];
}

/** What the model has been sent by the end of a line. Every format, and every resumed log, is written from this. */
export function conversationOf(line: readonly RecordedEvent[]): Conversation {
  const recorded = line.map(withoutSubagentWork);
  const ordered = inStatedOrder(inTelemetryOrder(recorded), recorded);
  const events = withoutRetracted(ordered).flatMap(withCopiedHistory);
  return { system: systemPromptOf(events), turns: turnsOf(sinceCompaction(withoutRepeats(events))) };
}

/** For formats that take the system prompt apart from the messages. System text that opens them joins it. */
function withOpeningInPrompt({ system, turns }: Conversation): { prompt: string; rest: Turn[] } {
  const opening = turns[0]?.role === "system" ? turns[0].texts.map(({ text }) => text) : [];
  return {
    prompt: [system ?? [], opening].flat().join("\n\n"),
    rest: turns.slice(opening.length > 0 ? 1 : 0),
  };
}

const asPlace = (event: RecordedEvent): RecordedEvent => ({ ...event, type: "custom", data: {} });

/** A subagent whose work is recorded in its parent's session has a conversation of its own. */
function withoutSubagentWork(event: RecordedEvent): RecordedEvent {
  return typeof event.data.subagent === "string" ? asPlace(event) : event;
}

/** An event that the model was never sent is kept only as a place, which a later event may name. */
function withoutUnusedData(event: RecordedEvent): RecordedEvent {
  const { type } = event;
  const unused = type === "custom" ? customKindOf(event) === undefined : type === "agent.thinking";
  return unused ? asPlace(event) : withoutSubagentWork(event);
}

/** A retracted event from telemetry never happened. One from a transcript is copied history, which the model was sent. */
function withoutRetracted(events: RecordedEvent[]): RecordedEvent[] {
  const retractions = events.filter(
    (event) => isFromTelemetry(event) && customKindOf(event) === "retraction",
  );
  const retracted = new Set(retractions.map(({ data }) => data.eventId));
  return events.filter(({ id }) => !retracted.has(id));
}

/** An agent's own fork starts with a copy of its parent's history, which an importer keeps inside one event. */
function withCopiedHistory(event: RecordedEvent): RecordedEvent[] {
  if (customKindOf(event) !== "inherited") return [event];
  return asArray(event.data.events).map((copy) => {
    const { id, type, data } = asObject(copy);
    const copiedType = (asString(type) ?? "custom") as RecordedEvent["type"];
    return { ...event, id: asString(id) ?? event.id, type: copiedType, data: asObject(data) };
  });
}

function systemPromptOf(events: readonly RecordedEvent[]): string | undefined {
  let system: string | undefined;
  for (const { type, data } of events) {
    if (type !== "session.created" && type !== "session.config_changed") continue;
    const config = asObject(data.config);
    const prompt = config.system ?? config.systemPrompt ?? config.system_prompt;
    // The Messages API also takes its system prompt as a list of text blocks.
    system = (Array.isArray(prompt) && prompt.length > 0 ? contentText(prompt) : asString(prompt)) ?? system;
  }
  return system?.trim() ? wellFormed(system) : undefined;
}

/** Where there is a transcript, the agent's telemetry only repeats it. */
function withoutRepeats(events: RecordedEvent[]): RecordedEvent[] {
  const main = events.filter(({ data }) => channelOf(data) === "main");
  return main.some(({ type }) => type === "agent.message" || type === "tool.call") ? main : events;
}

/** A compaction replaces all that came before it, but for the events from its `keepFrom` on. */
function sinceCompaction(events: readonly RecordedEvent[]): RecordedEvent[] {
  let kept: RecordedEvent[] = [];
  for (const event of events) {
    if (customKindOf(event) !== "compaction") kept.push(event);
    else {
      const from = kept.findLastIndex(({ id }) => id === event.data.keepFrom);
      kept = [event, ...(from < 0 ? [] : kept.slice(from))];
    }
  }
  return kept;
}
