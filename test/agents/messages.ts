/**
 * One thing that a model is told: a text, a call or a result. APIs group these into messages differently and
 * `context` renames calls, so a request and a context are compared as lists of these.
 */
export type Message =
  | { role: "system" | "user" | "assistant"; text: string }
  | { role: "call"; name: string; input: unknown }
  | { role: "result"; text: string };

const textOf = (content): string =>
  Array.isArray(content) ? content.flatMap((part) => part.text ?? []).join("\n") : (content ?? "");

/** The messages of a Responses request, a Chat Completions request, or a `context` in the openai format. */
export function messagesOf({ instructions, input, messages }): Message[] {
  const items = messages ?? (typeof input === "string" ? [{ role: "user", content: input }] : input);
  return [{ role: "system", content: instructions }, ...items].flatMap((item): Message[] => {
    if (item.type === "function_call") return [callOf(item)];
    if (item.type === "custom_tool_call")
      return [{ role: "call", name: item.name, input: { input: item.input } }];
    if (item.role === "tool" || item.type?.endsWith("_output"))
      return [{ role: "result", text: textOf(item.output ?? item.content) }];
    const text = item.role ? textOf(item.content) : "";
    const said = text ? [{ role: item.role === "developer" ? "system" : item.role, text }] : [];
    return [...said, ...(item.tool_calls ?? []).map((call) => callOf(call.function))];
  });
}

const callOf = (call): Message => ({ role: "call", name: call.name, input: JSON.parse(call.arguments) });
