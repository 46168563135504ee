import { randomUUID } from "node:crypto";
import { join } from "node:path";
import { stringifyJson } from "@trajectory/core";
import type { RecordedEvent } from "@trajectory/core/events";
import { synthetic } from "../claude-code/rows.ts";
import { imagesOf } from "./history.ts";
import { type AgentStore, jsonLines, type LogRequest } from "./store.ts";

/** Claude Code cuts a folder's name to this length, and adds a hash. */
const folderCharsMax = 200;

/** The rows have the shape of recorded transcripts. They have not been tried with the real program. */
export const claudeCodeStore: AgentStore = {
  agent: "claude-code",
  takesImages: true,
  takesSystemPrompt: () => false,
  // The API takes thinking back only with its signature, which is not recorded.
  takesReasoning: () => false,
  async logOf(request) {
    const { uuid, home, cwd } = request;
    const folder = cwd.replace(/[^A-Za-z0-9]/g, "-").slice(0, folderCharsMax);
    const path = join(home, "projects", folder, `${uuid}.jsonl`);
    return { agentSessionId: uuid, path, content: jsonLines(rowsOf(request), stringifyJson) };
  },
};

function contentOf(text: string, event: RecordedEvent | undefined): string | object[] {
  const images = imagesOf(event).map(({ mediaType, base64 }) => ({
    type: "image",
    source: { type: "base64", media_type: mediaType, data: base64 },
  }));
  return images.length > 0 ? [{ type: "text", text }, ...images] : text;
}

function* rowsOf({ history, sessionId, uuid: agentSessionId, now, cwd }: LogRequest): Generator<object> {
  const timestamp = new Date(now).toISOString();
  let parentUuid: string | null = null;
  const row = (event: RecordedEvent | undefined, type: string, message: object, more = {}): object => {
    const trajectory = { sessionId, agentSessionId, ...(event && history.markOf(event)) };
    const place = { parentUuid, uuid: randomUUID() };
    parentUuid = place.uuid;
    const common = { isSidechain: false, userType: "external", cwd, sessionId: agentSessionId, timestamp };
    return { trajectory, type, ...place, ...common, message: { role: type, ...message }, ...more };
  };
  // The API wants the user to speak first.
  if (history.turns[0]?.role !== "user")
    yield row(undefined, "user", { content: "[Start of the session]" }, { isMeta: true });
  const { agent, model } = history.config;
  for (const [at, { role, texts, calls }] of history.turns.entries()) {
    const response = (block: object): object => ({
      id: `msg_resumed_${at}`,
      type: "message",
      model: (agent === "claude-code" && model) || synthetic,
      content: [block],
      stop_reason: calls.length > 0 ? "tool_use" : "end_turn",
      stop_sequence: null,
      usage: {
        input_tokens: 0,
        cache_creation_input_tokens: 0,
        cache_read_input_tokens: 0,
        output_tokens: 0,
      },
    });
    for (const { text, event } of texts) {
      const isMeta = event.type !== "user.message" || undefined;
      yield role === "user"
        ? row(event, role, { content: contentOf(text, event) }, { isMeta })
        : row(event, role, response({ type: "text", text }));
    }
    for (const { id, name, input, event } of calls)
      yield row(event, "assistant", response({ type: "tool_use", id, name, input }));
    for (const { id, answer } of calls) {
      const content = contentOf(answer.text, answer.event);
      const result = { type: "tool_result", tool_use_id: id, content, is_error: answer.failed };
      yield row(answer.event, "user", { content: [result] });
    }
  }
}
