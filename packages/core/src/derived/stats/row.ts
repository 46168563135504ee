import { hash } from "node:crypto";
import type { Backends } from "../../ports/backends.ts";
import { Documents } from "../../ports/documents.ts";
import type { Row, RowKey } from "../../ports/rows.ts";
import { type Counters, counterNames } from "../../session/counters.ts";
import { emptyTally, tokenChannel, totalsOf } from "../../session/tally.ts";
import { type StatsRow, statsRowFormat } from "./formats.ts";
import { applyGuardAdjustments } from "./guarded.ts";
import { addCounts, type NamedCounts, type Subtotal, subtotal } from "./subtotal.ts";

export const statNames = ["sessions", "events", ...counterNames] as const;

export type Stats = Counters & { sessions: number; events: number };

export const statsOf = (counts: NamedCounts): Stats =>
  Object.fromEntries(statNames.map((name) => [name, counts[name] ?? 0])) as Stats;

export const zeroStats = (): Stats => statsOf({});

export function addStats(total: Stats, more: Partial<Stats>): Stats {
  for (const name of statNames) total[name] += more[name] ?? 0;
  return total;
}

/** Partitions of the statistics rows. Stored keys depend on the count; each partition takes 1,000 writes a second. */
export const statsShards = [0, 1, 2, 3, 4, 5, 6, 7];

export const statsRowsAtOnce = 16;
export const statsPageRows = 5000;

const shardOf = (text: string): number => hash("sha256", text, "buffer").readUInt8() % statsShards.length;

export const statsPartition = (shard: number): string => `stats${shard}`;

/** The partition of the roll-ups in the table, and in the `due` index of the rows that have yet to be added to them. */
export const rollupPartition = (shard: number): string => `rollup${shard}`;

export function statsKey(sessionId: string, day: string): RowKey {
  return { partition: statsPartition(shardOf(sessionId)), sort: `${day}/${sessionId}` };
}

export function dayAndSession({ sort }: RowKey): { day: string; sessionId: string } {
  const [day = "", sessionId = ""] = sort.split("/");
  return { day, sessionId };
}

export const isRolledUp = ({ revision, rolledUp }: StatsRow): boolean => rolledUp?.revision === revision;

/** The `due` index holds only keys, so a row costs a write there when it enters or leaves, not each time it grows. */
export function statsIndexes({ sort }: RowKey, row: StatsRow): Row["indexes"] {
  // Roll-ups are sharded by owner and project, so that a subtotal is in one roll-up of its day and not in all.
  const partition = rollupPartition(shardOf(`${row.access.owner} ${row.access.project}`));
  return isRolledUp(row) ? undefined : { due: { partition, sort } };
}

export async function updateStatsRow(
  backends: Backends,
  key: RowKey,
  change: (row: StatsRow | undefined) => StatsRow | undefined,
): Promise<void> {
  const place = (row: StatsRow): Pick<Row, "indexes"> => ({ indexes: statsIndexes(key, row) });
  await new Documents({ ...backends, store: backends.catalog, format: statsRowFormat, place }).update(
    key,
    change,
  );
}

/** A row's subtotal for each actor. Where telemetry and a transcript record the same work, only one of them counts. */
export function subtotalsOf({ access, counted: { actors } }: StatsRow): Subtotal[] {
  const tally = emptyTally();
  for (const { main, logs } of actors) {
    for (const name of counterNames) {
      tally.main[name] += main?.[name] ?? 0;
      tally.logs[name] += logs?.[name] ?? 0;
    }
  }
  const totals = totalsOf(tally);
  // A day that holds only a correction has a negative count, which must not lose to telemetry that is not there.
  const hasTelemetry = actors.some(({ logs }) => logs);
  const fromTelemetry = counterNames.filter((name) => hasTelemetry && totals[name] !== tally.main[name]);
  const subtotals = actors.map(({ actor, sessions, events, main, logs, tokens }) => {
    const counts: NamedCounts = { sessions, events, ...main };
    for (const name of fromTelemetry) counts[name] = logs?.[name] ?? 0;
    addCounts(counts, { unlogged: logs?.unlogged ?? 0, erased_events: logs?.erased_events ?? 0 });
    const names = [access.project, access.owner, access.parentOwner ?? null, actor] as const;
    return subtotal(names, addCounts({}, counts), tokens?.[tokenChannel(tally)]);
  });
  applyGuardAdjustments(subtotals.map(([, , , , counts]) => counts));
  return subtotals;
}
