/** Writes and verifies the proofs of an audit bundle. */

export { coverSheet, coverVersion } from "./cover-sheet.ts";
export { bundleFiles, recordFilePath } from "./layout.ts";
export { ledgerFiles } from "./ledger-files.ts";
export { recordFileContent } from "./record-file.ts";
export { bundleReport, type ReportText, reportTables } from "./report.ts";
export { verifyBundle } from "./verify.ts";
export { zipOf } from "./zip.ts";
