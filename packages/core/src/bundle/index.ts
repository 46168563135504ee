/** Writes and verifies the proofs of an audit bundle. */

export { bundleFiles, partPath } from "./layout.ts";
export { ledgerFiles } from "./ledger-files.ts";
export { bundleLimits } from "./limits.ts";
export { partContent } from "./part.ts";
export { bundleReport, type ReportText } from "./report.ts";
export { verifyBundle } from "./verify.ts";
