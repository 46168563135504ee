import { asObject, asString } from "../../base/json/value.ts";
import { wellFormed } from "../../base/text.ts";
import type { RecordedEvent } from "../../events/event.ts";
import type { LogRecord } from "../../events/record.ts";
import { channelOf } from "../../session/tally.ts";
import { type AnthropicMessage, anthropicMessages } from "./anthropic.ts";
import { turnsOf } from "./conversation.ts";
import { type OpenAiMessage, openAiMessages } from "./openai.ts";

export const contextFormats = ["openai", "anthropic"] as const;
export type ContextFormat = (typeof contextFormats)[number];

/** Tool inputs may hold an `ExactNumber`: write it with `stringifyJson`. */
export type Context = (
  | { format: "openai"; messages: OpenAiMessage[] }
  | { format: "anthropic"; system?: string; messages: AnthropicMessage[] }
) & {
  /** The event ids of calls that have no result on the line, and were closed with a stand-in. */
  closedCalls: string[];
};

/**
 * The records of one line as messages that a model's API accepts. Thinking is left out: neither API
 * takes it back without the provider's own signature.
 */
export async function buildContext(
  format: ContextFormat,
  blocks: AsyncIterable<LogRecord[]>,
): Promise<Context> {
  const events: RecordedEvent[] = [];
  let system: string | undefined;
  for await (const block of blocks) {
    for (const record of block) {
      const { type } = record.header;
      if (type === "session.created" || type === "session.config_changed") {
        const config = asObject(record.event.data.config);
        system = asString(config.system ?? config.systemPrompt ?? config.system_prompt) ?? system;
      } else if (type.startsWith("tool.") || type.endsWith(".message")) events.push(record.event);
    }
  }
  system = system?.trim() ? wellFormed(system) : undefined;
  const turns = turnsOf(withoutRetelling(events));
  const closedCalls = turns.flatMap(({ calls }) =>
    calls.filter(({ result }) => !result).map(({ eventId }) => eventId),
  );
  return format === "openai"
    ? { format, messages: openAiMessages(turns, system), closedCalls }
    : { format, ...(system !== undefined && { system }), messages: anthropicMessages(turns), closedCalls };
}

/** Where there is a transcript, the agent's telemetry only repeats it. */
function withoutRetelling(events: RecordedEvent[]): RecordedEvent[] {
  const main = events.filter(({ data }) => channelOf(data) === "main");
  return main.some(({ type }) => type === "agent.message" || type === "tool.call") ? main : events;
}
