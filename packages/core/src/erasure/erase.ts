import { isKind, TrajectoryError } from "../base/errors.ts";
import { secondMs } from "../base/limits.ts";
import { trailId } from "../events/event.ts";
import { textFinder } from "../events/search.ts";
import { withdrawExportsOf } from "../exports/erasure.ts";
import { SealClient } from "../ledger/seal-job.ts";
import type { Commit } from "../ports/commits.ts";
import { createRedactor } from "../redaction/redactor.ts";
import type { Runtime } from "../runtime/runtime.ts";
import { type Unvisited, walkCopies } from "./copies.ts";
import { orderErasure } from "./order.ts";
import { sessionsHolding } from "./preview.ts";
import { type Erasure, ErasureRegistry } from "./registry.ts";
import { type NamedEvents, resolveTargets } from "./targets.ts";

export interface ErasureRequest {
  sessions: readonly NamedEvents[];
  actor: string;
  reason: string;
  /** The text by which the events were found. It is compared with the reason, and goes nowhere else. */
  text?: string;
}

/** How long a request waits for its orders to be sealed. The seal goes on without it. */
const sealWaitMs = 5 * secondMs;

/**
 * Erases events. Once this returns, no answer holds their content. If it fails after the erasure is recorded, the
 * lifecycle job finishes it, and asking again does no harm.
 */
export async function eraseEvents(runtime: Runtime, request: ErasureRequest): Promise<Erasure> {
  const { backends, config, jobs, log } = runtime;
  const { actor, text } = request;
  if (text !== undefined && textFinder(text)(request.reason) >= 0) throw reasonHoldsText();
  const reason: string = JSON.parse(createRedactor(config.redaction)(JSON.stringify(request.reason)).json);

  const targets = await resolveTargets(log, request.sessions);
  const held = (await sessionsHolding(runtime, targets)).flatMap(({ id, held }) => (held ? [id] : []));
  if (held.length > 0) throw sessionsHeld(held, "Nothing was erased. Lift the hold first.");

  const registry = new ErasureRegistry(backends);
  const erasure = await registry.add({ actor, reason, events: targets.records.length, roots: targets.roots });
  const hidden = await hideCopies(runtime, erasure);
  const sealer = new SealClient(jobs, actor, backends.clock.now() + sealWaitMs);
  await sealer.seal({ sessions: [...hidden.ordered, trailId] }).catch((error: unknown) => {
    if (!isKind(error, "unavailable", "overloaded", "corrupt")) throw error;
  });
  if (hidden.held.length === 0) return registry.require(erasure.id);
  throw sessionsHeld(
    hidden.held,
    `It was placed while erasure ${erasure.id} ran, which has erased the other copies and will erase these once it is lifted.`,
  );
}

interface Hidden extends Unvisited {
  ordered: string[];
  held: string[];
}

/** Takes the content out of every answer, in each session that holds it. Any step may be repeated. */
export async function hideCopies(runtime: Runtime, erasure: Erasure): Promise<Hidden> {
  const { backends, log, projector, trail } = runtime;
  const { id, actor, reason, events } = erasure;
  const registry = new ErasureRegistry(backends);
  await trail.record({
    actor,
    name: "erasure.ordered",
    id: `ordered:${id}`,
    details: { erasureId: id, reason, events },
  });

  const held = new Map<string, number>();
  const ordered = new Map<string, { head: Commit; events: number; orderSeq: number; orderedAt: number }>();
  const unvisited = await walkCopies(runtime, erasure.roots, async (before, records) => {
    const { sessionId } = before;
    const head = await orderErasure(runtime, erasure, before, records);
    if (!head) return void held.set(sessionId, records.length);
    held.delete(sessionId);
    const erased = await log.reader.erased.at(head);
    // The erasure's own orders may also list overflow events that arrived after it was asked for.
    const listed = erased.orders.flatMap((order) => (order.erasureId === id ? order.records : []));
    // A fork that was made of stubs never held the content.
    const orders = [...new Set([...records, ...listed].map(({ seq }) => seq))]
      .flatMap((seq) => erased.orderFor(seq) ?? [])
      .filter(({ inherited }) => !inherited);
    const [newest] = orders.sort((a, b) => b.seq - a.seq);
    if (!newest) return head;
    await projector.forgetErased(head, records);
    ordered.set(sessionId, {
      head,
      events: orders.length,
      orderSeq: newest.seq,
      orderedAt: newest.receivedAt,
    });
    return head;
  });

  const done = new Map(
    (await registry.sessionsOf(erasure)).map(({ sessionId, orderSeq }) => [sessionId, orderSeq]),
  );
  const fresh = [...ordered.values()].filter(
    ({ head, orderSeq }) => orderSeq > (done.get(head.sessionId) ?? 0),
  );
  await withdrawExportsOf(runtime, fresh);
  const hiddenAt = backends.clock.now();
  for (const { head, events, orderSeq } of fresh) {
    const { sessionId } = head;
    await registry.changeSession(erasure, sessionId, (stored) =>
      (stored?.orderSeq ?? 0) >= orderSeq ? undefined : { sessionId, events, orderSeq, hiddenAt },
    );
  }
  for (const [sessionId, events] of held)
    await registry.changeSession(erasure, sessionId, (stored) =>
      stored ? undefined : { sessionId, events },
    );
  if (held.size === 0) await registry.mark(erasure, "hiddenAt");
  return { ordered: [...ordered.keys()], held: [...held.keys()], ...unvisited };
}

function sessionsHeld(sessions: string[], next: string): TrajectoryError {
  const named = `${sessions.length === 1 ? "session" : "sessions"} ${sessions.join(", ")}`;
  return new TrajectoryError("conflict", "session_held", `There is a legal hold on ${named}. ${next}`, {
    sessions,
  });
}

function reasonHoldsText(): TrajectoryError {
  const message =
    "The reason holds the text that is to be erased, and a reason is kept for good. Give another.";
  return new TrajectoryError("invalid", "invalid_request", message);
}
