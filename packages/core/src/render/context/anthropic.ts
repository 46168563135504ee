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

/** The API has no system role among the messages, so opening system text joins the prompt, and the rest is the user's. */
export function anthropicConversation(
  turns: readonly Turn[],
  prompt: string | undefined,
): { system?: string; messages: AnthropicMessage[] } {
  const opening = turns[0]?.role === "system" ? turns[0].texts : [];
  const system = [prompt ?? [], opening].flat().join("\n\n");
  return { ...(system && { system }), messages: messagesOf(turns.slice(opening.length > 0 ? 1 : 0)) };
}

/** Roles alternate from `user`, and a turn's results open the message after it. */
function messagesOf(turns: readonly Turn[]): AnthropicMessage[] {
  const messages: AnthropicMessage[] = [];
  const add = (role: AnthropicMessage["role"], block: AnthropicBlock): void => {
    const last = messages.at(-1);
    if (last?.role === role) last.content.push(block);
    else messages.push({ role, content: [block] });
  };
  if (turns[0]?.role === "assistant") add("user", { type: "text", text: "[Start of the session]" });
  for (const { role: speaker, texts, calls } of turns) {
    const role = speaker === "assistant" ? speaker : "user";
    for (const text of texts) add(role, { type: "text", text });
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
