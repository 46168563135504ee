import { stringifyJson } from "../../base/json/exact.ts";
import type { Turn } from "./conversation.ts";

export interface OpenAiToolCall {
  id: string;
  type: "function";
  function: { name: string; arguments: string };
}

/** A message of the Chat Completions API. */
export type OpenAiMessage =
  | { role: "system" | "user"; content: string }
  | { role: "assistant"; content: string | null; tool_calls?: OpenAiToolCall[] }
  | { role: "tool"; tool_call_id: string; content: string };

export function openAiMessages(turns: readonly Turn[], system: string | undefined): OpenAiMessage[] {
  const opening: OpenAiMessage[] = system === undefined ? [] : [{ role: "system", content: system }];
  return opening.concat(turns.flatMap(messagesOf));
}

function messagesOf({ role, texts, calls }: Turn): OpenAiMessage[] {
  if (role !== "assistant") return texts.map((content) => ({ role, content }));
  const content = texts.join("\n\n");
  if (calls.length === 0) return [{ role, content }];
  const toolCalls = calls.map(
    ({ id, name, input }): OpenAiToolCall => ({
      id,
      type: "function",
      function: { name, arguments: stringifyJson(input) },
    }),
  );
  const answers = calls.map((call): OpenAiMessage => {
    const { text, failed, standIn, verbatim } = call.answer;
    // The format has no flag for a failure.
    return {
      role: "tool",
      tool_call_id: call.id,
      content: failed && !standIn && !verbatim ? `Error: ${text}` : text,
    };
  });
  return [{ role, content: content || null, tool_calls: toolCalls }, ...answers];
}
