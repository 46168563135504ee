import type { Head } from "../events/event.ts";
import { parseLeaf, type SessionLeaf } from "./leaf.ts";
import type { SessionProof } from "./session.ts";
import type { Verdict } from "./verdict.ts";

export interface Service {
  /** The service's own proof of a session. */
  proof(sessionId: string): Promise<SessionProof>;
  /** Where its records lead the chain from `from` to event `seq`. Nothing, if the session was purged. */
  chainOn(sessionId: string, from: Head, seq: number): Promise<string | undefined>;
}

export interface Copy {
  id: string;
  head: Head;
  proof: SessionProof;
}

/**
 * The service's leaves, as far as a copy reaches that was pulled before the last of them. A copy that ends
 * before a seal that it carries itself is not behind but cut, and is held to them all.
 * Nothing, if the check has failed.
 */
export async function leavesReached(
  verdict: Verdict,
  service: Service,
  { id: sessionId, head, proof }: Copy,
  leaves: SessionLeaf[],
): Promise<SessionLeaf[] | undefined> {
  const seals = leaves.filter(({ type }) => type === "seal");
  const ahead = seals.filter(({ to }) => to.seq > head.seq);
  const [next, newest] = [ahead.at(0), ahead.at(-1)];
  const carried = parseLeaf(proof.leaves.at(-1) ?? "");
  const isCut = carried?.type === "seal" && carried.to.seq > head.seq;
  if (!next || !newest || isCut || head.seq <= (seals[0]?.from.seq ?? 0)) return leaves;

  verdict.behindEvents = newest.to.seq - head.seq;
  verdict.notProven.push(
    `That this is the whole session. The copy is behind: it ends at event ${head.seq}, and the service has sealed up to event ${newest.to.seq}. Pull it again for the rest.`,
  );
  const reached = seals.slice(0, -ahead.length);
  if (head.seq === next.from.seq) return reached;
  // The copy ends between two seals, so only the events that it lacks can tie its head to the later one.
  const hash = await service.chainOn(sessionId, head, next.to.seq);
  if (hash === next.to.hash) return [...reached, { ...next, to: head }];
  if (hash === undefined) {
    if (reached.length > 0) return reached;
    const message = `Session ${sessionId}: the copy ends before its first seal, and the events that would tie it to that seal were purged.`;
    return void verdict.fail("nothing_sealed", message, { sessionId });
  }
  const range = { first: next.from.seq + 1, last: next.to.seq };
  const what = `changed, in the copy or, after event ${head.seq}, in the service`;
  return void verdict.failEvents("events_changed", sessionId, range, what);
}
