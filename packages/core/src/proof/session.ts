import * as z from "zod";
import { isKind } from "../base/errors.ts";
import { genesisHash } from "../events/chain.ts";
import type { Head } from "../events/event.ts";
import { ChainCheck, countSealed, Damage, type Link } from "./chain-check.ts";
import { Histories } from "./histories.ts";
import { countSchema, type EraseLeaf, type SessionLeaf, sameHead } from "./leaf.ts";
import { type Chunks, linesOf, placeOf } from "./lines.ts";
import { provesInclusion, type TreeHead } from "./paths.ts";
import { StubCheck } from "./stub-check.ts";
import { fromBase64, leafHash } from "./tree.ts";
import { eventsText, isoTime, type Verdict } from "./verdict.ts";

/** A session's leaves, and the inclusion proof of the last. Each leaf names the hash of the one before. */
export const sessionProofSchema = z.object({
  checkpoint: z.string().nullable(),
  leaves: z.array(z.string()),
  index: countSchema.nullable(),
  inclusion: z.array(z.string()),
});

export type SessionProof = z.output<typeof sessionProofSchema>;

/** The session's leaves, if they are one whole history and the tree holds it. */
export function provenLeaves(
  verdict: Verdict,
  sessionId: string,
  proof: SessionProof,
  tree: TreeHead,
): SessionLeaf[] | undefined {
  const last = proof.leaves.at(-1);
  if (last === undefined) return [];
  if (!provesInclusion(tree, proof.index ?? -1, leafHash(last), fromBase64(proof.inclusion))) {
    const message = `Session ${sessionId}: its last leaf is not in the signed ledger. The leaf or its proof was changed.`;
    return void verdict.fail("not_in_ledger", message, { sessionId });
  }
  return linkedLeaves(verdict, sessionId, proof.leaves);
}

/** The leaves, if each follows the one before it from the session's first on. */
export function linkedLeaves(
  verdict: Verdict,
  sessionId: string,
  texts: readonly string[],
): SessionLeaf[] | undefined {
  const problemsBefore = verdict.problemCount;
  const histories = new Histories(verdict, true);
  const leaves: SessionLeaf[] = [];
  for (const text of texts) {
    const leaf = histories.read(text, `A leaf of session ${sessionId}`);
    if (!leaf) return undefined;
    if (leaf.type === "marker" || leaf.sessionId !== sessionId) {
      const other = leaf.type === "marker" ? "a marker" : `session ${leaf.sessionId}`;
      return void verdict.fail("wrong_session", `Session ${sessionId}: the proof is of ${other}.`, {
        sessionId,
      });
    }
    histories.add(text, leaf);
    leaves.push(leaf);
  }
  return verdict.problemCount === problemsBefore ? leaves : undefined;
}

export const erasuresIn = (leaves: readonly SessionLeaf[]): EraseLeaf[] =>
  leaves.filter((leaf) => leaf.type === "erase");

export interface SessionRecords {
  sessionId: string;
  /** Consecutive, from the session's start or its fork point. */
  sealed: readonly Link[];
  /** The session's own proven erase leaves. */
  erasures: readonly EraseLeaf[];
  /** The head that whoever supplied the records claims. It is no evidence, but they must agree with it. */
  head: Head;
  /** JSON Lines. A `corrupt` error ends them early. */
  content: Chunks;
  /** The session may have grown since `head` was read. */
  live?: boolean;
  /** What a fork inherited is checked but not counted, since it counts in the session where it happened. */
  countsOwnOnly?: boolean;
}

const origin: Head = { seq: 0, hash: genesisHash };

/** Checks a session's records from the first on, and counts them as verified or as unsealed. */
export async function checkRecords(verdict: Verdict, records: SessionRecords): Promise<void> {
  const { sessionId, sealed, head } = records;
  const start = sealed[0]?.from ?? origin;
  const end = sealed.at(-1)?.to ?? origin;
  const inherited = start.seq > 0 ? [{ from: origin, to: start }] : [];
  const unsealed = head.seq > end.seq ? [{ from: end, to: head }] : [];
  const extent = { first: 1, last: Math.max(head.seq, end.seq) };

  const problemsBefore = verdict.problemCount;
  const damage = new Damage();
  const stubs = new StubCheck(sessionId, records.erasures);
  const check = new ChainCheck([...inherited, ...sealed, ...unsealed], damage, stubs);
  try {
    for await (const lines of linesOf(records.content)) {
      for (const line of lines) {
        const seq = placeOf(line)?.seq;
        if (!records.live || seq === undefined || seq <= extent.last) check.add(line, seq);
        else stubs.addIfOrder(line, seq);
      }
    }
  } catch (error) {
    if (!isKind(error, "corrupt")) throw error;
    return verdict.fail("unreadable", `Session ${sessionId} cannot be read: ${error.message}`, { sessionId });
  }
  for (const outcome of check.finish()) {
    if (outcome.link === inherited[0] && records.countsOwnOnly) continue;
    if (outcome.link !== unsealed[0]) countSealed(verdict, outcome);
    else if (outcome.intact) verdict.unsealedEvents += outcome.found;
  }
  damage.report(verdict, sessionId, extent, "added after the session's head, and not sealed");
  if (verdict.problemCount === problemsBefore && unsealed.length === 0 && !sameHead(head, end)) {
    const message = `Session ${sessionId}: the head that it claims, at event ${head.seq}, is not the head that was sealed, at event ${end.seq}.`;
    verdict.fail("head_changed", message, { sessionId });
  }
  stubs.report(verdict, records.live);
}

/** Puts into words what the check of a single session showed. */
export function concludeSession(
  verdict: Verdict,
  sessionId: string,
  leaves: SessionLeaf[],
  head: Head,
): void {
  // A purge leaf may reach past the last seal, but no record was checked against it.
  const last = leaves.findLast(({ type }) => type === "seal");
  if (!last) {
    const next =
      leaves.length > 0
        ? "It was purged before its first seal."
        : "Try again after the next seal (`trajectory job run seal` starts one).";
    const message = `Session ${sessionId} has no seal, so all of its events are unsealed and none is verified. ${next}`;
    verdict.fail("nothing_sealed", message, { sessionId });
    return;
  }
  const sealed = eventsText({ first: 1, last: last.to.seq });
  const except = verdict.erasedEvents > 0 ? ", but for the erased events" : "";
  verdict.prove(
    `Session ${sessionId} (project ${last.project}, owner ${last.owner}), ${sealed}: exactly as sealed by ${isoTime(last.time)}${except}.`,
  );
  if (head.seq <= last.to.seq) return;
  const unsealed = eventsText({ first: last.to.seq + 1, last: head.seq });
  verdict.notProven.push(
    `Unsealed: ${unsealed}, newer than the last seal. Anyone could have written that part.`,
  );
}
