/** The two records of an erasure: the stub that takes an event's place, and the order that says why. */
import { hash } from "node:crypto";
import { newId } from "../base/ids.ts";
import { erasedDigest, recordDigest } from "./chain.ts";
import { type EventType, eventIdPattern } from "./event.ts";
import { LogRecord, type RecordContent } from "./record.ts";

/** The members of `data` that tie an event to other events and sessions. Which they are is part of the format. */
const linksByType: Partial<Record<EventType, readonly string[]>> = {
  "session.created": ["parentSessionId"],
  "session.forked": ["parentSessionId", "afterEvent", "parentHash"],
  "session.restored": ["toEvent"],
  "tool.call": ["callId", "channel"],
  "tool.result": ["toolCallId", "callId", "channel"],
  "tool.approval.requested": ["toolCallId", "callId", "live", "channel"],
  "tool.approval.resolved": ["approvalId", "channel"],
};

const isLink = (value: unknown): boolean =>
  value === true || (typeof value === "string" && eventIdPattern.test(value));

export const isStub = ({ bytes }: LogRecord): boolean => erasedDigest(bytes) !== undefined;

/** The stub depends on the record alone, so every copy of a record gets the same one, whoever erases it. */
export function stubOf(record: LogRecord): LogRecord {
  if (isStub(record)) return record;
  const { seq, id, type, timestamp, sessionId, receivedAt, actor, parentId, verified, access, toSeq, data } =
    record.event;
  const links = (linksByType[type] ?? []).filter((name) => isLink(data[name]));
  const stub = {
    seq,
    id,
    type,
    timestamp,
    sessionId,
    receivedAt,
    erased: { sha256: recordDigest(record.bytes), bytes: record.bytes.length },
    actor,
    parentId,
    verified,
    access,
    toSeq,
    data: Object.fromEntries(links.map((name) => [name, data[name]])),
  };
  return new LogRecord(seq, Buffer.from(JSON.stringify(stub)));
}

export interface ErasedRecord {
  seq: number;
  /** The SHA-256 of the record, and of its stub. */
  sha256: string;
  stub: string;
}

export function erasedRecordOf(record: LogRecord): ErasedRecord {
  const { seq, bytes } = stubOf(record);
  return { seq, sha256: recordDigest(bytes), stub: hash("sha256", bytes, "hex") };
}

/**
 * The server's own record that some of a session's records are erased. It counts only in the session that it names
 * as its own: a fork has orders of its own for the stubs that it inherits. An order is never erased.
 */
export interface ErasureOrder {
  erasureId: string;
  actor: string;
  reason: string;
  /** The seq of the session's own order before this one, or 0. */
  previous: number;
  /** Set on a fork's order for records that it copied as stubs. */
  inherited?: true;
  /** In ascending order. */
  records: ErasedRecord[];
}

/** One order, and so one leaf of the ledger, lists this many records at most. */
export const orderRecordsMax = 200;

const orderName = "erasure";

/** What to record for an order. Its actor goes in the record's stamp. */
export function orderContent(
  order: ErasureOrder,
  timestamp: number,
  random: { bytes(count: number): Buffer },
): RecordContent {
  const { erasureId, reason, previous, inherited, records } = order;
  const dataJson = JSON.stringify({ name: orderName, erasureId, reason, previous, inherited, records });
  return { id: newId(orderName, random), type: "custom", timestamp, verified: true, dataJson };
}

/** The order that a record holds, if any. No client can write one, since only the server sets `verified`. */
export function orderOf(record: LogRecord): ErasureOrder | undefined {
  const { type, id } = record.header;
  if (type !== "custom" || !id.startsWith(`${orderName}_`)) return undefined;
  const { verified, actor, data } = record.event;
  if (!verified || data.name !== orderName) return undefined;
  const { erasureId, reason, previous, inherited, records } = data as unknown as ErasureOrder;
  return { erasureId, actor, reason, previous, ...(inherited && { inherited }), records };
}
