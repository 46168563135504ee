import type { JsonObject } from "../../base/json/value.ts";
import type { Turn } from "./conversation.ts";

type Part =
  | { type: "text"; text: string }
  | { type: "tool-call"; toolCallId: string; toolName: string; input: JsonObject }
  | {
      type: "tool-result";
      toolCallId: string;
      toolName: string;
      output: { type: "text" | "error-text"; value: string };
    };

/** A `ModelMessage` of the Vercel AI SDK. */
export interface AiSdkMessage {
  role: "user" | "assistant" | "tool";
  content: Part[];
}

/** The SDK refuses system messages among the others unless it is told not to, so later system text is the user's. */
export function aiSdkMessages(turns: readonly Turn[]): AiSdkMessage[] {
  return turns.flatMap(({ role, texts, calls }): AiSdkMessage[] => {
    const said = texts.map(({ text }): Part => ({ type: "text", text }));
    if (role !== "assistant") return said.map((part) => ({ role: "user", content: [part] }));
    if (calls.length === 0) return [{ role, content: said }];
    const made = calls.map(
      ({ id, name, input }): Part => ({ type: "tool-call", toolCallId: id, toolName: name, input }),
    );
    const results = calls.map(
      ({ id, name, answer }): Part => ({
        type: "tool-result",
        toolCallId: id,
        toolName: name,
        output: { type: answer.failed ? "error-text" : "text", value: answer.text },
      }),
    );
    return [
      { role, content: [...said, ...made] },
      { role: "tool", content: results },
    ];
  });
}
