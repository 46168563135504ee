import { hash } from "node:crypto";
import type { Access } from "../events/event.ts";
import type { RowKey } from "../ports/rows.ts";
import type { Channel } from "../report/tally.ts";
import { type Counters, counterNames } from "../state/counters.ts";

export const statNames = ["sessions", "events", ...counterNames] as const;

export type Stats = Counters & { sessions: number; events: number };

/** One actor's part of a row. Counters are in the order of `counterNames`, which keeps a row within 1 KB. */
export interface ActorCounts extends Partial<Record<Channel, number[]>> {
  actor: string;
  sessions: number;
  events: number;
}

/** What one session's own events of one day add up to. */
export interface StatsRow {
  access: Access;
  /** The newest record that it counts. */
  through: number;
  actors: ActorCounts[];
}

/** Part of the stored format. Each takes 1,000 writes a second. */
const shards = 8;

export const statsPartitions = Array.from({ length: shards }, (_, shard) => `stats${shard}`);

export function statsKey(sessionId: string, day: string): RowKey {
  return {
    partition: `stats${hash("sha256", sessionId, "buffer").readUInt8() % shards}`,
    sort: `${day}/${sessionId}`,
  };
}

export const zeroStats = (): Stats => Object.fromEntries(statNames.map((name) => [name, 0])) as Stats;

export function addStats(total: Stats, more: Partial<Stats>): Stats {
  for (const name of statNames) total[name] += more[name] ?? 0;
  return total;
}
