import type { Caller } from "../auth/caller.ts";
import { mayRead } from "../auth/permissions.ts";
import { allRows } from "../documents.ts";
import { TrajectoryError } from "../errors.ts";
import { dayOf, type Period } from "../exports/dates.ts";
import { limits } from "../limits.ts";
import type { Backends } from "../ports/backends.ts";
import { emptyTally, totalsOf } from "../report/tally.ts";
import { counterNames } from "../state/counters.ts";
import { addStats, type Stats, type StatsRow, statsPartitions, zeroStats } from "./row.ts";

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

const rowsPerPage = 5000;

/** Each actor's share of a row. Of a session that was recorded twice over, only the account that its report takes. */
function statsOf({ actors }: StatsRow): [actor: string, stats: Stats][] {
  const tally = emptyTally();
  for (const counts of actors) {
    for (const channel of ["main", "logs"] as const) {
      for (const [position, name] of counterNames.entries())
        tally[channel][name] += counts[channel]?.[position] ?? 0;
    }
  }
  const totals = totalsOf(tally);
  return actors.map(({ actor, sessions, events, main, logs }) => {
    const stats = { ...zeroStats(), sessions, events };
    for (const [position, name] of counterNames.entries())
      stats[name] = (totals[name] === tally.main[name] ? main : logs)?.[position] ?? 0;
    return [actor, stats];
  });
}

/** Adds up the UTC days that the period touches, by the events' own time, over the sessions that the caller may read. */
export async function teamStats(
  { catalog, clock }: Backends,
  caller: Caller,
  query: StatsQuery,
): Promise<TeamStats> {
  const { from, to } = query;
  const deadline = clock.now() + 2 * limits.scanMsMax;
  const totals = zeroStats();
  const groups = {
    day: new Map<string, Stats>(),
    project: new Map<string, Stats>(),
    actor: new Map<string, Stats>(),
  };
  const add = (group: Map<string, Stats>, name: string, stats: Stats): unknown =>
    group.set(name, addStats(group.get(name) ?? zeroStats(), stats));

  // A key is the day, a slash and the session's id, and "0" sorts after the slash.
  const bounds = {
    after: from === null ? undefined : dayOf(from),
    before: to === null ? undefined : `${dayOf(to - 1)}0`,
  };
  const read = async (partition: string): Promise<void> => {
    for await (const { sort, body } of allRows(catalog, { partition, ...bounds, limit: rowsPerPage })) {
      if (clock.now() > deadline)
        throw new TrajectoryError(
          "too_large",
          "period_too_long",
          "There is too much in this period to add up in one request. Ask for a shorter one.",
        );
      const [day = "", sessionId = ""] = sort.split("/");
      const row = JSON.parse(body) as StatsRow;
      const { access } = row;
      if (!mayRead(caller, { sessionId, access }) || (query.project ?? access.project) !== access.project)
        continue;
      for (const [actor, stats] of statsOf(row).filter(([actor]) => (query.actor ?? actor) === actor)) {
        addStats(totals, stats);
        add(groups.day, day, stats);
        add(groups.project, access.project, stats);
        add(groups.actor, actor, stats);
      }
    }
  };
  await Promise.all(statsPartitions.map(read));

  const byName = (group: Map<string, Stats>): [string, Stats][] =>
    [...group].sort(([a], [b]) => (a < b ? -1 : 1));
  const busiest = (group: Map<string, Stats>): [string, Stats][] =>
    byName(group).sort(([, a], [, b]) => b.events - a.events);
  return {
    from,
    to,
    totals,
    days: byName(groups.day).map(([day, stats]) => ({ day, ...stats })),
    projects: busiest(groups.project).map(([project, stats]) => ({ project, ...stats })),
    actors: busiest(groups.actor).map(([actor, stats]) => ({ actor, ...stats })),
  };
}
