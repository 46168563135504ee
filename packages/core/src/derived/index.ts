/** What follows the log and can be rebuilt from it: the catalog, statistics and snapshots. */

export { backfillKey, backfillProgress, isBackfilled } from "./catalog/backfill-progress.ts";
export { scopesOf } from "./catalog/cards.ts";
export type { Placed } from "./catalog/catalog.ts";
export { entryKey, indexShards, placeOf, sortOrders, statuses } from "./catalog/entry.ts";
export { catalogLimits } from "./catalog/limits.ts";
export {
  describeSession,
  listApprovals,
  listSessions,
  type SessionQuery,
  stateAt,
  type WaitingApproval,
} from "./catalog/queries.ts";
export type { SessionInfo } from "./catalog/session.ts";
export { type TeamStats, teamStats } from "./stats/query.ts";
export { Rollups } from "./stats/rollups.ts";
export { type Stats, statNames, statsShards } from "./stats/row.ts";
