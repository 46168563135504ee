import { stringifyJson } from "../../base/json/exact.ts";
import { chainHash, genesisHash } from "../../events/chain.ts";
import type { LogRecord } from "../../events/record.ts";
import { Line } from "../../events/timeline.ts";
import type { IdChunks } from "../../log/id-chunks.ts";
import type { LogReader } from "../../log/reader.ts";
import { SessionIndex } from "../../log/session-index.ts";
import type { Commit } from "../../ports/commits.ts";
import { LineState } from "../../session/line-state.ts";
import { rulesVersion } from "../../session/rules-version.ts";
import { Summary } from "../../session/summary.ts";
import type { SessionModel } from "../follower.ts";
import { type Snapshot, type Snapshots, snapshotFormat } from "./snapshots.ts";
import { replayLine } from "./state-at.ts";

export interface ReplayParts {
  reader: LogReader;
  snapshots: Snapshots;
  chunks: IdChunks;
}

/** Runs the session model on from a snapshot, record by record, and can store it as the next snapshot. */
export class Replay implements SessionModel {
  readonly summary: Summary;
  #index: SessionIndex;
  #hash: string;
  /** A restore clears the state until it is next asked for, so that many restores cost one replay. */
  #state: LineState | undefined;

  constructor(
    private readonly parts: ReplayParts,
    readonly sessionId: string,
    readonly generation: number,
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

  /** An estimate. The state and the tokens are the parts that can be large. */
  get memoryBytes(): number {
    return (
      2000 +
      this.#index.memoryBytes +
      2 * stringifyJson([this.#state?.stored, this.summary.models.stored]).length
    );
  }

  add(record: LogRecord): void {
    this.#index.add(record);
    this.summary.add(record);
    this.#hash = chainHash(this.#hash, record.bytes);
    if (record.header.type === "session.restored") this.#state = undefined;
    this.#state?.add(record.event, record.header.sessionId !== this.sessionId);
  }

  async state(head: Commit): Promise<LineState> {
    const { reader, snapshots } = this.parts;
    this.#state ??= await replayLine(reader, snapshots, head, new Line(this.#index.restores, this.seq));
    return this.#state;
  }

  /** Stores a snapshot at the current seq, after the id chunks on which it depends. */
  async save(head: Commit): Promise<void> {
    const { sessionId, generation, seq, hash } = this;
    const index = this.#index.toStored();
    await this.parts.chunks.extend(head, this.#index.chunked, index.chunked, this.#index.recent.hashes);
    this.#index = new SessionIndex(index);
    const state = (await this.state(head)).stored;
    await this.parts.snapshots.put({
      format: snapshotFormat,
      rules: rulesVersion,
      generation,
      lastErasure: head.lastErasure,
      sessionId,
      seq,
      hash,
      state,
      summary: this.summary.data,
      tally: this.summary.tally,
      models: this.summary.models.stored,
      index,
    });
  }
}
