import { TrajectoryError, unsupportedFormat } from "../base/errors.ts";
import { parseJson } from "../base/json/exact.ts";
import { measureValue } from "../base/json/scan.ts";
import type { EventType, RecordedEvent } from "./event.ts";

/** What the log adds to an event when it finds its place. */
export type RecordStamp = Pick<
  RecordedEvent,
  "seq" | "sessionId" | "receivedAt" | "actor" | "access" | "toSeq"
>;

/** The rest of a record. `origin` and `data` are minified JSON text, as the client wrote them. */
export interface RecordContent extends Omit<RecordedEvent, keyof RecordStamp | "erased" | "origin" | "data"> {
  originJson?: string;
  dataJson: string;
}

export type RecordHeader = Pick<
  RecordedEvent,
  "seq" | "id" | "type" | "timestamp" | "sessionId" | "receivedAt"
>;

// The order of these fields is part of the format: it lets a reader filter without parsing the data.
const headerPattern =
  /^\{"seq":(\d+),"id":"([^"]+)","type":"([^"]+)","timestamp":(\d+),"sessionId":"([^"]+)","receivedAt":(\d+),/;
const headerBytesMax = 400;

/** A record of the first format has no version. One of a later format starts with it, as `{"v":2,`. */
export function refuseNewerRecord(line: Buffer): void {
  const version = Number(/^\{"v":(\d+),/.exec(line.toString("latin1", 0, 20))?.[1]);
  if (version > 1) throw unsupportedFormat("A record", version);
}

const originMember = ',"origin":';
const dataMember = ',"data":';
const clientMember = new RegExp(`${originMember}|${dataMember}`);

/** One line of a session's log, decoded only as far as it is asked. */
export class LogRecord {
  #text: string | undefined;
  #header: RecordHeader | undefined;
  #event: RecordedEvent | undefined;

  /** `bytes` is the exact record, without its newline. */
  constructor(
    readonly seq: number,
    readonly bytes: Buffer,
  ) {}

  static encode(content: RecordContent, stamp: RecordStamp): LogRecord {
    const { id, type, timestamp, parentId, verified, redacted, salt, originJson, dataJson } = content;
    const { seq, sessionId, receivedAt, actor, access, toSeq } = stamp;
    const envelope = {
      seq,
      id,
      type,
      timestamp,
      sessionId,
      receivedAt,
      actor,
      parentId,
      verified,
      access,
      toSeq,
      redacted,
      salt,
    };
    const origin = originJson === undefined ? "" : originMember + originJson;
    const start = `${JSON.stringify(envelope).slice(0, -1)}${origin}${dataMember}`;
    const record = new LogRecord(seq, Buffer.from(`${start}${dataJson}}`));
    record.#header = envelope;
    return record;
  }

  get text(): string {
    this.#text ??= this.bytes.toString();
    return this.#text;
  }

  get header(): RecordHeader {
    this.#header ??= this.#readHeader();
    return this.#header;
  }

  /** The whole record, with numbers exact. */
  get event(): RecordedEvent {
    this.#event ??= parseJson(this.text) as unknown as RecordedEvent;
    return this.#event;
  }

  /** `data` as it was sent. */
  get dataJson(): string {
    return this.text.slice(dataStart(this.text), -1);
  }

  /** A copy that does not keep the rest of its block in memory. */
  detached(): LogRecord {
    return new LogRecord(this.seq, Buffer.from(this.bytes));
  }

  #readHeader(): RecordHeader {
    const match = headerPattern.exec(this.bytes.toString("latin1", 0, headerBytesMax));
    const [, seq, id = "", type, timestamp, sessionId = "", receivedAt] = match ?? [];
    if (Number(seq) !== this.seq) {
      refuseNewerRecord(this.bytes);
      throw new TrajectoryError(
        "corrupt",
        "corrupt_record",
        `The record stored at seq ${this.seq} is not that record. Run \`trajectory verify\` on the session.`,
      );
    }
    return {
      seq: this.seq,
      id,
      type: type as EventType,
      timestamp: Number(timestamp),
      sessionId,
      receivedAt: Number(receivedAt),
    };
  }
}

function dataStart(record: string): number {
  // No string can hold an unescaped quote, and of the members before `data` only `origin` is the client's.
  const { index = 0, 0: name = "" } = clientMember.exec(record) ?? {};
  const before = name === originMember ? measureValue(record, index + name.length).end : index;
  return before + dataMember.length;
}

const newline = Buffer.from("\n");

/** Records as JSON Lines. */
export function joinRecords(records: readonly LogRecord[]): Buffer {
  const parts: Buffer[] = [];
  for (const { bytes } of records) parts.push(bytes, newline);
  return Buffer.concat(parts);
}

/** The records in whole JSON Lines, numbered from `first`. They share the memory of `lines`. */
export function splitRecords(lines: Buffer, first: number): LogRecord[] {
  const records: LogRecord[] = [];
  for (let start = 0; start < lines.length; ) {
    const found = lines.indexOf(0x0a, start);
    const end = found < 0 ? lines.length : found;
    records.push(new LogRecord(first + records.length, lines.subarray(start, end)));
    start = end + 1;
  }
  return records;
}

/** A record, and how it stands in the session that is being read. */
export interface MarkedRecord {
  record: LogRecord;
  inherited: boolean;
  restoredAway: boolean;
}

/** The JSON of an event as reads return it: the record, then its marks. */
export function markedJson({ record, inherited, restoredAway }: MarkedRecord): Buffer {
  if (!inherited && !restoredAway) return record.bytes;
  const marks = `${inherited ? ',"inherited":true' : ""}${restoredAway ? ',"restoredAway":true' : ""}}`;
  return Buffer.concat([record.bytes.subarray(0, -1), Buffer.from(marks)]);
}
