import type { Caller } from "../auth/caller.ts";
import { mayRead } from "../auth/permissions.ts";
import type { LogRecord, MarkedRecord } from "../events/record.ts";
import type { Line, SeqRange } from "../events/timeline.ts";
import type { Commit } from "../ports/commits.ts";
import type { Clock } from "../ports/effects.ts";
import type { Redactor } from "../redaction/redactor.ts";
import { sessionNotFound, sessionPurged } from "./errors.ts";
import { type ForkRequest, forkSession } from "./fork.ts";
import type { SessionIndexes } from "./indexes.ts";
import type { LogReader } from "./reader.ts";
import { type AppendRequest, type AppendResult, LogWriter, type WriterParts } from "./writer.ts";

/** Marks records as reads of the session at `head` show them. */
export function markerFor({ sessionId }: Commit, line: Line): (record: LogRecord) => MarkedRecord {
  // Inherited records come first, so no header after one of the session's own records needs to be read.
  let ownFrom = Number.POSITIVE_INFINITY;
  return (record) => {
    if (record.seq < ownFrom && record.header.sessionId === sessionId) ownFrom = record.seq;
    return { record, inherited: record.seq < ownFrom, restoredAway: !line.has(record.seq) };
  };
}

/** `head`, unless there is none, it is a tombstone, or the caller (if any) may not read it. */
export function readable(sessionId: string, head: Commit | undefined, caller?: Caller): Commit {
  if (!head || (caller && !mayRead(caller, head))) throw sessionNotFound(sessionId);
  if (head.body.kind === "tombstone") throw sessionPurged(sessionId);
  return head;
}

/**
 * The sessions' logs. To read one, get its newest commit from `head` or `open` and pass that on: whatever
 * is appended meanwhile, the reads then see the session as it was at that commit.
 */
export class Log {
  readonly reader: LogReader;
  readonly indexes: SessionIndexes;
  readonly clock: Clock;
  readonly redact: Redactor;
  readonly #writer: LogWriter;

  constructor(private readonly parts: WriterParts) {
    this.reader = parts.reader;
    this.indexes = parts.indexes;
    this.clock = parts.backends.clock;
    this.redact = parts.redact;
    this.#writer = new LogWriter(parts);
  }

  /** The newest commit, read consistently. It is a tombstone if the session was purged. */
  head(sessionId: string): Promise<Commit | undefined> {
    return this.reader.head(sessionId);
  }

  /** The newest commit of a session that exists, was not purged, and that the caller (if any) may read. */
  async open(sessionId: string, caller?: Caller): Promise<Commit> {
    return readable(sessionId, await this.head(sessionId), caller);
  }

  /** The records in `range` (by default all), a block's worth at a time. */
  records(head: Commit, range?: SeqRange): AsyncGenerator<LogRecord[]> {
    return this.reader.records(head, range);
  }

  /** As `records`, with each one's marks. */
  async *marked(head: Commit, range?: SeqRange): AsyncGenerator<MarkedRecord[]> {
    const mark = markerFor(head, await this.indexes.line(head));
    for await (const records of this.records(head, range)) yield records.map(mark);
  }

  /** The records on the path back from `seq`, without those that restores have set aside. Oldest first. */
  async *lineRecords(head: Commit, seq: number): AsyncGenerator<LogRecord[]> {
    yield* this.reader.select(head, (await this.indexes.line(head, seq)).ranges);
  }

  hashAt(head: Commit, seq: number): Promise<string> {
    return this.reader.hashAt(head, seq);
  }

  append(request: AppendRequest): Promise<AppendResult> {
    return this.#writer.append(request);
  }

  fork(request: ForkRequest): Promise<Commit> {
    return forkSession(this.parts, request);
  }
}
