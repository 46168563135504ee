import { hash } from "node:crypto";
import type { Access } from "../../events/event.ts";
import type { Backends } from "../../ports/backends.ts";
import { Documents } from "../../ports/documents.ts";
import type { Row, RowKey } from "../../ports/rows.ts";
import { type Counters, counterNames } from "../../session/counters.ts";
import { type Channel, emptyTally, totalsOf } from "../../session/tally.ts";
import type { Share } from "./subtotal.ts";

export const statNames = ["sessions", "events", ...counterNames] as const;

export type Stats = Counters & { sessions: number; events: number };

/** `counts` are in the order of `statNames`. */
export const statsOf = (counts: number[]): Stats =>
  Object.fromEntries(statNames.map((name, position) => [name, counts[position] ?? 0])) as Stats;

export const zeroStats = (): Stats => statsOf([]);

export function addStats(total: Stats, more: Partial<Stats>): Stats {
  for (const name of statNames) total[name] += more[name] ?? 0;
  return total;
}

/** One actor's part of a row. Counters are in the order of `counterNames`, which keeps a row within 1 KB. */
export interface ActorCounts extends Partial<Record<Channel, number[]>> {
  actor: string;
  sessions: number;
  events: number;
}

/** A row as a roll-up took it. */
export interface Rolled {
  through: number;
  shares: Share[];
}

/** What one session's own events of one day add up to. */
export interface StatsRow {
  access: Access;
  /** The newest record that it counts. */
  through: number;
  actors: ActorCounts[];
  rolled?: Rolled;
}

/** Their number is part of the stored format. Each takes 1,000 writes a second. */
export const statsShards = [0, 1, 2, 3, 4, 5, 6, 7];

const shardOf = (text: string): number => hash("sha256", text, "buffer").readUInt8() % statsShards.length;

export const statsPartition = (shard: number): string => `stats${shard}`;

/** Of a day's roll-ups, and of the rows that wait for them in the `due` index. */
export const rollupPartition = (shard: number): string => `rollup${shard}`;

export function statsKey(sessionId: string, day: string): RowKey {
  return { partition: statsPartition(shardOf(sessionId)), sort: `${day}/${sessionId}` };
}

export function dayAndSession({ sort }: RowKey): { day: string; sessionId: string } {
  const [day = "", sessionId = ""] = sort.split("/");
  return { day, sessionId };
}

export const isRolled = ({ through, rolled }: StatsRow): boolean => rolled?.through === through;

/** The index holds only keys, so a row costs a write there when it starts and stops waiting, not each time it grows. */
export function statsIndexes({ sort }: RowKey, row: StatsRow): Row["indexes"] {
  // By owner and project, so that a share is in one roll-up of its day and not in each.
  const partition = rollupPartition(shardOf(`${row.access.owner} ${row.access.project}`));
  return isRolled(row) ? undefined : { due: { partition, sort } };
}

export async function updateStatsRow(
  backends: Backends,
  key: RowKey,
  change: (row: StatsRow | undefined) => StatsRow | undefined,
): Promise<void> {
  const place = (row: StatsRow): Pick<Row, "indexes"> => ({ indexes: statsIndexes(key, row) });
  await new Documents({ ...backends, store: backends.catalog, place }).update(key, change);
}

/** Each actor's share of a row. Of a session that was recorded twice over, only the account that its report takes. */
export function sharesOf({ access, actors }: StatsRow): Share[] {
  const tally = emptyTally();
  for (const counts of actors) {
    for (const channel of ["main", "logs"] as const) {
      for (const [position, name] of counterNames.entries())
        tally[channel][name] += counts[channel]?.[position] ?? 0;
    }
  }
  const totals = totalsOf(tally);
  return actors.map(({ actor, sessions, events, main, logs }) => {
    const counters = counterNames.map(
      (name, position) => (totals[name] === tally.main[name] ? main : logs)?.[position] ?? 0,
    );
    return [access.project, access.owner, access.parentOwner ?? null, actor, [sessions, events, ...counters]];
  });
}
