import type { CostByModel } from "../cost/cost.ts";
import { type Stats, statNames } from "../derived/stats/row.ts";
import { isoTime, type Table } from "../render/audit-tables.ts";
import type { GuardCounts } from "../report/guard-summary.ts";

/** A session's events that are in the export, added up. */
export interface SessionRow {
  id: string;
  title?: string;
  parentId?: string;
  firstSeq: number;
  lastSeq: number;
  earliest: number | null;
  latest: number | null;
  stats: Stats;
  cost: CostByModel;
  guard: GuardCounts;
}

const sessionCounts = statNames.filter((name) => name !== "sessions");
const costColumns = ["cache_write_tokens", "cost_usd", "unpriced_tokens", "prices_as_of"] as const;

export const sessionTable: Table<SessionRow> = {
  columns: [
    "session_id",
    "project",
    "owner",
    "title",
    "parent_id",
    "first_seq",
    "last_seq",
    "earliest",
    "latest",
    ...sessionCounts,
    ...costColumns,
    "guarded_calls",
    "unguarded_calls",
    "not_enforced",
  ],
  cells: (
    { id, title, parentId, firstSeq, lastSeq, earliest, latest, stats, cost, guard },
    { project, owner },
  ) => [
    id,
    project,
    owner,
    title,
    parentId,
    firstSeq,
    lastSeq,
    isoTime(earliest),
    isoTime(latest),
    ...sessionCounts.map((name) => stats[name]),
    ...costColumns.map((name) => cost[name]),
    guard.guarded,
    guard.unguarded,
    guard.not_enforced,
  ],
};
