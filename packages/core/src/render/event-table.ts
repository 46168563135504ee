import type { MarkedRecord } from "../events/record.ts";
import { contentText, valueText } from "../session/content.ts";
import { type Cell, writeCells } from "./csv.ts";
import { writeJsonField } from "./csv-json.ts";
import type { Output } from "./output.ts";
import { isoTimes } from "./times.ts";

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

const [eventTime, receivedTime] = [isoTimes(), isoTimes()];

/**
 * Writes an event under `eventColumns`, and then `end`. `data` is whole and as it was sent; the three before it
 * are for reading.
 */
export function writeEventRow(output: Output, marked: MarkedRecord, end = "\r\n"): void {
  writeCells(output, cellsBeforeData(marked));
  writeJsonField(output, marked.record.dataBytes);
  output.write(end);
}

function cellsBeforeData({ record, inherited, restoredAway }: MarkedRecord): Cell[] {
  const event = record.outline;
  const { data } = event;
  return [
    event.sessionId,
    event.seq,
    event.id,
    event.type,
    eventTime(event.timestamp),
    event.timestamp,
    receivedTime(event.receivedAt),
    event.actor,
    event.parentId,
    event.verified === true,
    inherited,
    restoredAway,
    event.redacted?.join(" "),
    valueText(data.tool),
    valueText(data.status ?? data.decision),
    contentText(data.content ?? data.message),
  ];
}
