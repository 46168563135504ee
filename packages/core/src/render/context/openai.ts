import type { Answer, Turn } from "./conversation.ts";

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

/** A result for a format that has no flag for a failure. */
export function unflaggedText({ text, failed, standIn, verbatim }: Answer): string {
  return failed && !standIn && !verbatim ? `Error: ${text}` : text;
}

function messagesOf({ role, texts, calls }: Turn): OpenAiMessage[] {
  if (role !== "assistant") return texts.map(({ text }) => ({ role, content: text }));
  const content = texts.map(({ text }) => text).join("\n\n");
  if (calls.length === 0) return [{ role, content }];
  const toolCalls = calls.map(
    ({ id, name, arguments: json }): OpenAiToolCall => ({
      id,
      type: "function",
      function: { name, arguments: json },
    }),
  );
  const answers = calls.map(
    ({ id, answer }): OpenAiMessage => ({ role: "tool", tool_call_id: id, content: unflaggedText(answer) }),
  );
  return [{ role, content: content || null, tool_calls: toolCalls }, ...answers];
}
