/** What follows the log and can be rebuilt from it: the catalog, statistics and snapshots. */

export {
  createWaitingCache,
  denyOverdueIn,
  hasDeadlines,
  listApprovals,
  type WaitingApproval,
  type WaitingCache,
} from "./approvals/list.ts";
export { backfillKey, backfillProgress, isBackfilled } from "./catalog/backfill-progress.ts";
export type { EntryAtCursor } from "./catalog/catalog.ts";
export { busySessionsMax, scopesOf } from "./catalog/scope-index.ts";
export type { SessionInfo } from "./catalog/session.ts";
export { costWithSubagents } from "./catalog/session-cost.ts";
export { missesMax } from "./catalog/sources.ts";
export { entryKey, indexShards, sortKeyOf, sortOrders, statuses } from "./entry.ts";
export type { Announcement } from "./notices/notice.ts";
export { describeSession, listSessions, type SessionQuery } from "./queries.ts";
export { isCurrentAt } from "./snapshots/snapshots.ts";
export { stateAt } from "./snapshots/state-at.ts";
export { type TeamStats, teamStats } from "./stats/query.ts";
export { Rollups } from "./stats/rollups.ts";
export { type Stats, statNames, statsKey, statsShards } from "./stats/row.ts";
