import { stringifyJson } from "../../base/json/exact.ts";
import { chainHash, genesisHash } from "../../events/chain.ts";
import type { LogRecord } from "../../events/record.ts";
import { Line } from "../../events/timeline.ts";
import type { IdChunks } from "../../log/id-chunks.ts";
import type { LogReader } from "../../log/reader.ts";
import { SessionIndex } from "../../log/session-index.ts";
import type { Commit } from "../../ports/commits.ts";
import { LineState, type StoredState } from "../../session/line-state.ts";
import { Summary } from "../../session/summary.ts";
import { type Snapshot, type Snapshots, snapshotFormat } from "./snapshots.ts";
import { replayLine } from "./state-at.ts";

export interface ReplayParts {
  reader: LogReader;
  snapshots: Snapshots;
  chunks: IdChunks;
}

/** Carries a snapshot forward, record by record, to make the next. */
export class Replay {
  readonly summary: Summary;
  #index: SessionIndex;
  #hash: string;
  /** Unknown after a restore, until it is next asked for: many restores then cost one replay. */
  #state: LineState | undefined;

  constructor(
    private readonly parts: ReplayParts,
    readonly sessionId: string,
    from: Snapshot | undefined,
  ) {
    this.summary = new Summary(sessionId, from);
    this.#index = new SessionIndex(from?.index);
    this.#hash = from?.hash ?? genesisHash;
    this.#state = new LineState(from?.state);
  }

  get seq(): number {
    return this.#index.seq;
  }

  get hash(): string {
    return this.#hash;
  }

  /** Roughly. The state is the part that can be large. */
  get memoryBytes(): number {
    return 2000 + this.#index.memoryBytes + 2 * stringifyJson(this.#state?.state).length;
  }

  add(record: LogRecord): void {
    this.#index.add(record);
    this.summary.add(record);
    this.#hash = chainHash(this.#hash, record.bytes);
    if (record.header.type === "session.restored") this.#state = undefined;
    this.#state?.add(record.event);
  }

  async state(head: Commit): Promise<StoredState> {
    const { reader, snapshots } = this.parts;
    this.#state ??= await replayLine(reader, snapshots, head, new Line(this.#index.restores, this.seq));
    return this.#state.stored;
  }

  /** Stores a snapshot of where it stands, after the id chunks on which that depends. */
  async save(head: Commit): Promise<void> {
    const { sessionId, seq, hash } = this;
    const index = this.#index.toStored();
    await this.parts.chunks.extend(head, this.#index.chunked, index.chunked, this.#index.recent.hashes);
    this.#index = new SessionIndex(index);
    const state = await this.state(head);
    await this.parts.snapshots.put({
      format: snapshotFormat,
      sessionId,
      seq,
      hash,
      state,
      summary: this.summary.data,
      tally: this.summary.tally,
      index,
    });
  }
}
