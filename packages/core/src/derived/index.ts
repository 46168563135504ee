/** What follows the log and can be rebuilt from it: the catalog, statistics and snapshots. */

export { backfillKey, backfillProgress, isBackfilled } from "./catalog/backfill-progress.ts";
export type { EntryAtCursor } from "./catalog/catalog.ts";
export { catalogLimits } from "./catalog/limits.ts";
export { scopesOf } from "./catalog/scope-index.ts";
export type { SessionInfo } from "./catalog/session.ts";
export { entryKey, indexShards, sortKeyOf, sortOrders, statuses } from "./entry.ts";
export {
  describeSession,
  listApprovals,
  listSessions,
  type SessionQuery,
  stateAt,
  type WaitingApproval,
} from "./queries.ts";
export { type TeamStats, teamStats } from "./stats/query.ts";
export { Rollups } from "./stats/rollups.ts";
export { type Stats, statNames, statsShards } from "./stats/row.ts";
