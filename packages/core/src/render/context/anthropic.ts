import type { JsonObject } from "../../base/json/value.ts";
import type { Turn } from "./conversation.ts";

export type AnthropicBlock =
  | { type: "text"; text: string }
  | { type: "tool_use"; id: string; name: string; input: JsonObject }
  | { type: "tool_result"; tool_use_id: string; content: string; is_error?: true };

/** A message of the Messages API. */
export interface AnthropicMessage {
  role: "user" | "assistant";
  content: AnthropicBlock[];
}

/** Roles alternate from `user`, a turn's results open the message after it, and system text is the user's. */
export function anthropicMessages(turns: readonly Turn[]): AnthropicMessage[] {
  const messages: AnthropicMessage[] = [];
  const add = (role: AnthropicMessage["role"], block: AnthropicBlock): void => {
    const last = messages.at(-1);
    if (last?.role === role) last.content.push(block);
    else messages.push({ role, content: [block] });
  };
  if (turns[0]?.role === "assistant") add("user", { type: "text", text: "[Start of the session]" });
  for (const { role: speaker, texts, calls } of turns) {
    const role = speaker === "assistant" ? speaker : "user";
    for (const { text } of texts) add(role, { type: "text", text });
    for (const { id, name, input } of calls) add(role, { type: "tool_use", id, name, input });
    for (const call of calls) {
      const { text, failed } = call.answer;
      add("user", {
        type: "tool_result",
        tool_use_id: call.id,
        content: text,
        ...(failed && { is_error: true }),
      });
    }
  }
  // A final assistant message is continued by the model, and may not end in white space.
  const last = messages.at(-1);
  const ending = last?.role === "assistant" ? last.content.at(-1) : undefined;
  if (ending?.type === "text") ending.text = ending.text.trimEnd();
  return messages;
}
