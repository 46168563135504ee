import { TrajectoryError } from "../base/errors.ts";
import { asString } from "../base/json/value.ts";
import { limits } from "../base/limits.ts";
import { chainHash, genesisHash } from "../events/chain.ts";
import { type ErasureOrder, orderOf } from "../events/erasure.ts";
import type { Head } from "../events/event.ts";
import type { LogRecord } from "../events/record.ts";
import type { Commit } from "../ports/commits.ts";
import { type Entry, leafId, type SessionLeaf, sameHead } from "../proof/leaf.ts";
import type { SessionLog } from "./session-log.ts";
import type { UndatedSessionLeaf } from "./writer.ts";

/** A session's next leaf, if it needs one, and how far the session is sealed once that is in the ledger. */
export interface NextLeaf {
  sessionId: string;
  leaf?: UndatedSessionLeaf;
  /** Goes just before `leaf`, if that ends with an erasure order. */
  erasure?: UndatedSessionLeaf;
  sealed: { seq: number; purge: boolean };
  /** The leaf ends before the head, so the session needs another. */
  more: boolean;
  /** When the session's newest commit was written. */
  writtenAt: number;
}

/** A leaf ends with the block that reaches this size, which bounds the work of verifying one. */
const leafBytesMax = 32 * 1024 * 1024;

const origin: Head = { seq: 0, hash: genesisHash };

function broken(sessionId: string, problem: string): TrajectoryError {
  return new TrajectoryError("corrupt", "chain_broken", `Session ${sessionId} cannot be sealed: ${problem}.`);
}

/**
 * Works out the next leaf of a session whose newest is `last`. Read `last` before calling, so that the head can
 * only be later. Returns undefined if there is no such session, and throws `corrupt` if its head does not extend
 * its last seal.
 */
export async function nextLeaf(
  log: SessionLog,
  sessionId: string,
  last: Entry<SessionLeaf> | undefined,
): Promise<NextLeaf | undefined> {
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

  const next = { sessionId, sealed: { seq: at.seq, purge }, more: false, writtenAt: head.writtenAt };
  if (last?.leaf.type === "purge" || (!purge && at.seq === from.seq)) return next;
  const { project, owner } = head.access;
  const named = { sessionId, project, owner, previous: last ? leafId(last.text) : null };
  if (head.body.kind === "tombstone")
    return { ...next, leaf: { type: "purge", ...named, from, to: at, actor: head.body.actor } };

  const { order, ...covered } = await hashRecords(log, head, from);
  const erasure = order && {
    type: "erase" as const,
    ...named,
    from: covered.from,
    to: covered.from,
    actor: order.actor,
    reason: order.reason,
    records: order.records,
  };
  const leaf = { type: "seal" as const, ...named, ...covered };
  return { ...next, leaf, erasure, sealed: { seq: covered.to.seq, purge }, more: covered.to.seq < at.seq };
}

/**
 * Hashes a leaf's worth of records on from `from`, up to the first erasure order among them. The log's stored hash is
 * only compared with the result.
 */
async function hashRecords(
  log: SessionLog,
  head: Commit,
  from: Head,
): Promise<{ from: Head; to: Head; bytes: number; order: ErasureOrder | undefined }> {
  const { sessionId } = head;
  const range = { first: from.seq + 1, last: Math.min(head.last, from.seq + limits.leafEventsMax) };
  const to = { ...from };
  let bytes = 0;
  let order: ErasureOrder | undefined;
  for await (const records of log.records(head, range)) {
    for (const record of records) {
      const own = record.header.sessionId === sessionId;
      if (!own && record.seq === 1) return hashRecords(log, head, await forkPoint(log, head));
      if (!own) throw broken(sessionId, `record ${record.seq} is another session's`);
      to.seq = record.seq;
      to.hash = chainHash(to.hash, record.bytes);
      bytes += record.bytes.length + 1;
      order = orderOf(record);
      if (order) break;
    }
    if (order || bytes >= leafBytesMax) break;
  }
  if (to.hash !== (await log.hashAt(head, to.seq)))
    throw broken(sessionId, `records ${range.first} to ${to.seq} do not lead from its last seal to its head`);
  return { from, to, bytes, order };
}

/** Finds a fork's last inherited record by bisection, to avoid reading all that its parent's leaves already cover. */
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
