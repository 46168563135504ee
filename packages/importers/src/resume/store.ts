import type { RecordedEvent } from "@trajectory/core/events";
import type { History } from "./history.ts";

export interface LogRequest {
  history: History;
  /** The session that the log continues. */
  sessionId: string;
  /** A new version 7 UUID, made at `now`. */
  uuid: string;
  now: number;
  /** The agent's home folder, and the folder that it is to work in. */
  home: string;
  cwd: string;
}

export interface WrittenLog {
  agentSessionId: string;
  path: string;
  content: Iterable<string | Uint8Array>;
}

/** Writes logs that one agent will resume. */
export interface AgentStore {
  /** The agent's name in a session's config. */
  agent: string;
  takesImages: boolean;
  takesSystemPrompt(history: History): boolean;
  takesReasoning(history: History, event: RecordedEvent): boolean;
  logOf(request: LogRequest): Promise<WrittenLog>;
}

const chunkChars = 256 * 1024;

/** Rows as JSON Lines, in pieces that are worth a write each. */
export function* jsonLines(rows: Iterable<object>, stringify: (row: object) => string = JSON.stringify) {
  let chunk = "";
  for (const row of rows) {
    chunk += `${stringify(row)}\n`;
    if (chunk.length < chunkChars) continue;
    yield chunk;
    chunk = "";
  }
  if (chunk) yield chunk;
}
