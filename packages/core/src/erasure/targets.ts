import { TrajectoryError } from "../base/errors.ts";
import { limits } from "../base/limits.ts";
import { formatCount } from "../base/text.ts";
import { recordDigest } from "../events/chain.ts";
import { orderOf } from "../events/erasure.ts";
import type { LogRecord } from "../events/record.ts";
import { eventNotFound } from "../log/errors.ts";
import type { Log } from "../log/log.ts";
import { otherPieces, overflowedId } from "./pieces.ts";
import type { Root } from "./registry.ts";

/** Events as an admin names them. */
export interface NamedEvents {
  sessionId: string;
  eventIds: string[];
}

export interface Targets {
  /** Each record once, however many sessions hold it. */
  records: LogRecord[];
  roots: Root[];
}

/**
 * The records that must go for these events to be erased. An event that a fork inherited is erased where it happened,
 * and so in every other fork too.
 */
export async function resolveTargets(log: Log, named: readonly NamedEvents[]): Promise<Targets> {
  const byDigest = new Map<string, LogRecord>();
  const roots = new Map<string, Map<string, number>>();
  const add = (sessionId: string, record: LogRecord): void => {
    const digest = recordDigest(record.bytes);
    if (byDigest.set(digest, record).size > limits.erasureRecordsMax) throw tooManyRecords();
    for (const root of [record.header.sessionId, sessionId])
      roots.set(root, (roots.get(root) ?? new Map()).set(digest, record.seq));
  };

  for (const { sessionId, eventIds } of named) {
    const head = await log.open(sessionId);
    const found = await log.indexes.find(head, eventIds);
    for (const id of eventIds) {
      const record = found.get(id);
      if (!record) throw eventNotFound(sessionId, id);
      if (orderOf(record)) throw notErasable(id);
      add(sessionId, record);
      if (!overflowedId(record)) continue;
      // A fork may have been made between two pieces, and the event's own session may have been purged.
      for (const holder of [head, await log.head(record.header.sessionId)]) {
        if (!holder || holder.body.kind === "tombstone") continue;
        for (const piece of await otherPieces(log, holder, [record])) add(holder.sessionId, piece);
      }
    }
  }
  return {
    records: [...byDigest.values()],
    roots: [...roots].map(([sessionId, targets]) => ({
      sessionId,
      targets: [...targets].map(([digest, seq]) => [seq, digest]),
    })),
  };
}

function notErasable(eventId: string): TrajectoryError {
  const message = `Event ${eventId} records an erasure, and cannot itself be erased. Nothing was erased.`;
  return new TrajectoryError("conflict", "event_not_erasable", message);
}

function tooManyRecords(): TrajectoryError {
  const message = `One erasure takes at most ${formatCount(limits.erasureRecordsMax)} events, their overflow events included. Name fewer at a time. Nothing was erased.`;
  return new TrajectoryError("too_large", "erasure_too_large", message);
}
