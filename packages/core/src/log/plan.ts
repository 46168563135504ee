import { TrajectoryError } from "../base/errors.ts";
import { sameJson } from "../base/json/exact.ts";
import { limits } from "../base/limits.ts";
import { formatCount } from "../base/text.ts";
import { isStub } from "../events/erasure.ts";
import { type Access, trailId } from "../events/event.ts";
import type { IncomingEvent } from "../events/incoming.ts";
import { LogRecord } from "../events/record.ts";
import { eventNotFound } from "./errors.ts";

/** An event with its secrets masked, and with the id and timestamp that every attempt to store it must use. */
export interface PreparedEvent extends IncomingEvent {
  id: string;
  timestamp: number;
  redacted?: string[];
  salt?: string;
  /** `dataJson` before it was masked. */
  sentJson?: string;
}

export interface Receipt {
  id: string;
  seq: number;
  duplicate: boolean;
  restoredAway?: true;
}

export interface PlanInput {
  sessionId: string;
  headSeq: number;
  actor: string;
  receivedAt: number;
  events: readonly PreparedEvent[];
  /** The stored records that the events name, as their own id or as a restore's target. */
  stored: ReadonlyMap<string, LogRecord>;
  /** Set for a new session. `id` is for its `session.created` event, if the server has to add one. */
  opening?: { access: Access; id: string };
  /** Whether data that was sent is the stored data again, although the masks have changed since. */
  sameData(stored: string, sent: string): boolean;
}

export interface Plan {
  /** What to commit. Empty if every event is a duplicate. */
  records: LogRecord[];
  /** One for each event sent. */
  receipts: Receipt[];
}

/** Decides which events of a batch are new, and makes their records. It calls no storage. */
export function planAppend({
  sessionId,
  headSeq,
  actor,
  receivedAt,
  events,
  stored,
  opening,
  sameData,
}: PlanInput): Plan {
  const records: LogRecord[] = [];
  const known = new Map(stored);
  const write = (event: PreparedEvent, toSeq?: number): number => {
    const seq = headSeq + records.length + 1;
    const access = seq === 1 ? opening?.access : undefined;
    const record = LogRecord.encode(event, { seq, sessionId, receivedAt, actor, access, toSeq });
    records.push(record);
    known.set(event.id, record);
    return seq;
  };

  const [first] = events;
  if (opening && first && first.type !== "session.created") {
    const dataJson = JSON.stringify({ project: opening.access.project });
    write({ id: opening.id, type: "session.created", timestamp: first.timestamp, dataJson });
  }
  const receipts = events.map((event, index): Receipt => {
    const { id, toEvent } = event;
    const earlier = known.get(id);
    if (earlier) {
      const { dataJson, sentJson = dataJson } = event;
      // What an erased event held is unknown, and an answer that depended on it would let a client test guesses.
      const isSame =
        earlier.header.type === event.type &&
        (isStub(earlier) || sameJson(earlier.dataJson, dataJson) || sameData(earlier.dataJson, sentJson));
      if (!isSame) throw idConflict(id, index);
      return { id, seq: earlier.seq, duplicate: true };
    }
    const target = toEvent === undefined ? undefined : known.get(toEvent);
    if (toEvent !== undefined && !target) throw eventNotFound(sessionId, toEvent, index);
    return { id, seq: write(event, target?.seq), duplicate: false };
  });
  checkRoom(sessionId, headSeq + records.length);
  return { records, receipts };
}

export function checkRoom(sessionId: string, lastSeq: number): void {
  if (lastSeq <= limits.sessionEventsMax || sessionId === trailId) return;
  throw new TrajectoryError(
    "too_large",
    "session_full",
    `A session holds at most ${formatCount(limits.sessionEventsMax)} events. Go on in a new session.`,
  );
}

function idConflict(id: string, index: number): TrajectoryError {
  return new TrajectoryError(
    "conflict",
    "event_id_conflict",
    `Event ${index + 1}: the id ${id} already belongs to an event with another type or data. Give it a new id. Nothing was stored.`,
    { id, index },
  );
}
