import { TrajectoryError } from "../base/errors.ts";
import { asString } from "../base/json/value.ts";
import { chainHash, genesisHash } from "../events/chain.ts";
import type { Head } from "../events/event.ts";
import type { LogRecord } from "../events/record.ts";
import type { Commit } from "../ports/commits.ts";
import { type Entry, leafId, type SessionLeaf, sameHead } from "../proof/leaf.ts";
import { ledgerLimits } from "./limits.ts";
import type { SessionLog } from "./session-log.ts";
import type { SessionDraft } from "./writer.ts";

/** What the ledger will say of a session once `draft`, if there is one, is in it. */
export interface Step {
  sessionId: string;
  draft?: SessionDraft;
  sealed: { seq: number; purge: boolean };
  /** The draft stops short of the head, at the size of one leaf. */
  more: boolean;
}

const origin: Head = { seq: 0, hash: genesisHash };

function broken(sessionId: string, problem: string): TrajectoryError {
  return new TrajectoryError("corrupt", "chain_broken", `Session ${sessionId} cannot be sealed: ${problem}.`);
}

/**
 * The next leaf of a session whose newest is `last`. Read `last` first: the head can then only be later.
 * Undefined if there is no such session, and a `corrupt` error if its head does not extend its last seal.
 */
export async function nextStep(
  log: SessionLog,
  sessionId: string,
  last: Entry<SessionLeaf> | undefined,
): Promise<Step | undefined> {
  const head = await log.head(sessionId);
  if (!head && !last) return undefined;
  if (!head) throw broken(sessionId, "it was sealed, and is gone from the log");
  const purge = head.body.kind === "tombstone";
  const from = last?.leaf.to ?? origin;
  const at = { seq: head.last, hash: head.hash };
  if (at.seq <= from.seq && !sameHead(at, from))
    throw broken(sessionId, `its head at ${at.seq} does not extend the one sealed at ${from.seq}`);
  if (last?.leaf.type === "purge" && !(purge && sameHead(at, from)))
    throw broken(sessionId, "it was purged, and is in the log again");

  const step = { sessionId, sealed: { seq: at.seq, purge }, more: false };
  if (last?.leaf.type === "purge" || (!purge && at.seq === from.seq)) return step;
  const { project, owner } = head.access;
  const named = { sessionId, project, owner, previous: last ? leafId(last.text) : null };
  if (head.body.kind === "tombstone")
    return { ...step, draft: { type: "purge", ...named, from, to: at, actor: head.body.actor } };

  const covered = await cover(log, head, from);
  const draft = { type: "seal" as const, ...named, ...covered };
  return { sessionId, draft, sealed: { seq: covered.to.seq, purge }, more: covered.to.seq < at.seq };
}

/** Hashes a leaf's worth of records on from `from`. The log's stored hash is only compared with the result. */
async function cover(
  log: SessionLog,
  head: Commit,
  from: Head,
): Promise<{ from: Head; to: Head; bytes: number }> {
  const { sessionId } = head;
  const range = { first: from.seq + 1, last: Math.min(head.last, from.seq + ledgerLimits.leafEventsMax) };
  const to = { ...from };
  let bytes = 0;
  for await (const records of log.records(head, range)) {
    for (const record of records) {
      const own = record.header.sessionId === sessionId;
      if (!own && record.seq === 1) return cover(log, head, await forkPoint(log, head));
      if (!own) throw broken(sessionId, `record ${record.seq} is another session's`);
      to.seq = record.seq;
      to.hash = chainHash(to.hash, record.bytes);
      bytes += record.bytes.length + 1;
    }
    if (bytes >= ledgerLimits.leafBytesMax) break;
  }
  if (to.hash !== (await log.hashAt(head, to.seq)))
    throw broken(sessionId, `records ${range.first} to ${to.seq} do not lead from its last seal to its head`);
  return { from, to, bytes };
}

/** The last inherited record. Bisecting spares reading all that the parent's own leaves cover already. */
async function forkPoint(log: SessionLog, head: Commit): Promise<Head> {
  let forked: LogRecord | undefined;
  let [inherited, own] = [1, head.last + 1];
  while (own - inherited > 1) {
    const seq = Math.floor((inherited + own) / 2);
    let record: LogRecord | undefined;
    for await (const records of log.records(head, { first: seq, last: seq })) [record] = records;
    if (record?.header.sessionId === head.sessionId) [own, forked] = [seq, record];
    else inherited = seq;
  }
  const hash = forked?.header.type === "session.forked" ? asString(forked.event.data.parentHash) : undefined;
  if (hash !== (await log.hashAt(head, inherited)))
    throw broken(head.sessionId, "it starts with another session's records, but is no fork of them");
  return { seq: inherited, hash };
}
