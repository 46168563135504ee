import type { Head } from "../events/event.ts";
import { parseLeaf, type SessionLeaf } from "./leaf.ts";
import type { SessionProof } from "./session.ts";
import type { Verdict } from "./verdict.ts";

export interface Service {
  /** The service's own proof of a session. */
  proof(sessionId: string): Promise<SessionProof>;
  /** The hash at `seq` when the service's records are chained on from `from`. Undefined if the session was purged. */
  chainHashAt(sessionId: string, from: Head, seq: number): Promise<string | undefined>;
}

export interface Copy {
  id: string;
  head: Head;
  proof: SessionProof;
}

/**
 * The leaves to check a pulled copy against, when the service may have sealed more since the pull. A copy that
 * ends before a seal in its own proof was truncated rather than outdated, and is checked against them all.
 * Undefined if the check has failed.
 */
export async function leavesCoveringCopy(
  verdict: Verdict,
  service: Service,
  { id: sessionId, head, proof }: Copy,
  leaves: SessionLeaf[],
): Promise<SessionLeaf[] | undefined> {
  const seals = leaves.filter(({ type }) => type === "seal");
  const ahead = seals.filter(({ to }) => to.seq > head.seq);
  const [next, newest] = [ahead.at(0), ahead.at(-1)];
  const carried = parseLeaf(proof.leaves.at(-1) ?? "");
  const isTruncated = carried?.type === "seal" && carried.to.seq > head.seq;
  if (!next || !newest || isTruncated || head.seq <= (seals[0]?.from.seq ?? 0)) return leaves;

  verdict.behindEvents = newest.to.seq - head.seq;
  verdict.notProven.push(
    `That this is the whole session. The copy is behind: it ends at event ${head.seq}, and the service has sealed up to event ${newest.to.seq}. Pull it again for the rest.`,
  );
  const reached = seals.slice(0, -ahead.length);
  if (head.seq === next.from.seq) return reached;
  // The copy ends between two seals, so only the events that it lacks can tie its head to the later one.
  const hash = await service.chainHashAt(sessionId, head, next.to.seq);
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
