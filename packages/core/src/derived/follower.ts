import type { LogRecord } from "../events/record.ts";
import type { Commit } from "../ports/commits.ts";
import type { LineState } from "../session/line-state.ts";
import type { Summary } from "../session/summary.ts";
import type { CatalogEntry } from "./entry.ts";

/**
 * One kind of data that derives from the log. The projector reads each session's new records once and hands them
 * to every follower. A pass may be killed at any storage call, repeated, or run twice at once, so a follower must
 * be able to take the same records again.
 */
export interface Follower {
  /** Names what it stores. Changing or adding one has every session rebuilt. A follower that stores nothing has none. */
  readonly version?: string;
  /** Begins a pass that adds a slice's records to what is stored. */
  follow(slice: Slice): Pass;
  /**
   * As `follow`, for each slice from a session's first record to its head. These passes replace whatever an
   * earlier generation stored, which should stay readable until they have.
   */
  rebuild(slice: Slice): Pass;
  /** Deletes what it keeps of a purged session, outside the session's own folder. An erasure of events is a rebuild. */
  forget?(tombstone: Commit): Promise<void>;
  /** For what cannot wait for a pass. It delays the append's answer and may be skipped, so a pass must do the same. */
  onCommit?(commit: Commit, records: readonly LogRecord[]): Promise<void>;
}

/** A bounded run of one session's records. A slice begins only once the one before it is recorded in the entry. */
export interface Slice {
  head: Commit;
  /** The session's catalog entry before the slice. */
  entry: CatalogEntry;
  /** The slice holds the records with `after < seq <= through`. */
  after: number;
  through: number;
  /** Rises with each rebuild. A pass must not overwrite a row that a later generation wrote. */
  generation: number;
  /** The session model, which has taken each record by the time that a pass gets it. */
  session: SessionModel;
}

export interface SessionModel {
  readonly summary: Summary;
  state(head: Commit): Promise<LineState>;
  /** Stores the model as a snapshot. */
  save(head: Commit): Promise<void>;
}

/** One follower's work on one slice. The projector calls these in order. */
export interface Pass {
  add?(record: LogRecord): Promise<void> | void;
  /** Writes the follower's own rows or objects. */
  store?(): Promise<void>;
  /** The follower's part of the entry, which is written together with the projector's progress. It may be asked again. */
  changeEntry?(current: CatalogEntry): Partial<CatalogEntry> | undefined;
  /** Runs once that write has succeeded. */
  cleanUp?(): Promise<void>;
}
