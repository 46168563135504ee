import type { Line } from "../../events/timeline.ts";
import type { Log } from "../../log/log.ts";
import type { LogReader } from "../../log/reader.ts";
import type { Commit } from "../../ports/commits.ts";
import { LineState, type State } from "../../session/line-state.ts";
import type { Snapshots } from "./snapshots.ts";

interface StateParts {
  log: Log;
  snapshots: Snapshots;
}

/** Folds a line: the newest snapshot on that line, and then the line's records after it. */
export async function replayLine(
  reader: LogReader,
  snapshots: Snapshots,
  head: Commit,
  line: Line,
): Promise<LineState> {
  const snapshot = await snapshots.newestState(head, (seq) => line.has(seq));
  const state = new LineState(snapshot?.state);
  for await (const records of reader.select(head, line.after(snapshot?.seq ?? 0))) {
    for (const record of records) state.add(record.event, record.header.sessionId !== head.sessionId);
  }
  return state;
}

/** Folds the line that ends at `seq`. */
export async function lineStateAt(
  { log, snapshots }: StateParts,
  head: Commit,
  seq = head.last,
): Promise<LineState> {
  return replayLine(log.reader, snapshots, head, await log.indexes.line(head, seq));
}

export async function stateAt(parts: StateParts, head: Commit, seq = head.last): Promise<State> {
  return (await lineStateAt(parts, head, seq)).state;
}
