/** Appends to, reads and forks the sessions. */

export { decideApproval } from "./approvals.ts";
export { encodeInline, extendChain, storageSizes } from "./block.ts";
export { decisionId } from "./decision-id.ts";
export { sessionNotFound, sessionPurged } from "./errors.ts";
export { Log, markerFor } from "./log.ts";
export { encodePack } from "./pack.ts";
export type { Page, PageQuery } from "./page.ts";
export { proposeCall } from "./proposals.ts";
export { type AppendResult, headOf } from "./writer.ts";
