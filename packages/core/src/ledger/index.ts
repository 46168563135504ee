/** Seals sessions into the signed ledger. */

export { Ledger, type SignedCheckpoint } from "./ledger.ts";
export { checkpointRowKey, partitions, sortKey } from "./rows.ts";
export { type SealRequest, seal } from "./seal.ts";
export { SealClient, sealJob } from "./seal-job.ts";
export { checkpointKey, LedgerWriter } from "./writer.ts";
