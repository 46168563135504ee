import type { MarkedRecord } from "../events/record.ts";
import { contentText, valueText } from "../session/content.ts";
import { outcomeWordOf } from "../session/vocabulary/words.ts";
import { isoTime } from "./audit-tables.ts";
import type { Cell } from "./csv.ts";

export const eventColumns = [
  "session_id",
  "seq",
  "id",
  "type",
  "time",
  "timestamp",
  "received_at",
  "actor",
  "parent_id",
  "verified",
  "inherited",
  "restored_away",
  "redacted",
  "tool",
  "status",
  "text",
  "data",
] as const;

/** An event as a row under `eventColumns`. `data` is whole and as it was sent; the three before it are extracts. */
export function eventCells({ record, inherited, restoredAway }: MarkedRecord): Cell[] {
  const { event } = record;
  const { data } = event;
  return [
    event.sessionId,
    event.seq,
    event.id,
    event.type,
    isoTime(event.timestamp),
    event.timestamp,
    isoTime(event.receivedAt),
    event.actor,
    event.parentId,
    event.verified === true,
    inherited,
    restoredAway,
    event.redacted?.join(" "),
    valueText(data.tool),
    outcomeWordOf(event) ?? valueText(data.status ?? data.decision),
    event.erased ? "(erased)" : contentText(data.content ?? data.message),
    record.dataJson,
  ];
}
