import { limits } from "../base/limits.ts";
import { erasedRecordOf } from "../events/erasure.ts";
import type { LogRecord } from "../events/record.ts";
import { controlKey, controlsIn, ordersUnderWay } from "../lifecycle/controls.ts";
import { sessionBusy } from "../log/append-queue.ts";
import { orderRecords } from "../log/erasure-orders.ts";
import type { Commit } from "../ports/commits.ts";
import { backoffMs } from "../ports/documents.ts";
import type { Runtime } from "../runtime/runtime.ts";
import { lateWriteMs } from "./copies.ts";
import { otherPieces } from "./pieces.ts";
import type { Erasure } from "./registry.ts";

type Parts = Pick<Runtime, "backends" | "committer" | "log">;

/** Those of the records that no order at `head` has erased. */
export async function unerased(
  { log }: Pick<Runtime, "log">,
  head: Commit,
  records: readonly LogRecord[],
): Promise<LogRecord[]> {
  const erased = await log.reader.erased.at(head);
  return records.filter(({ seq }) => !erased.orderFor(seq));
}

/** Appends the order that erases a session's records. Returns a head that has it, or undefined if the session is held. */
export async function orderErasure(
  parts: Parts,
  erasure: Erasure,
  head: Commit,
  records: readonly LogRecord[],
): Promise<Commit | undefined> {
  if ((await unerased(parts, head, records)).length === 0) return head;
  const { backends, committer } = parts;
  const controls = controlsIn(backends);
  const key = controlKey(head.sessionId);
  const token = committer.newToken();
  const now = backends.clock.now();
  // The mark is written only while there is no hold, and a hold is confirmed only while there is no mark.
  const control = await controls.update(key, (current) =>
    current?.hold
      ? undefined
      : {
          ...current,
          erasing: Object.fromEntries([...ordersUnderWay(current, now), [token, now + lateWriteMs]]),
        },
  );
  if (!control?.erasing?.[token]) return undefined;

  // After a fault the mark stays until it expires, since a put that got no answer may yet be applied.
  const ordered = await putOrder(parts, erasure, head.sessionId, records);
  await controls.update(key, (current) => ({
    ...current,
    erasing: Object.fromEntries(ordersUnderWay(current, now).filter(([other]) => other !== token)),
  }));
  return ordered;
}

/** An order names the one before it, so it is made anew for each head. A full session takes one too. */
async function putOrder(
  parts: Parts,
  { id: erasureId, actor, reason }: Erasure,
  sessionId: string,
  records: readonly LogRecord[],
): Promise<Commit> {
  const { backends, committer, log } = parts;
  const { clock, random } = backends;
  const deadline = clock.now() + limits.appendMsMax;
  for (let attempt = 0; clock.now() <= deadline; attempt++) {
    const head = await log.open(sessionId);
    const left = await unerased(parts, head, records);
    if (left.length === 0) return head;
    // The order takes every overflow event up to this head. The writer withholds the text of those that follow it.
    const going = [...left, ...(await otherPieces(log, head, left))].sort((a, b) => a.seq - b.seq);
    const place = { ...head, receivedAt: Math.max(clock.now(), head.writtenAt) };
    const orders = orderRecords(
      place,
      [{ erasureId, actor, reason, records: going.map(erasedRecordOf) }],
      random,
    );
    const commit = await committer.prepare(head, head.access, orders);
    if (await committer.put(commit)) return commit;
    await clock.sleep(backoffMs(Math.min(attempt, 4), random));
  }
  throw sessionBusy(sessionId);
}
