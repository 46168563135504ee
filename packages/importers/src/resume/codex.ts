import { join } from "node:path";
import { padded } from "@trajectory/core";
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

/**
 * The rollout is a paginated one, because only those say which commands a script ran and which call started a
 * subagent. It has no token counts, so Codex's running total starts again at nothing.
 */
function* rowsOf({ history, sessionId, uuid, now, cwd }: LogRequest): Generator<object> {
  const timestamp = new Date(now).toISOString();
  let ordinal = 0;
  const row = (type: string, payload: object, trajectory = {}): object => ({
    trajectory,
    timestamp,
    ordinal: ordinal++,
    type,
    payload,
  });
  const { system } = history;
  const meta = {
    id: uuid,
    timestamp,
    cwd,
    // Codex would go on calling itself by any name that stood here.
    originator: "",
    cli_version: "",
    source: "cli",
    history_mode: "paginated",
    base_instructions: system && codexStore.takesSystemPrompt(history) ? { text: system } : undefined,
  };
  yield row("session_meta", meta, { sessionId, agentSessionId: uuid });
  for (const [at, round] of history.rounds().entries()) {
    // The time in a turn's id shows that it is a copy when a subagent's rollout repeats it.
    const turn_id = uuid.slice(0, -12) + padded(at);
    yield row("event_msg", { type: "task_started", turn_id });
    for (const { role, texts, calls } of round) {
      for (const { text, event } of texts) {
        const content = role === "user" ? inputOf(text, imageUrls(event)) : [{ type: "output_text", text }];
        yield row("response_item", { type: "message", role, content }, history.markOf(event));
        if (role === "user" && event.type !== "user.message") continue;
        // Codex sends the model the items, and shows the user these notifications.
        const [type, part] = role === "user" ? ["UserMessage", "text"] : ["AgentMessage", "Text"];
        const item = { type, id: `resumed-${ordinal}`, content: [{ type: part, text }] };
        yield row("event_msg", {
          type: "item_completed",
          thread_id: uuid,
          turn_id,
          item,
          completed_at_ms: now,
        });
      }
      const exchanges = calls.map((call) => exchangeOf(call, history));
      for (const { call } of exchanges) yield row("response_item", call);
      for (const { output } of exchanges) yield row("response_item", output);
    }
    yield row("event_msg", { type: "task_complete", turn_id, last_agent_message: null });
  }
}

function exchangeOf({ id, name, input, arguments: json, event, answer }: ToolUse, history: History) {
  const own = history.agentOf(event) === "codex";
  const { params } = event.data;
  // Codex's own results say in their text that they failed.
  const text = own ? answer.text : unflaggedText(answer);
  const images = imageUrls(answer.event);
  const [type, given] =
    own && typeof params === "string"
      ? ["custom_tool_call", { input: input.input ?? params }]
      : ["function_call", { arguments: json }];
  return {
    call: { type, call_id: id, name, ...given },
    output: { type: `${type}_output`, call_id: id, output: images.length > 0 ? inputOf(text, images) : text },
  };
}
