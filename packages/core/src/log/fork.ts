import type { Caller } from "../auth/caller.ts";
import { sessionIdTaken } from "../auth/permissions.ts";
import { genesisHash } from "../events/chain.ts";
import { isStub } from "../events/erasure.ts";
import type { Access } from "../events/event.ts";
import { LogRecord } from "../events/record.ts";
import type { Commit } from "../ports/commits.ts";
import { Summary } from "../session/summary.ts";
import { extendChain, sizeOf } from "./block.ts";
import { orderRecords } from "./erasure-orders.ts";
import { sessionPurged } from "./errors.ts";
import { noteFork } from "./fork-notes.ts";
import { encodePack } from "./pack.ts";
import { checkRoom } from "./plan.ts";
import type { WriterParts } from "./writer.ts";

export interface ForkRequest {
  parent: Commit;
  /** The last record to copy. */
  after: LogRecord;
  sessionId: string;
  /** The id of the `session.forked` event. A job that runs again knows its own fork by it. */
  eventId: string;
  actor: Caller["actor"];
}

/**
 * Makes a session of the parent's records up to one, then a `session.forked`, as a single commit. If it copies stubs,
 * that commit ends with orders of the fork's own for them, since its parent may be purged.
 */
export async function forkSession(parts: WriterParts, request: ForkRequest): Promise<Commit> {
  const { backends, reader, committer, catalog } = parts;
  const { after, sessionId, eventId, actor } = request;
  const forkedSeq = after.seq + 1;
  checkRoom(sessionId, forkedSeq);

  // The session may exist because an earlier run of this same request made it.
  const requireOwnFork = async (head: Commit | undefined): Promise<Commit> => {
    if (head && head.body.kind !== "tombstone") {
      for await (const [record] of reader.records(head, { first: forkedSeq, last: forkedSeq })) {
        if (record?.header.id === eventId && record.header.sessionId === sessionId) return head;
      }
    }
    throw sessionIdTaken(sessionId);
  };
  const existing = await reader.head(sessionId);
  if (existing) return requireOwnFork(existing);

  const parentId = request.parent.sessionId;
  const now = backends.clock.now();
  await noteFork(backends, parentId, { sessionId, eventId, actor, afterSeq: after.seq, startedAt: now });
  const parent = await reader.headSince(request.parent);
  if (parent.body.kind === "tombstone") throw sessionPurged(parentId);

  const { owner, project } = parent.access;
  const access: Access = owner === actor ? { owner, project } : { owner: actor, project, parentOwner: owner };
  const afterEvent = after.header.id;
  const parentHash = await reader.hashAt(parent, after.seq);
  const dataJson = JSON.stringify({ parentSessionId: parentId, afterEvent, parentHash });
  const forked = LogRecord.encode(
    { id: eventId, type: "session.forked", timestamp: now, parentId: afterEvent, verified: true, dataJson },
    { seq: forkedSeq, sessionId, receivedAt: now, actor, access },
  );
  const erased = await reader.erased.at(parent);
  const inheritedOrders = erased.orders.map((order) => ({
    ...order,
    inherited: true as const,
    records: order.records.filter(({ seq }) => seq <= after.seq),
  }));
  const orders = orderRecords(
    { sessionId, last: forkedSeq, receivedAt: now },
    inheritedOrders,
    backends.random,
  );
  const own = [forked, ...orders];
  const last = after.seq + own.length;
  const hash = extendChain(parentHash, own);

  const summary = new Summary(sessionId);
  let sizeBytes = 0;
  let lastRestore = 0;
  const counted = (records: LogRecord[]): LogRecord[] => {
    sizeBytes += sizeOf(records);
    for (const record of records) {
      summary.add(record);
      if (record.header.type === "session.restored") lastRestore = record.seq;
    }
    return records;
  };
  let hasUnorderedStub = false;
  async function* records(): AsyncGenerator<LogRecord[]> {
    for await (const inherited of reader.records(parent, { first: 1, last: after.seq })) {
      hasUnorderedStub ||= inherited.some((record) => isStub(record) && !erased.orderFor(record.seq));
      yield counted(inherited);
    }
    yield counted(own);
  }

  await catalog.reserve(sessionId);
  const content = {
    sessionId,
    first: 1,
    last,
    previousHash: genesisHash,
    hash,
    records: records(),
    level: 1,
  };
  const body = await committer.storePack(content, encodePack(content));
  // A segment that was written during the copy has the stubs of later orders, which the fork must then have too.
  if (hasUnorderedStub && (await reader.headSince(parent)).lastErasure !== parent.lastErasure)
    return forkSession(parts, request);
  const commit: Commit = {
    sessionId,
    first: 1,
    last,
    hash,
    writtenAt: now,
    token: committer.newToken(),
    sizeBytes,
    lastRestore,
    lastErasure: orders.at(-1)?.seq,
    access,
    body,
  };
  // Copying takes long enough for the id to be taken meanwhile, and on a laptop for its first slot to be trimmed.
  if ((await reader.head(sessionId)) || !(await committer.put(commit)))
    return requireOwnFork(await reader.head(sessionId));
  await catalog.announce(commit, summary);
  return commit;
}
