import { isStub } from "../events/erasure.ts";
import type { EventType } from "../events/event.ts";
import { holdsOn } from "../lifecycle/holds.ts";
import type { Runtime } from "../runtime/runtime.ts";
import { excerptOf, gistOf } from "../search/text.ts";
import { classifier } from "../session/action.ts";
import { walkCopies } from "./copies.ts";
import { unerased } from "./order.ts";
import { sameCallAs } from "./same-call.ts";
import { type NamedEvents, resolveTargets, type Targets } from "./targets.ts";

export interface ErasurePreview {
  /** Each event once, under the session where it happened. `excerpt` is null if it is already erased there. */
  events: {
    sessionId: string;
    seq: number;
    id: string;
    type: EventType;
    timestamp: number;
    excerpt: string | null;
  }[];
  /** Events that are not erased, and that hold the params of a call that is. */
  sameCall: { sessionId: string; seq: number; id: string; type: EventType }[];
  /** Every session that still holds the content of some of them, forks included. */
  sessions: { id: string; events: number; held: boolean }[];
}

type Parts = Pick<Runtime, "backends" | "catalog" | "config" | "log">;

export async function sessionsHolding(parts: Parts, { roots }: Targets): Promise<ErasurePreview["sessions"]> {
  const sessions = new Map<string, ErasurePreview["sessions"][number]>();
  await walkCopies(parts, roots, async (head, records) => {
    const id = head.sessionId;
    const events = (await unerased(parts, head, records)).length;
    if (events > 0) sessions.set(id, { id, events, held: (await holdsOn(parts, id)).length > 0 });
    return undefined;
  });
  return [...sessions.values()];
}

/** What erasing these events would do. It changes nothing. */
export async function previewErasure(parts: Parts, named: readonly NamedEvents[]): Promise<ErasurePreview> {
  const targets = await resolveTargets(parts.log, named);
  const classify = classifier(parts.config.report);
  const events = targets.records.map((record) => {
    const { sessionId, seq, id, type, timestamp } = record.header;
    return {
      sessionId,
      seq,
      id,
      type,
      timestamp,
      excerpt: isStub(record) ? null : excerptOf(gistOf(record, classify)),
    };
  });
  const sameCall = (await sameCallAs(parts, named, targets.records)).map(({ header }) => {
    const { sessionId, seq, id, type } = header;
    return { sessionId, seq, id, type };
  });
  return { events, sameCall, sessions: await sessionsHolding(parts, targets) };
}
