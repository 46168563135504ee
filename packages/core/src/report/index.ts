/** A session's audit report. */

export { type Effect, effectReader } from "./effects.ts";
export { excerpt } from "./facts.ts";
export { membersOf } from "./params.ts";
export { buildReport } from "./report.ts";
export type { ApprovalRow, CallRow, Place } from "./rows.ts";
export { auditReportSchema, type Report } from "./schema.ts";
