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
  content: Iterable<Uint8Array>;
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

const chunkBytes = 1024 * 1024;

/**
 * Rows as JSON Lines, in pieces that are worth a write each. Each row is encoded by itself: in a joined string, one
 * character past Latin-1 would widen all the others, which makes them slower to encode.
 */
export function* jsonLines(
  rows: Iterable<object>,
  stringify: (row: object) => string = JSON.stringify,
): Generator<Buffer> {
  let chunk = Buffer.alloc(0);
  let used = 0;
  for (const row of rows) {
    const line = stringify(row);
    // A UTF-16 unit takes three bytes at most.
    const bytesMax = line.length * 3 + 1;
    if (used + bytesMax > chunk.length) {
      if (used > 0) yield chunk.subarray(0, used);
      chunk = Buffer.allocUnsafe(Math.max(chunkBytes, bytesMax));
      used = 0;
    }
    used += chunk.write(line, used);
    chunk[used++] = 0x0a;
  }
  if (used > 0) yield chunk.subarray(0, used);
}
