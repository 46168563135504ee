import pMap from "p-map";
import type { Caller } from "../../auth/caller.ts";
import { mayRead } from "../../auth/permissions.ts";
import { TrajectoryError } from "../../base/errors.ts";
import { limits } from "../../base/limits.ts";
import { dayOf, type Period } from "../../events/period.ts";
import type { Backends } from "../../ports/backends.ts";
import { allRows } from "../../ports/documents.ts";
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

export interface TeamStats extends Period {
  totals: Stats;
  days: (Stats & { day: string })[];
  projects: (Stats & { project: string })[];
  actors: (Stats & { actor: string })[];
}

interface Reading {
  backends: Backends;
  bounds: DayBounds;
  add(day: string, subtotals: Subtotal[]): void;
  /** Throws when time is up. */
  checkTime(): void;
}

type Group = Map<string, NamedCounts>;

/** Adds up the UTC days that the period touches, by the events' own time, over the sessions that the caller may read. */
export async function teamStats(backends: Backends, caller: Caller, query: StatsQuery): Promise<TeamStats> {
  const { from, to } = query;
  const deadline = backends.clock.now() + queryMsMax;
  const groups: Record<"day" | "project" | "actor", Group> = {
    day: new Map(),
    project: new Map(),
    actor: new Map(),
  };
  const count = (group: Group, name: string, counts: NamedCounts): unknown =>
    group.set(name, addCounts(group.get(name) ?? {}, counts));
  const reading: Reading = {
    backends,
    // A key is the day, a slash and any session's id, and "0" sorts after the slash.
    bounds: {
      after: from === null ? undefined : dayOf(from),
      before: to === null ? undefined : `${dayOf(to - 1)}0`,
    },
    add(day, subtotals) {
      for (const [project, owner, parentOwner, actor, counts] of subtotals) {
        if ((query.project ?? project) !== project || (query.actor ?? actor) !== actor) continue;
        // A session's id affects who may read it only for the trail, which is never counted.
        const access = { project, owner, parentOwner: parentOwner ?? undefined };
        if (!mayRead(caller, { sessionId: "", access })) continue;
        count(groups.day, day, counts);
        count(groups.project, project, counts);
        count(groups.actor, actor, counts);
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

  const byName = (group: Group): [string, Stats][] =>
    [...group].sort(([a], [b]) => (a < b ? -1 : 1)).map(([name, counts]) => [name, statsOf(counts)]);
  const busiest = (group: Group): [string, Stats][] =>
    byName(group).sort(([, a], [, b]) => b.events - a.events);
  return {
    from,
    to,
    totals: statsOf([...groups.day.values()].reduce((total, counts) => addCounts(total, counts), {})),
    days: byName(groups.day).map(([day, stats]) => ({ day, ...stats })),
    projects: busiest(groups.project).map(([project, stats]) => ({ project, ...stats })),
    actors: busiest(groups.actor).map(([actor, stats]) => ({ actor, ...stats })),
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
