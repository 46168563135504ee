/** Small OTLP requests in the JSON form. */

export const startMs = Date.UTC(2026, 2, 1);
export const nanos = (offsetMs: number) => `${startMs + offsetMs}000123`;
export const traceId = (n: number) => n.toString(16).padStart(32, "0");
export const spanId = (n: number) => n.toString(16).padStart(16, "0");

export function anyValue(value) {
  if (Array.isArray(value)) return { arrayValue: { values: value.map(anyValue) } };
  if (typeof value === "object") return { kvlistValue: { values: keyValues(value) } };
  if (typeof value === "number") return { intValue: String(value) };
  return typeof value === "boolean" ? { boolValue: value } : { stringValue: value };
}

export const keyValues = (attributes) =>
  Object.entries(attributes).map(([key, value]) => ({ key, value: anyValue(value) }));

export function span(trace: number, id: number, parent: number, attributes = {}, fields = {}) {
  return {
    traceId: traceId(trace),
    spanId: spanId(id),
    parentSpanId: parent ? spanId(parent) : "",
    name: `span ${id}`,
    startTimeUnixNano: nanos(id * 100),
    endTimeUnixNano: nanos(id * 100 + 50),
    attributes: keyValues(attributes),
    ...fields,
  };
}

const resource = { attributes: keyValues({ "service.name": "helper" }) };

export const traces = (...spans) => ({ resourceSpans: [{ resource, scopeSpans: [{ spans }] }] });
export const logs = (...logRecords) => ({ resourceLogs: [{ resource, scopeLogs: [{ logRecords }] }] });

export const tokens = (input: number, output: number) => ({
  "gen_ai.usage.input_tokens": input,
  "gen_ai.usage.output_tokens": output,
});

export const toolAttributes = (name: string, params = {}) => ({
  "gen_ai.operation.name": "execute_tool",
  "gen_ai.tool.name": name,
  "gen_ai.tool.call.arguments": JSON.stringify(params),
  "gen_ai.tool.call.result": "done",
});

const text = (role: string, content: string) => ({ role, parts: [{ type: "text", content }] });
const question = text("user", "Fix the 見出し");
const request = { role: "assistant", parts: [{ type: "tool_call", id: "c1", name: "file_edit" }] };
const response = { role: "tool", parts: [{ type: "tool_call_response", id: "c1", response: "done" }] };
const answer = text("assistant", "Fixed.");

const exchange = (input, output) => ({
  "gen_ai.request.model": "model-1",
  "gen_ai.input.messages": JSON.stringify(input),
  "gen_ai.output.messages": JSON.stringify([output]),
});

/** One turn as [id, parent, attributes], in the order in which its spans end. Spans 1 and 2 repeat usage. */
export const turn = (conversation: string, onEverySpan = false) =>
  [
    [
      3,
      2,
      { ...exchange([question], request), ...tokens(100, 10), "gen_ai.usage.cache_read.input_tokens": 40 },
    ],
    [
      2,
      1,
      {
        "gen_ai.operation.name": "generate_content",
        ...tokens(100, 10),
        "gen_ai.usage.cache_read.input_tokens": 40,
      },
    ],
    [4, 1, toolAttributes("file_edit", { path: "a.md" })],
    [5, 1, { ...toolAttributes("search"), "error.type": "Timeout" }],
    [6, 1, { ...exchange([question, request, response], answer), ...tokens(200, 20) }],
    [
      1,
      0,
      {
        ...exchange([question], answer),
        ...tokens(300, 30),
        "gen_ai.usage.cache_read.input_tokens": 40,
        "gen_ai.conversation.id": conversation,
      },
    ],
  ].map(([id, parent, own]) => [
    id,
    parent,
    onEverySpan ? { ...own, "gen_ai.conversation.id": conversation } : own,
  ]);

export const turnReport = {
  user_messages: 1,
  tool_calls: 2,
  tool_results: 2,
  tool_failures: 1,
  files_modified: ["a.md"],
  input_tokens: 300,
  cache_read_tokens: 40,
  output_tokens: 30,
};

/** The `events` field of a span, from pairs of a name and attributes. */
export const spanEvents = (...list) => ({
  events: list.map(([name, attributes]) => ({ name, attributes: keyValues(attributes) })),
});
