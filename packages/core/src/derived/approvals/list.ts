import { LRUCache } from "lru-cache";
import type { Caller } from "../../auth/caller.ts";
import { isKind } from "../../base/errors.ts";
import { limits } from "../../base/limits.ts";
import type { Config } from "../../config/config.ts";
import type { PendingApproval } from "../../session/line-state.ts";
import type { Catalog, Listed } from "../catalog/catalog.ts";
import { collectPage, type ListPage, type QueryParts } from "../catalog/page.ts";
import { lineStateAt } from "../snapshots/state-at.ts";
import { withoutOverdue } from "./overdue.ts";

export interface WaitingApproval extends PendingApproval {
  sessionId: string;
  project: string;
  title: string | null;
}

/**
 * What waits in a session, by the session's id and head hash. Open pages poll the list, and with this a session
 * that has not changed costs them one read of its head instead of a replay.
 */
export type WaitingCache = LRUCache<string, PendingApproval[]>;

export function createWaitingCache(): WaitingCache {
  return new LRUCache({
    maxSize: 4_000_000,
    sizeCalculation: (waiting) => 200 + JSON.stringify(waiting).length,
  });
}

/**
 * Waiting requests, by session, the most recently active first. A session's requests stay on one page unless there
 * are more than a page can hold. The cursor then also names that session, and the last request shown. It reads a
 * snapshot, and the records since, for each session of the team that has a request waiting. Each such request adds up
 * to about 700 bytes to its session's snapshots.
 */
export function listApprovals(
  parts: QueryParts,
  caller: Caller,
  limit: number,
  cursor?: string,
  cache?: WaitingCache,
): Promise<ListPage<WaitingApproval>> {
  const [before, unfinishedId, shownSeq] = cursor?.split("/") ?? [];
  const sessions = waitingSessions(parts.catalog, before, unfinishedId);
  return collectPage(parts.backends.clock, caller, sessions, limit, async ({ entry, cursor: reached }) => {
    const { id, listing } = entry;
    const after = id === unfinishedId ? Number(shownSeq) : 0;
    const waiting = (await withoutOverdue(parts, id, await waitingIn(parts, id, cache))).filter(
      ({ seq }) => seq > after,
    );
    const session = { sessionId: id, project: listing.access.project, title: listing.summary.title ?? null };
    const items = waiting.slice(0, limits.listItemsMax).map((approval) => ({ ...session, ...approval }));
    return {
      items,
      next: items.length < waiting.length ? `${reached}/${id}/${items.at(-1)?.seq}` : undefined,
    };
  });
}

/** A session's own requests that wait, oldest first. It has none if the session is gone or cannot be read. */
export async function waitingIn(
  parts: Pick<QueryParts, "log" | "snapshots">,
  sessionId: string,
  cache?: WaitingCache,
): Promise<PendingApproval[]> {
  try {
    const head = await parts.log.open(sessionId);
    const key = `${sessionId} ${head.hash}`;
    const waiting = cache?.get(key) ?? (await lineStateAt(parts, head)).ownApprovals;
    cache?.set(key, waiting);
    return waiting;
  } catch (error) {
    if (isKind(error, "gone", "not_found", "corrupt")) return [];
    throw error;
  }
}

/** Only a rule that asks gives a request a deadline. Without one, looking for overdue requests is wasted. */
export const hasDeadlines = ({ rules }: Pick<Config, "rules">): boolean =>
  rules.some(({ action }) => action === "ask");

/** Records the denial of a session's requests whose deadline has come. */
export async function denyOverdueIn(
  parts: Pick<QueryParts, "backends" | "log" | "snapshots">,
  sessionId: string,
): Promise<void> {
  await withoutOverdue(parts, sessionId, await waitingIn(parts, sessionId));
}

/** The unfinished session is read by its id, because an append may have moved it in the index. */
async function* waitingSessions(
  catalog: Catalog,
  before?: string,
  unfinishedId?: string,
): AsyncGenerator<Listed> {
  const entry = unfinishedId ? await catalog.get(unfinishedId) : undefined;
  if (before && entry?.listing) yield { entry: { ...entry, listing: entry.listing }, cursor: before };
  yield* catalog.waiting({ before, descending: true });
}
