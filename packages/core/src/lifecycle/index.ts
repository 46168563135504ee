/** Rotation, the archive, holds, purges and repair. */

export { type Archived, archiveIdle, archiveSession } from "./archiving.ts";
export { backfill } from "./backfill.ts";
export {
  type CleanCandidate,
  type Cleaned,
  clean,
  type PurgeTarget,
  planClean,
  planCleanOf,
} from "./clean.ts";
export type { Hold } from "./controls.ts";
export { holdsOn, liftHold, placeHold } from "./holds.ts";
export { checksPerQuietSession, runLifecycle } from "./lifecycle.ts";
export { movesAtOnce } from "./maintenance.ts";
export type { SpareReason } from "./purge.ts";
export { rebuildKey, rebuildOutdated, rebuildProgress } from "./rebuild.ts";
