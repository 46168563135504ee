import pMap from "p-map";
import type { Backends } from "../../ports/backends.ts";
import { allRows } from "../../ports/documents.ts";
import type { RowKey, RowQuery } from "../../ports/rows.ts";
import { statsLimits } from "./limits.ts";
import {
  dayAndSession,
  isRolled,
  type Rolled,
  rollupPartition,
  type StatsRow,
  sharesOf,
  statsKey,
  updateStatsRow,
} from "./row.ts";
import { combined, negated, type Share } from "./subtotal.ts";

/**
 * The sum of one day's session rows, each as it was when last taken. With no transaction over both, what was taken
 * is first noted here, in the same write as the sum, and is dropped only when the session rows say it themselves.
 */
interface Rollup {
  shares: Share[];
  taken: [sessionId: string, Rolled][];
}

export type DayBounds = Pick<RowQuery, "after" | "before">;

const concurrency = statsLimits.rowsAtOnce;

/** One shard of the roll-ups: a row for each day. */
export class Rollups {
  readonly #partition: string;

  constructor(
    private readonly backends: Backends,
    shard: number,
  ) {
    this.#partition = rollupPartition(shard);
  }

  /** The sessions whose row is ahead of its roll-up, by day, a batch at a time. */
  async *waiting(bounds: DayBounds = {}): AsyncGenerator<{ day: string; sessionIds: string[] }> {
    const query = {
      ...bounds,
      index: "due",
      partition: this.#partition,
      limit: statsLimits.pageRows,
    } as const;
    let batch: { day: string; sessionIds: string[] } | undefined;
    for await (const row of allRows(this.backends.catalog, query)) {
      const { day, sessionId } = dayAndSession(row);
      if (batch?.day === day && batch.sessionIds.length < statsLimits.batchRows)
        batch.sessionIds.push(sessionId);
      else {
        if (batch) yield batch;
        batch = { day, sessionIds: [sessionId] };
      }
    }
    if (batch) yield batch;
  }

  async *stored(bounds: DayBounds): AsyncGenerator<{ day: string; shares: Share[] }> {
    const query = { ...bounds, partition: this.#partition, limit: statsLimits.pageRows };
    for await (const row of allRows(this.backends.catalog, query))
      yield { day: dayAndSession(row).day, shares: (JSON.parse(row.body) as Rollup).shares };
  }

  /** A day's roll-up as it would be with these sessions taken in. `check` throws when time is up. */
  async current(day: string, sessionIds: string[], check: () => void): Promise<Share[]> {
    for (let rollup = await this.#read(day); ; ) {
      const rows = await this.#rows(day, sessionIds, check);
      // The rows say what is in this version of the roll-up only if it was the version throughout.
      const after = await this.#read(day);
      if (after.version === rollup.version) return sharesWith(rollup, rows);
      rollup = after;
    }
  }

  /** Takes these sessions' rows into their day's roll-up. If another run gets there first, they wait for the next. */
  async take(day: string, sessionIds: string[]): Promise<void> {
    await this.#advance(day, sessionIds);
    await this.#advance(day, []);
  }

  async #advance(day: string, sessionIds: string[]): Promise<void> {
    const { backends } = this;
    const rollup = await this.#read(day);
    const tell = ([sessionId, rolled]: [string, Rolled]): Promise<void> =>
      updateStatsRow(backends, statsKey(sessionId, day), (row) =>
        row && (row.rolled?.through ?? 0) < rolled.through ? { ...row, rolled } : undefined,
      );
    await pMap(rollup.taken, tell, { concurrency });

    const rows = (await this.#rows(day, sessionIds)).filter(([, row]) => !isRolled(row));
    if (rows.length + rollup.taken.length === 0) return;
    const body = JSON.stringify({
      shares: sharesWith(rollup, rows),
      taken: rows.map(([sessionId, row]) => [sessionId, { through: row.through, shares: sharesOf(row) }]),
    } satisfies Rollup);
    if (Buffer.byteLength(body) <= statsLimits.rollupBytesMax)
      await backends.catalog.put({ ...this.#key(day), version: rollup.version + 1, body });
  }

  #key(day: string): RowKey {
    return { partition: this.#partition, sort: `${day}/` };
  }

  async #read(day: string): Promise<Rollup & { version: number }> {
    const row = await this.backends.catalog.get(this.#key(day));
    if (!row) return { shares: [], taken: [], version: 0 };
    return { ...(JSON.parse(row.body) as Rollup), version: row.version };
  }

  async #rows(day: string, sessionIds: string[], check?: () => void): Promise<[string, StatsRow][]> {
    const read = async (sessionId: string): Promise<[string, StatsRow][]> => {
      check?.();
      const row = await this.backends.catalog.get(statsKey(sessionId, day));
      return row ? [[sessionId, JSON.parse(row.body) as StatsRow]] : [];
    };
    return (await pMap(sessionIds, read, { concurrency })).flat();
  }
}

/** A row's counts can fall, when a transcript replaces telemetry, so what it last gave is taken out whole. */
function sharesWith(rollup: Rollup, rows: [string, StatsRow][]): Share[] {
  const taken = new Map(rollup.taken);
  const changes = rows.flatMap(([sessionId, row]) => [
    ...((taken.get(sessionId) ?? row.rolled)?.shares ?? []).map(negated),
    ...sharesOf(row),
  ]);
  return combined([...rollup.shares, ...changes]);
}
