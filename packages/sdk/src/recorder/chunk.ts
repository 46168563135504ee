import { TrajectoryError } from "@trajectory/core";
import { appendLines, eventIdOf, type Placement } from "../batches.ts";
import type { Transport } from "../transport.ts";

export interface Destination extends Placement {
  sessionId: string;
}

export interface ChunkContent {
  destination: Destination;
  lines: string[];
}

/** Recorded events that wait together, in memory or in one spool file. */
export interface Chunk {
  /** The events, or undefined if there are none or another process has delivered them meanwhile. */
  read(): ChunkContent | undefined;
  /** Called once the server has answered for every line. */
  remove(): void;
  /** Keeps a line that the server refused, if there is a place for it, and says where. */
  keepRefused?(line: string): string;
}

export type Report = (error: TrajectoryError) => void;

/** Sends a chunk once. It throws if the chunk has to be sent again, which its ids make harmless. */
export async function deliver(
  transport: Transport,
  chunk: Chunk,
  report: Report,
  signal: AbortSignal,
): Promise<void> {
  const content = chunk.read();
  if (!content) return chunk.remove();
  const { sessionId, ...placement } = content.destination;
  const refusals: { line: string; error: TrajectoryError }[] = [];
  await appendLines(transport, sessionId, content.lines, {
    ...placement,
    retries: 0,
    signal,
    onRefused: (refusal) => refusals.push(refusal),
  });
  // Refusals are reported after the whole chunk is in, so that a retry does not report them twice.
  for (const { line, error } of refusals) {
    const eventId = eventIdOf(line);
    const keptIn = tryToKeep(chunk, line);
    const message = `Event ${eventId ?? "without an id"} of session ${sessionId} was refused: ${error.message}`;
    const where = keptIn ? ` It is kept in ${keptIn}.` : "";
    report(new TrajectoryError(error.kind, error.code, message + where, { sessionId, eventId, line }));
  }
  chunk.remove();
}

/** A full disk must not stall the events behind a refused one; the report still carries the line. */
function tryToKeep(chunk: Chunk, line: string): string | undefined {
  try {
    return chunk.keepRefused?.(line);
  } catch {
    return undefined;
  }
}
