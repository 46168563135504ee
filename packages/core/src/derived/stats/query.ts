import pMap from "p-map";
import type { Caller } from "../../auth/caller.ts";
import { mayRead } from "../../auth/permissions.ts";
import { TrajectoryError } from "../../base/errors.ts";
import { limits } from "../../base/limits.ts";
import type { Amount } from "../../base/money.ts";
import type { PricesConfig } from "../../config/prices.ts";
import { type CostByModel, costOf, type ModelCost } from "../../cost/cost.ts";
import { dayOf, type Period } from "../../events/period.ts";
import type { Backends } from "../../ports/backends.ts";
import { allRows } from "../../ports/documents.ts";
import { type StoredTokens, TokenTable } from "../../session/token-table.ts";
import { isBackfilled } from "../catalog/backfill-progress.ts";
import { statsRowFormat } from "./formats.ts";
import { type DayBounds, Rollups } from "./rollups.ts";
import {
  dayAndSession,
  type Stats,
  statsOf,
  statsPageRows,
  statsPartition,
  statsShards,
  subtotalsOf,
} from "./row.ts";
import { addCounts, type NamedCounts, type Subtotal } from "./subtotal.ts";

const queryMsMax = 2 * limits.scanMsMax;
const daysAtOnce = 4;

export interface StatsQuery extends Period {
  project?: string;
  actor?: string;
}

interface PricedStats extends Stats, Amount {
  cache_write_tokens: number;
  /** Present if any were. Their failures, denials, tokens and cost are unknown, and are not in the other figures. */
  erased_events?: number;
}

export interface TeamStats extends Period {
  totals: PricedStats;
  days: (PricedStats & { day: string })[];
  projects: (PricedStats & { project: string })[];
  actors: (PricedStats & { actor: string })[];
  /** The dearest first. */
  models: ModelCost[];
  prices_as_of: string;
}

interface Reading {
  backends: Backends;
  bounds: DayBounds;
  add(day: string, subtotals: Subtotal[]): void;
  /** Throws when time is up. */
  checkTime(): void;
}

class Sum {
  readonly #counts: NamedCounts = {};
  readonly #tokens = new TokenTable();

  add(counts: NamedCounts, tokens: StoredTokens | undefined): this {
    addCounts(this.#counts, counts);
    this.#tokens.add(tokens);
    return this;
  }

  async priced(prices: PricesConfig): Promise<{ stats: PricedStats; cost: CostByModel }> {
    const stats = statsOf(this.#counts);
    const cost = await costOf(this.#tokens.stored, prices, stats);
    const { cache_write_tokens, cost_usd, unpriced_tokens } = cost;
    const { erased_events } = this.#counts;
    return { stats: { ...stats, cache_write_tokens, cost_usd, unpriced_tokens, erased_events }, cost };
  }
}

type Group = Map<string, Sum>;

/** Adds up the UTC days that the period touches, by the events' own time, over the sessions that the caller may read. */
export async function teamStats(
  backends: Backends,
  caller: Caller,
  query: StatsQuery,
  prices: PricesConfig = {},
): Promise<TeamStats> {
  const { from, to } = query;
  const deadline = backends.clock.now() + queryMsMax;
  const groups: Record<"day" | "project" | "actor", Group> = {
    day: new Map(),
    project: new Map(),
    actor: new Map(),
  };
  const all = new Sum();
  const reading: Reading = {
    backends,
    // A key is the day, a slash and any session's id, and "0" sorts after the slash.
    bounds: {
      after: from === null ? undefined : dayOf(from),
      before: to === null ? undefined : `${dayOf(to - 1)}0`,
    },
    add(day, subtotals) {
      for (const [project, owner, parentOwner, actor, counts, tokens] of subtotals) {
        if ((query.project ?? project) !== project || (query.actor ?? actor) !== actor) continue;
        // A session's id affects who may read it only for the trail, which is never counted.
        const access = { project, owner, parentOwner: parentOwner ?? undefined };
        if (!mayRead(caller, { sessionId: "", access })) continue;
        const count = (group: Group, name: string): unknown =>
          group.set(name, (group.get(name) ?? new Sum()).add(counts, tokens));
        count(groups.day, day);
        count(groups.project, project);
        count(groups.actor, actor);
        all.add(counts, tokens);
      }
    },
    checkTime() {
      if (backends.clock.now() <= deadline) return;
      throw new TrajectoryError(
        "too_large",
        "period_too_long",
        "There is too much in this period to add up in one request. Ask for a shorter one, or run the lifecycle job.",
      );
    },
  };
  const read = (await isBackfilled(backends)) ? readRollups : readSessionRows;
  await Promise.all(statsShards.map((shard) => read(reading, shard)));

  const byName = (group: Group): Promise<[string, PricedStats][]> =>
    Promise.all(
      [...group]
        .sort(([a], [b]) => (a < b ? -1 : 1))
        .map(async ([name, sum]) => [name, (await sum.priced(prices)).stats]),
    );
  const busiest = async (group: Group): Promise<[string, PricedStats][]> =>
    (await byName(group)).sort(([, a], [, b]) => b.events - a.events);
  const { stats: totals, cost } = await all.priced(prices);
  return {
    from,
    to,
    totals,
    days: (await byName(groups.day)).map(([day, stats]) => ({ day, ...stats })),
    projects: (await busiest(groups.project)).map(([project, stats]) => ({ project, ...stats })),
    actors: (await busiest(groups.actor)).map(([actor, stats]) => ({ actor, ...stats })),
    models: cost.models.sort(
      (a, b) => (b.cost_usd ?? 0) - (a.cost_usd ?? 0) || ((a.model ?? "") < (b.model ?? "") ? -1 : 1),
    ),
    prices_as_of: cost.prices_as_of,
  };
}

async function readRollups({ backends, bounds, add, checkTime }: Reading, shard: number): Promise<void> {
  const rollups = new Rollups(backends, shard);
  // The waiting rows are read first: a row stops waiting only once its roll-up includes it, so none is missed.
  const waiting = new Map<string, string[]>();
  for await (const { day, sessionIds } of rollups.waiting(bounds)) {
    checkTime();
    if (!waiting.get(day)?.push(...sessionIds)) waiting.set(day, sessionIds);
  }
  for await (const { day, subtotals } of rollups.stored(bounds)) {
    checkTime();
    if (!waiting.has(day)) add(day, subtotals);
  }
  await pMap(
    waiting,
    async ([day, sessionIds]) => add(day, await rollups.current(day, sessionIds, checkTime)),
    {
      concurrency: daysAtOnce,
    },
  );
}

async function readSessionRows({ backends, bounds, add, checkTime }: Reading, shard: number): Promise<void> {
  const query = { ...bounds, partition: statsPartition(shard), limit: statsPageRows };
  for await (const row of allRows(backends.catalog, query)) {
    checkTime();
    add(dayAndSession(row).day, subtotalsOf(statsRowFormat.parse(row.body)));
  }
}
