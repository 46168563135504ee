import pMap from "p-map";
import type { Caller } from "../auth/caller.ts";
import { foldCase } from "../base/text.ts";
import { overlapsPeriod, type Period } from "../events/period.ts";
import type { Commit } from "../ports/commits.ts";
import { Summary } from "../session/summary.ts";
import { waitingIn } from "./approvals/list.ts";
import { listingOf } from "./catalog/catalog.ts";
import { collectPage, type ListPage, type QueryParts } from "./catalog/page.ts";
import { type SessionInfo, sessionInfo } from "./catalog/session.ts";
import { listedCost } from "./catalog/session-cost.ts";
import { candidates, type SourceQuery } from "./catalog/sources.ts";
import type { CatalogEntry } from "./entry.ts";

export interface SessionQuery extends SourceQuery {
  hold?: boolean;
  /** Looked for in the id, the title and the first message. */
  q?: string;
  /** Only sessions that were under way in it, by the times of their own first and last events. */
  period?: Period;
}

/** When a listing is further behind the log than this, it is shown as it is, without reading the newer records. */
const catchUpRecordsMax = 2000;
const costsAtOnce = 16;

/** A session as of `head`, even when the catalog has not caught up with it. Only its counters and cost may lag. */
export async function describeSession(
  parts: Pick<QueryParts, "catalog" | "config" | "log" | "snapshots">,
  head: Commit,
): Promise<SessionInfo> {
  const { sessionId } = head;
  const entry = (await parts.catalog.get(sessionId)) ?? { id: sessionId };
  const { listing } = entry;
  const summary = new Summary(sessionId, listing);
  const known = listing?.head.seq ?? 0;
  if (!listing || head.last - known <= catchUpRecordsMax) {
    for await (const records of parts.log.records(head, { first: known + 1, last: head.last })) {
      for (const record of records) summary.add(record);
    }
  }
  const current = listingOf(head, summary, await countWaiting(parts, entry));
  const counted = listing ?? current;
  const cost = await listedCost(parts, sessionId, counted);
  return { ...sessionInfo(entry, { ...current, counters: counted.counters }), cost };
}

/** The sessions that the caller may read, the newest or largest first. */
export async function listSessions(
  parts: QueryParts,
  caller: Caller,
  query: SessionQuery,
): Promise<ListPage<SessionInfo>> {
  const { status, project, owner, hold, limit, period = {} } = query;
  const needle = foldCase(query.q ?? "");
  const matches = (session: SessionInfo): boolean =>
    (status ?? session.status) === session.status &&
    (project ?? session.project) === session.project &&
    (owner ?? session.owner) === session.owner &&
    (hold ?? session.hold) === session.hold &&
    [session.id, session.title, session.preview].some((text) => foldCase(text ?? "").includes(needle));

  const page = await collectPage(
    parts.backends.clock,
    caller,
    candidates(parts, caller, query),
    limit,
    async ({ entry }) => {
      const session = sessionInfo(entry, entry.listing);
      const [first, last] = entry.listing.summary.timestamps ?? [session.startedAt, session.updatedAt];
      if (!matches(session) || !overlapsPeriod(period, first, last)) return { items: [] };
      return {
        items: [{ entry, session: { ...session, pendingApprovals: await countWaiting(parts, entry) } }],
      };
    },
  );
  const items = await pMap(
    page.items,
    async ({ entry, session }) => ({ ...session, cost: await listedCost(parts, entry.id, entry.listing) }),
    { concurrency: costsAtOnce },
  );
  return { ...page, items };
}

/** The listing's count, or the log's if a request or a decision has come since the last projection. */
async function countWaiting(
  parts: Pick<QueryParts, "log" | "snapshots">,
  { id, listing, approvalsSeq, projectedSeq = 0 }: CatalogEntry,
): Promise<number> {
  if (approvalsSeq === undefined || approvalsSeq - projectedSeq > catchUpRecordsMax)
    return listing?.pendingApprovals ?? 0;
  return (await waitingIn(parts, id)).length;
}
