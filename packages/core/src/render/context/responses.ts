import type { Turn } from "./conversation.ts";
import { unflaggedText } from "./openai.ts";

/** An item of the Responses API's `input`. */
export type ResponsesItem =
  | { type: "message"; role: Turn["role"]; content: string }
  | { type: "function_call"; call_id: string; name: string; arguments: string }
  | { type: "function_call_output"; call_id: string; output: string };

export function responsesItems(turns: readonly Turn[]): ResponsesItem[] {
  return turns.flatMap(({ role, texts, calls }): ResponsesItem[] => [
    ...texts.map(({ text }) => ({ type: "message", role, content: text }) as const),
    ...calls.map(
      ({ id, name, arguments: json }) =>
        ({ type: "function_call", call_id: id, name, arguments: json }) as const,
    ),
    ...calls.map(
      ({ id, answer }) =>
        ({ type: "function_call_output", call_id: id, output: unflaggedText(answer) }) as const,
    ),
  ]);
}
