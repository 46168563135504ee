import type { LogRecord } from "../events/record.ts";
import type { Restore } from "../events/timeline.ts";
import { isDecisionWithRandomId } from "./decision-id.ts";
import { chunkUnit } from "./id-chunk-format.ts";
import { IdTable, idHash, idHashBytes } from "./id-table.ts";

/** A session index as a snapshot stores it. */
export interface StoredIndex {
  /** How many ids are in id chunks. */
  chunked: number;
  /** The id hashes of the records after those, in base64: fewer than one chunk's worth. */
  ids: string;
  restores: Restore[];
  /** Missing from the snapshots of release 0.1.0. */
  scanDecisionsTo?: number;
}

/**
 * What must be known of a session's past to add to it: its event ids and its restores. It holds only
 * facts that never change, so it can be shared between requests, and be ahead of any one of them.
 */
export class SessionIndex {
  readonly chunked: number;
  readonly restores: Restore[];
  /** The ids of the records after `chunked`. */
  readonly recent = new IdTable();
  /** The last record that it knows. */
  seq: number;
  /** Decisions up to this seq may have random ids, so that only reading finds them. Later ones are found by id. */
  scanDecisionsTo: number;

  constructor(stored?: StoredIndex) {
    this.chunked = stored?.chunked ?? 0;
    this.restores = [...(stored?.restores ?? [])];
    const ids = Buffer.from(stored?.ids ?? "", "base64");
    for (let at = 0; at < ids.length; at += idHashBytes) this.recent.push(ids.readUIntBE(at, idHashBytes));
    this.seq = this.chunked + ids.length / idHashBytes;
    this.scanDecisionsTo = stored?.scanDecisionsTo ?? this.seq;
  }

  get memoryBytes(): number {
    return 500 + this.recent.memoryBytes + this.restores.length * 60;
  }

  /** Takes in the record if it is the next one. */
  add(record: LogRecord): void {
    if (record.seq !== this.seq + 1) return;
    const { id, type } = record.header;
    if (type === "session.restored") this.restores.push([record.seq, record.event.toSeq as number]);
    if (isDecisionWithRandomId(record)) this.scanDecisionsTo = record.seq;
    this.recent.push(idHash(id));
    this.seq++;
  }

  /** The index for a snapshot. It is valid only once the id chunks up to its `chunked` are written. */
  toStored(): StoredIndex {
    const chunked = this.seq - (this.seq % chunkUnit);
    const rest = this.recent.hashes.subarray(chunked - this.chunked);
    const ids = Buffer.alloc(rest.length * idHashBytes);
    for (const [position, hash] of rest.entries()) ids.writeUIntBE(hash, position * idHashBytes, idHashBytes);
    const { restores, scanDecisionsTo } = this;
    return { chunked, ids: ids.toString("base64"), restores: [...restores], scanDecisionsTo };
  }
}
