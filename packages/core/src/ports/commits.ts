import type { Access } from "../events/event.ts";
import type { PutOutcome } from "./outcome.ts";

export type CommitBody =
  /** The records, compressed. */
  | { kind: "inline"; bytes: Uint8Array }
  /** The records are in a pack in the data bucket. */
  | { kind: "object"; key: string; size: number }
  /** The session was purged. It holds no record, so `last` is `first - 1`. */
  | { kind: "tombstone"; actor: string };

/** The records of one append. The newest commit alone tells a session's head, size and owner. */
export interface Commit {
  sessionId: string;
  first: number;
  last: number;
  /** The chain hash at `last`, in hex. */
  hash: string;
  writtenAt: number;
  /** Random hex, by which a writer knows its own commit when a put collides with its own retry. */
  token: string;
  /** The size of the session's records up to `last`, as JSON Lines. */
  sizeBytes: number;
  /** The `seq` of the newest `session.restored` up to `last`, or 0. */
  lastRestore: number;
  /** The `seq` of the session's own newest erasure order up to `last`, if it has one. */
  lastErasure?: number;
  access: Access;
  body: CommitBody;
}

export interface CommitQuery {
  sessionId: string;
  /** Bounds on `first`, both included. */
  from?: number;
  to?: number;
  descending?: boolean;
  limit?: number;
}

export interface CommitPage {
  /** About 1 MB at most, and empty only if nothing matches. */
  commits: Commit[];
  /** False only when nothing further matches. */
  more: boolean;
}

/** The log table, as everything but the lifecycle job sees it. Reads are strongly consistent. */
export interface CommitStore {
  /** Stores the commit unless its session already has one at `first`. */
  put(commit: Commit): Promise<PutOutcome>;
  query(query: CommitQuery): Promise<CommitPage>;
}

export interface CommitEraser {
  /**
   * Deleting what is not there succeeds. `withheld` means that deleting is unsafe for now, as after a
   * local machine's clock has jumped, and that the commit is still there.
   */
  delete(sessionId: string, first: number): Promise<"deleted" | "withheld">;
}
