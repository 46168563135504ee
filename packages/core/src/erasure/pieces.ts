/** A large event is stored in pieces: a truncated copy, then overflow events. They are erased together. */
import { asCount, asObject, asString } from "../base/json/value.ts";
import { limits } from "../base/limits.ts";
import { partId } from "../events/overflow.ts";
import type { LogRecord } from "../events/record.ts";
import type { Log } from "../log/log.ts";
import type { Commit } from "../ports/commits.ts";

/** If the record is a piece of a large event: that event's id. */
export function overflowedId({ event: { id, type, data } }: LogRecord): string | undefined {
  if (type === "custom" && data.name === "overflow") return asString(data.eventId);
  return asObject(data.overflow).parts === undefined ? undefined : id;
}

/** The session's pieces that belong with these records, are not among them, and are not yet erased. */
export async function otherPieces(
  log: Log,
  head: Commit,
  records: readonly LogRecord[],
): Promise<LogRecord[]> {
  const partCounts = new Map<string, number>();
  for (const record of records) {
    const eventId = overflowedId(record);
    if (eventId === undefined) continue;
    const { data } = record.event;
    const parts = Math.min(asCount(asObject(data.overflow).parts ?? data.parts), limits.erasureRecordsMax);
    partCounts.set(eventId, Math.max(parts, partCounts.get(eventId) ?? 0));
  }
  const given = new Set(records.map(({ header }) => header.id));
  const pieces: LogRecord[] = [];
  for (const [eventId, parts] of partCounts) {
    const ids = [eventId, ...Array.from({ length: parts }, (_, index) => partId(eventId, index + 1))];
    const missing = ids.filter((id) => !given.has(id));
    for (const piece of (await log.indexes.find(head, missing)).values())
      if (overflowedId(piece) === eventId) pieces.push(piece);
  }
  return pieces;
}
