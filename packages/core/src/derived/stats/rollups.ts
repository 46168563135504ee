import pMap from "p-map";
import type { Backends } from "../../ports/backends.ts";
import { allRows } from "../../ports/documents.ts";
import type { RowKey, RowQuery } from "../../ports/rows.ts";
import { type Contribution, type Rollup, rollupFormat, type StatsRow, statsRowFormat } from "./formats.ts";
import {
  dayAndSession,
  isRolledUp,
  rollupPartition,
  statsKey,
  statsPageRows,
  statsRowsAtOnce,
  subtotalsOf,
  updateStatsRow,
} from "./row.ts";
import { combined, negated, type Subtotal } from "./subtotal.ts";

export type DayBounds = Pick<RowQuery, "after" | "before">;

/** Session rows that are added to a roll-up in one write. */
const batchRows = 200;
/**
 * Under the 400 KB of an item. Rows that would take a roll-up past this stay out of it, and are read singly. A day's
 * roll-ups hold about 20,000 combinations of project, owner and actor, or about half as many if each has tokens to
 * price.
 */
const rollupBytesMax = 380_000;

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
    const query = { ...bounds, index: "due", partition: this.#partition, limit: statsPageRows } as const;
    let batch: { day: string; sessionIds: string[] } | undefined;
    for await (const row of allRows(this.backends.catalog, query)) {
      const { day, sessionId } = dayAndSession(row);
      if (batch?.day === day && batch.sessionIds.length < batchRows) batch.sessionIds.push(sessionId);
      else {
        if (batch) yield batch;
        batch = { day, sessionIds: [sessionId] };
      }
    }
    if (batch) yield batch;
  }

  async *stored(bounds: DayBounds): AsyncGenerator<{ day: string; subtotals: Subtotal[] }> {
    const query = { ...bounds, partition: this.#partition, limit: statsPageRows };
    for await (const row of allRows(this.backends.catalog, query))
      yield { day: dayAndSession(row).day, subtotals: rollupFormat.parse(row.body).subtotals };
  }

  /** A day's roll-up as it would be with these sessions' rows added. `checkTime` throws when time is up. */
  async current(day: string, sessionIds: string[], checkTime: () => void): Promise<Subtotal[]> {
    for (let rollup = await this.#read(day); ; ) {
      const rows = await this.#rows(day, sessionIds, checkTime);
      // The rows describe this version of the roll-up only if it did not change while they were read.
      const after = await this.#read(day);
      if (after.version === rollup.version) return subtotalsWith(rollup, rows);
      rollup = after;
    }
  }

  /** Adds these sessions' rows to their day's roll-up. If another run writes it first, they wait for the next run. */
  async add(day: string, sessionIds: string[]): Promise<void> {
    await this.#advance(day, sessionIds);
    await this.#advance(day, []);
  }

  /** Records the last write's contributions in their own rows, and then writes the roll-up with these rows added. */
  async #advance(day: string, sessionIds: string[]): Promise<void> {
    const { backends } = this;
    const rollup = await this.#read(day);
    const record = ([sessionId, rolledUp]: [string, Contribution]): Promise<void> =>
      updateStatsRow(backends, statsKey(sessionId, day), (row) =>
        row && (row.rolledUp?.revision ?? 0) < rolledUp.revision ? { ...row, rolledUp } : undefined,
      );
    await pMap(rollup.unrecorded, record, { concurrency: statsRowsAtOnce });

    const rows = (await this.#rows(day, sessionIds)).filter(([, row]) => !isRolledUp(row));
    if (rows.length + rollup.unrecorded.length === 0) return;
    const body = rollupFormat.stringify({
      subtotals: subtotalsWith(rollup, rows),
      unrecorded: rows.map(([id, row]) => [id, { revision: row.revision, subtotals: subtotalsOf(row) }]),
    });
    if (Buffer.byteLength(body) <= rollupBytesMax)
      await backends.catalog.put({ ...this.#key(day), version: rollup.version + 1, body });
  }

  #key(day: string): RowKey {
    return { partition: this.#partition, sort: `${day}/` };
  }

  async #read(day: string): Promise<Rollup & { version: number }> {
    const row = await this.backends.catalog.get(this.#key(day));
    if (!row) return { subtotals: [], unrecorded: [], version: 0 };
    return { ...rollupFormat.parse(row.body), version: row.version };
  }

  async #rows(day: string, sessionIds: string[], checkTime?: () => void): Promise<[string, StatsRow][]> {
    const read = async (sessionId: string): Promise<[string, StatsRow][]> => {
      checkTime?.();
      const row = await this.backends.catalog.get(statsKey(sessionId, day));
      return row ? [[sessionId, statsRowFormat.parse(row.body)]] : [];
    };
    return (await pMap(sessionIds, read, { concurrency: statsRowsAtOnce })).flat();
  }
}

/** A rebuild, or a transcript that replaces telemetry, can lower a row's counts, so its old ones are taken out whole. */
function subtotalsWith(rollup: Rollup, rows: [string, StatsRow][]): Subtotal[] {
  const unrecorded = new Map(rollup.unrecorded);
  const changes = rows.flatMap(([sessionId, row]) => [
    ...negated((unrecorded.get(sessionId) ?? row.rolledUp)?.subtotals ?? []),
    ...subtotalsOf(row),
  ]);
  return combined([...rollup.subtotals, ...changes]);
}
