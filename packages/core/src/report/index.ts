/** A session's audit report. */

export { buildReport } from "./report.ts";
export type { ApprovalRow, CallRow, Place } from "./rows.ts";
export { auditReportSchema, type Report } from "./schema.ts";
