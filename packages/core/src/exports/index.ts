/** Exports of one session and of the whole team. */

export { type BundlePeriod, bundleShardLimits, planBundle, planShards } from "./bundle-plan.ts";
export {
  type AuditFormat,
  auditFormats,
  type ExportFilter,
  type StageName,
  type TeamExport,
} from "./export.ts";
export { eventsTable, savedQueries } from "./queries.ts";
export { ExportRegistry, exportIdPattern } from "./registry.ts";
export { resumeScheduledExport, runScheduledExport } from "./scheduled.ts";
export { scheduledFolder } from "./scheduled-ranges.ts";
export { scheduledColumns } from "./scheduled-rows.ts";
export { type FileRequest, jsonFile, type SessionFile, sessionFile, storeFile } from "./session-files.ts";
export { sessionShardLimits } from "./session-shards.ts";
export { ExportStages } from "./stages.ts";
export {
  currentExport,
  type DownloadableFile,
  type ExportView,
  filesOf,
  listExports,
  scheduledFiles,
  viewOf,
} from "./views.ts";
export { chunkSizes, Workspace } from "./workspace.ts";
