import { join } from "node:path";
import { stringifyJson } from "@trajectory/core";
import type { RecordedEvent } from "@trajectory/core/events";
import { type ToolUse, unflaggedText } from "@trajectory/core/render";
import { type History, imagesOf } from "./history.ts";
import { type AgentStore, jsonLines, type LogRequest } from "./store.ts";

/** Where, under Codex's home, we put a rollout that was made at this time. */
export const rolloutFolder = (ms: number): string =>
  join("sessions", ...new Date(ms).toISOString().slice(0, 10).split("-"));

export const codexStore: AgentStore = {
  agent: "codex",
  takesImages: true,
  // Codex keeps a thread's system prompt for as long as the thread lasts.
  takesSystemPrompt: ({ config }) => config.agent === "codex",
  // The API takes reasoning back only in its own encrypted form.
  takesReasoning: () => false,
  async logOf(request) {
    const { uuid, now, home } = request;
    const time = new Date(now).toISOString().slice(0, 19).replaceAll(":", "-");
    const path = join(home, rolloutFolder(now), `rollout-${time}-${uuid}.jsonl`);
    return { agentSessionId: uuid, path, content: jsonLines(rowsOf(request)) };
  },
};

const imageUrls = (event: RecordedEvent | undefined): string[] =>
  imagesOf(event).map(({ mediaType, base64 }) => `data:${mediaType};base64,${base64}`);

const inputOf = (text: string, images: string[]): object[] => [
  { type: "input_text", text },
  ...images.map((image_url) => ({ type: "input_image", image_url })),
];

/** There are no token counts among the rows, so Codex's running total starts again at nothing. */
function* rowsOf({ history, sessionId, uuid, now, cwd }: LogRequest): Generator<object> {
  const timestamp = new Date(now).toISOString();
  const row = (type: string, payload: object, trajectory = {}) => ({ trajectory, timestamp, type, payload });
  const { system } = history;
  const meta = {
    id: uuid,
    timestamp,
    cwd,
    originator: "trajectory",
    cli_version: "",
    source: "cli",
    base_instructions: system && codexStore.takesSystemPrompt(history) ? { text: system } : undefined,
  };
  yield row("session_meta", meta, { sessionId, agentSessionId: uuid });
  for (const { role, texts, calls } of history.turns) {
    for (const { text, event } of texts) {
      const content = role === "user" ? inputOf(text, imageUrls(event)) : [{ type: "output_text", text }];
      yield row("response_item", { type: "message", role, content }, history.markOf(event));
      // Codex shows the user these notifications, and sends the model the items.
      if (event.type === "user.message") yield row("event_msg", { type: "user_message", message: text });
      else if (role === "assistant") yield row("event_msg", { type: "agent_message", message: text });
    }
    const exchanges = calls.map((call) => exchangeOf(call, history));
    for (const { call } of exchanges) yield row("response_item", call);
    for (const { output } of exchanges) yield row("response_item", output);
  }
}

function exchangeOf({ id, name, input, event, answer }: ToolUse, history: History) {
  const own = history.agentOf(event) === "codex";
  const { params } = event.data;
  // Codex's own results say in their text that they failed.
  const text = own ? answer.text : unflaggedText(answer);
  const images = imageUrls(answer.event);
  const [type, given] =
    own && typeof params === "string"
      ? ["custom_tool_call", { input: input.input ?? params }]
      : ["function_call", { arguments: stringifyJson(input) }];
  return {
    call: { type, call_id: id, name, ...given },
    output: { type: `${type}_output`, call_id: id, output: images.length > 0 ? inputOf(text, images) : text },
  };
}
