import type { Caller } from "../auth/caller.ts";
import { mayRead } from "../auth/permissions.ts";
import { isKind } from "../base/errors.ts";
import { limits } from "../base/limits.ts";
import { foldCase } from "../base/text.ts";
import type { Commit } from "../ports/commits.ts";
import type { PendingApproval, State } from "../session/line-state.ts";
import { Summary } from "../session/summary.ts";
import { type Listed, listingOf } from "./catalog/catalog.ts";
import { type SessionInfo, sessionInfo } from "./catalog/session.ts";
import { candidates, type QueryParts, type SourceQuery } from "./catalog/sources.ts";
import { replayLine } from "./snapshots/state-at.ts";

export interface ListPage<T> {
  items: T[];
  /** Where to go on. A page may be short, even empty, and still have one. */
  next?: string;
}

export interface SessionQuery extends SourceQuery {
  hold?: boolean;
  /** Looked for in the id, the title and the first message. */
  q?: string;
}

/** Behind by more than this, a session is described from its listing rather than by reading on. */
const describeRecordsMax = 2000;

export async function stateAt(
  { log, snapshots }: Pick<QueryParts, "log" | "snapshots">,
  head: Commit,
  seq = head.last,
): Promise<State> {
  return (await replayLine(log.reader, snapshots, head, await log.indexes.line(head, seq))).state;
}

/** A session as of `head`, even when the catalog has not caught up with it. Only its counts may lag. */
export async function describeSession(
  parts: Pick<QueryParts, "catalog" | "log">,
  head: Commit,
): Promise<SessionInfo> {
  const { sessionId } = head;
  const entry = (await parts.catalog.get(sessionId)) ?? { id: sessionId };
  const { listing } = entry;
  const summary = new Summary(sessionId, listing);
  const known = listing?.head.seq ?? 0;
  if (!listing || head.last - known <= describeRecordsMax) {
    for await (const records of parts.log.records(head, { first: known + 1, last: head.last })) {
      for (const record of records) summary.add(record);
    }
  }
  const current = listingOf(head, summary, listing?.pendingApprovals ?? 0);
  return sessionInfo(entry, { ...current, counters: listing?.counters ?? current.counters });
}

/** The sessions that the caller may read, the newest or largest first. */
export function listSessions(
  parts: Pick<QueryParts, "backends" | "catalog">,
  caller: Caller,
  query: SessionQuery,
): Promise<ListPage<SessionInfo>> {
  const { status, project, owner, hold, limit } = query;
  const needle = foldCase(query.q ?? "");
  const matches = (session: SessionInfo): boolean =>
    (status ?? session.status) === session.status &&
    (project ?? session.project) === session.project &&
    (owner ?? session.owner) === session.owner &&
    (hold ?? session.hold) === session.hold &&
    [session.id, session.title, session.preview].some((text) => foldCase(text ?? "").includes(needle));

  return collect(parts, caller, candidates(parts, caller, query), limit, async ({ entry }) =>
    [sessionInfo(entry, entry.listing)].filter(matches),
  );
}

export interface WaitingApproval extends PendingApproval {
  sessionId: string;
  project: string;
  title: string | null;
}

/** Pending approvals, by session, the most recently active first. A session's are never split between pages. */
export function listApprovals(
  parts: Pick<QueryParts, "backends" | "catalog" | "log" | "snapshots">,
  caller: Caller,
  limit: number,
  cursor?: string,
): Promise<ListPage<WaitingApproval>> {
  const source = parts.catalog.waiting({ before: cursor, descending: true });
  return collect(parts, caller, source, limit, async ({ entry: { id, listing } }) => {
    try {
      // The index only says where to look: the log says what is pending.
      const { pendingApprovals } = await stateAt(parts, await parts.log.open(id));
      const session = {
        sessionId: id,
        project: listing.access.project,
        title: listing.summary.title ?? null,
      };
      return pendingApprovals.map((approval) => ({ ...session, ...approval }));
    } catch (error) {
      if (isKind(error, "gone", "not_found", "corrupt")) return [];
      throw error;
    }
  });
}

async function collect<T>(
  { backends: { clock } }: Pick<QueryParts, "backends">,
  caller: Caller,
  source: AsyncIterable<Listed>,
  limit: number,
  itemsOf: (listed: Listed) => Promise<T[]>,
): Promise<ListPage<T>> {
  const deadline = clock.now() + limits.scanMsMax;
  const items: T[] = [];
  // An entry that moves in an index can be seen in both of its places.
  const seen = new Set<string>();
  let next: string | undefined;
  for await (const listed of source) {
    const { id, listing } = listed.entry;
    if (next && (items.length >= limit || clock.now() > deadline)) return { items, next };
    next = listed.cursor;
    if (seen.has(id) || !mayRead(caller, { sessionId: id, access: listing.access })) continue;
    const found = await itemsOf(listed);
    if (found.length > 0) seen.add(id);
    items.push(...found);
  }
  return { items };
}
