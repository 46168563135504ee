import { padded } from "../base/ids.ts";
import type { Backends } from "../ports/backends.ts";
import type { Span } from "../proof/tree.ts";

/** The leaves of one scheduled file. Each starts where the one before it ends, so every event is in exactly one. */
export interface Stretch extends Span {
  /** The UTC day on which they were sealed. */
  day: string;
  /** As sealed. A purge takes lines out of the file, but not out of this count. */
  events: number;
  written: boolean;
  /** When a run took it on. */
  claimedAt?: number;
}

export const scheduledFolder = "scheduled/events/";
export const stretchPartition = "scheduled";

export const scheduledKey = ({ day, start, end }: Pick<Stretch, "day" | "start" | "end">): string =>
  `${scheduledFolder}day=${day}/${padded(start)}-${padded(end)}.jsonl.gz`;

/** The stretch that holds the leaf at `index`, or with none given the newest. */
export async function stretchAt({ control }: Backends, index?: number): Promise<Stretch | undefined> {
  const before = index === undefined ? undefined : padded(index + 1);
  const [row] = (await control.query({ partition: stretchPartition, before, descending: true, limit: 1 }))
    .rows;
  return row && (JSON.parse(row.body) as Stretch);
}
