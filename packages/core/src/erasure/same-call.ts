import { asString } from "../base/json/value.ts";
import { limits } from "../base/limits.ts";
import { recordDigest } from "../events/chain.ts";
import { isStub } from "../events/erasure.ts";
import type { LogRecord } from "../events/record.ts";
import type { SeqRange } from "../events/timeline.ts";
import type { Runtime } from "../runtime/runtime.ts";
import type { NamedEvents } from "./targets.ts";

/** How far from a call its other accounts are looked for. A proposal and a request come just before or after it. */
const nearbyEvents = 500;

/** If the record has a call's params: the names by which it and the other accounts of that call know it. */
function callNames(record: LogRecord): string[] {
  const { type } = record.header;
  if (type !== "tool.call" && type !== "tool.approval.requested" && type !== "custom") return [];
  const { id, data } = record.event;
  if (data.params === undefined && !isStub(record)) return [];
  return [id, data.callId, data.toolCallId].flatMap((name) => asString(name) ?? []);
}

/**
 * The other events that hold the params of a call which is to be erased: the call, its proposal to the guard, and its
 * requests for approval. They also hold a verdict, so whether they go is the admin's choice.
 */
export async function sameCallAs(
  { backends, log }: Pick<Runtime, "backends" | "log">,
  named: readonly NamedEvents[],
  targets: readonly LogRecord[],
): Promise<LogRecord[]> {
  const deadline = backends.clock.now() + limits.scanMsMax;
  const going = new Set(targets.map(({ bytes }) => recordDigest(bytes)));
  const found = new Map<string, LogRecord>();
  for (const { sessionId, eventIds } of named) {
    const head = await log.open(sessionId);
    const calls = [...(await log.indexes.find(head, eventIds)).values()].filter(
      (record) => callNames(record).length > 0,
    );
    const names = new Set(calls.flatMap(callNames));
    for await (const records of log.reader.select(head, around(calls))) {
      for (const record of records) {
        if (isStub(record) || !callNames(record).some((name) => names.has(name))) continue;
        const digest = recordDigest(record.bytes);
        if (!going.has(digest)) found.set(digest, record.detached());
      }
      if (backends.clock.now() > deadline) return [...found.values()];
    }
  }
  return [...found.values()];
}

/** Ascending, disjoint ranges that hold the events near these. */
function around(records: readonly LogRecord[]): SeqRange[] {
  let reach = 0;
  return records
    .toSorted((a, b) => a.seq - b.seq)
    .map(({ seq }) => {
      const first = Math.max(reach + 1, seq - nearbyEvents);
      reach = seq + nearbyEvents;
      return { first, last: reach };
    });
}
