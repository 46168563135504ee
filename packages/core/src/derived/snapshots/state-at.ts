import type { Line } from "../../events/timeline.ts";
import type { LogReader } from "../../log/reader.ts";
import type { Commit } from "../../ports/commits.ts";
import { LineState } from "../../session/line-state.ts";
import type { Snapshots } from "./snapshots.ts";

/** The state at the end of a line: the newest snapshot on that line, and the line's records after it. */
export async function replayLine(
  reader: LogReader,
  snapshots: Snapshots,
  head: Commit,
  line: Line,
): Promise<LineState> {
  const snapshot = await snapshots.newest(head, (seq) => line.has(seq));
  const state = new LineState(snapshot?.state);
  for await (const records of reader.select(head, line.after(snapshot?.seq ?? 0))) {
    for (const record of records) state.add(record.event);
  }
  return state;
}
