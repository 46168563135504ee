/** The ledger's formats, and their offline checks. */

export type { Link } from "./chain-check.ts";
export { checkpointText, openCheckpoint } from "./checkpoint.ts";
export { readManifest, verifyOrigin } from "./export.ts";
export type { Folder } from "./folder.ts";
export { Histories, type History } from "./histories.ts";
export { type Entry, headSchema, leafId, parseLeaf } from "./leaf.ts";
export { linesOf } from "./lines.ts";
export {
  describeFile,
  type Manifest,
  manifestFile,
  manifestHash,
  manifestSchema,
  manifestSignatureFile,
  manifestText,
  openManifestSignature,
} from "./manifest.ts";
export { openNote, signNote, VerifierKey } from "./note.ts";
export type { Service } from "./outdated-copy.ts";
export {
  consistencyNodes,
  inclusionNodes,
  provesConsistency,
  provesInclusion,
  RangeCheck,
  type TreeHead,
} from "./paths.ts";
export { pulledFiles, pulledVersion, verifyPulled } from "./pulled.ts";
export {
  checkRecords,
  concludeSession,
  erasuresIn,
  linkedLeaves,
  provenLeaves,
  type SessionProof,
  type SessionRecords,
} from "./session.ts";
export { rangesOf, StubCheck } from "./stub-check.ts";
export { Frontier, fromBase64, leafHash, subtreesOf, toBase64 } from "./tree.ts";
export { type Erasure, eventsText, isoTime, type Purge, Verdict } from "./verdict.ts";
