import { padded } from "../base/ids.ts";
import type { Backends } from "../ports/backends.ts";
import type { Span } from "../proof/tree.ts";

/** The leaves of one scheduled file. Each starts where the one before it ends, so every event is in exactly one. */
export interface ScheduledRange extends Span {
  /** The UTC day on which they were sealed. */
  day: string;
  /** How many events were sealed. A purge takes lines out of the file, but does not lower this count. */
  events: number;
  written: boolean;
  /** When a run claimed the range. */
  claimedAt?: number;
}

export const scheduledGzipLevel = 4;
export const scheduledFolder = "scheduled/events/";
export const scheduledPartition = "scheduled";

export const scheduledKey = ({ day, start, end }: Pick<ScheduledRange, "day" | "start" | "end">): string =>
  `${scheduledFolder}day=${day}/${padded(start)}-${padded(end)}.jsonl.gz`;

/** The range that holds the leaf at `index`, or the newest range if no index is given. */
export async function scheduledRangeAt(
  { control }: Pick<Backends, "control">,
  index?: number,
): Promise<ScheduledRange | undefined> {
  const before = index === undefined ? undefined : padded(index + 1);
  const [row] = (await control.query({ partition: scheduledPartition, before, descending: true, limit: 1 }))
    .rows;
  return row && (JSON.parse(row.body) as ScheduledRange);
}
