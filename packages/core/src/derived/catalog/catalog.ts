import { isKind } from "../../base/errors.ts";
import { limits } from "../../base/limits.ts";
import type { Backends } from "../../ports/backends.ts";
import type { Commit } from "../../ports/commits.ts";
import { allRows, Documents } from "../../ports/documents.ts";
import type { Row } from "../../ports/rows.ts";
import { countersOf } from "../../session/counters.ts";
import type { Summary } from "../../session/summary.ts";
import {
  type CatalogEntry,
  entryFormat,
  entryKey,
  everyIndexShard,
  indexesOf,
  type Listing,
  type SortOrder,
  type Status,
  sortable,
  statuses,
  statusPartition,
  tablePartition,
  tableShards,
} from "../entry.ts";
import { type IndexQuery, merged, mergedRows, movingRows, pageRows, sortKeyIn } from "./merge.ts";
import { ScopeIndex } from "./scope-index.ts";
import { listedTokens, SessionTokens } from "./session-tokens.ts";

/** An entry, and the cursor from which a list continues after it. */
export interface EntryAtCursor {
  entry: CatalogEntry;
  cursor: string;
}

export type Listed = EntryAtCursor & { entry: { listing: Listing } };

export type Order = Pick<IndexQuery, "after" | "before" | "descending"> & { pageSize?: number };

export function listingOf(head: Commit, summary: Summary, pendingApprovals: number): Listing {
  const { access, last, hash, sizeBytes, writtenAt } = head;
  return {
    access,
    head: { seq: last, hash },
    sizeBytes,
    updatedAt: writtenAt,
    summary: summary.data,
    counters: countersOf(summary.tally),
    ...listedTokens(summary),
    pendingApprovals,
  };
}

async function* listedIn(rows: AsyncIterable<Row>, index: IndexQuery["index"]): AsyncGenerator<Listed> {
  for await (const row of rows) {
    const { listing, ...entry } = entryFormat.parse(row.body);
    if (listing) yield { entry: { ...entry, listing }, cursor: sortKeyIn(row, index) };
  }
}

/** The table of sessions, and its indexes. */
export class Catalog {
  readonly scopes: ScopeIndex;
  readonly tokens: SessionTokens;
  readonly #entries: Documents<CatalogEntry>;

  constructor(private readonly backends: Backends) {
    this.tokens = new SessionTokens(backends);
    this.scopes = new ScopeIndex(backends);
    this.#entries = new Documents({
      ...backends,
      store: backends.catalog,
      format: entryFormat,
      place: (entry) => ({ indexes: indexesOf(entry) }),
    });
  }

  get(id: string): Promise<CatalogEntry | undefined> {
    return this.#entries.get(entryKey(id));
  }

  /** Merges in what `change` returns, if anything. It may be called again with its own result. */
  update(
    id: string,
    change: (entry: CatalogEntry) => Partial<CatalogEntry> | undefined,
  ): Promise<CatalogEntry | undefined> {
    return this.#entries.update(entryKey(id), (entry = { id }) => {
      const changed = change(entry);
      return changed && { ...entry, ...changed };
    });
  }

  deleteIf(id: string, test: (entry: CatalogEntry) => boolean): Promise<void> {
    return this.#entries.deleteIf(entryKey(id), test);
  }

  /**
   * Comes before a session's first put, so that the log never holds a session which repair would not
   * find. If that put never happens, the lifecycle job removes the entry when it falls due.
   */
  async reserve(id: string): Promise<void> {
    const dueAt = this.backends.clock.now() + limits.trimDelayMs + limits.jobMsMax;
    await this.update(id, (entry) => (entry.listing || entry.purgedAt ? undefined : { dueAt }));
  }

  /** Lists a new session at once. The projector would too, so a failure here does not fail the append. */
  async announce(head: Commit, summary: Summary): Promise<void> {
    const listing = listingOf(head, summary, 0);
    try {
      await this.update(head.sessionId, (entry) =>
        entry.listing || entry.purgedAt || (entry.lastErasure ?? 0) > (head.lastErasure ?? 0)
          ? undefined
          : { listing },
      );
    } catch (error) {
      if (!isKind(error, "unavailable", "overloaded")) throw error;
      this.backends.telemetry.error("announce failed", { sessionId: head.sessionId, code: error.code });
    }
  }

  /** Takes a purged session out of the lists, and makes it due so that the lifecycle job erases its content. */
  async markPurged({ sessionId, writtenAt }: Commit): Promise<void> {
    await this.update(sessionId, ({ purgedAt, listing }) => {
      if (purgedAt) return undefined;
      return {
        listing: undefined,
        snapshots: undefined,
        restoreSnapshot: undefined,
        purgedAt: writtenAt,
        dueAt: writtenAt,
        forkOf: listing?.summary.relation === "fork" ? listing.summary.parentId : undefined,
      };
    });
  }

  /** Notes that the ledger covers the session up to `seq`, and its purge if `purge` is set. */
  async markSealed(id: string, sealed: { seq: number; purge?: boolean }): Promise<void> {
    await this.update(id, (entry) => ({
      sealedSeq: Math.max(entry.sealedSeq ?? 0, sealed.seq),
      purgeSealed: entry.purgeSealed || sealed.purge || undefined,
    }));
  }

  /** The sessions whose head, or purge, is past their last seal. `after` is a `cursor` from an earlier pass. */
  async *unsealed(after?: string): AsyncGenerator<{ id: string; cursor: string }> {
    for await (const row of this.#merged(everyIndexShard.map(String), "unsealed", { after }))
      yield { id: row.sort, cursor: sortKeyIn(row, "unsealed") };
  }

  /** The ids of the sessions at which the lifecycle job should have looked by `time`, the earliest first. */
  async *due(time: number): AsyncGenerator<string> {
    for await (const row of this.#merged(everyIndexShard.map(String), "due", { before: sortable(time + 1) }))
      yield row.sort;
  }

  /** Sessions by time of update, time of creation or size. Purged sessions and the trail are not among them. */
  sorted(index: SortOrder, order: Order = {}, among: readonly Status[] = statuses): AsyncGenerator<Listed> {
    return this.#listed(
      among.flatMap((status) => everyIndexShard.map((shard) => statusPartition(status, shard))),
      index,
      order,
    );
  }

  /** Every session, the newest first. Unlike `sorted`, it misses none that is archived or wakes meanwhile. */
  everyByCreation(before: string | undefined, firstPageSize: number): AsyncGenerator<Listed> {
    const index = "created";
    const shards = everyIndexShard.map((shard) =>
      movingRows(
        this.backends.catalog,
        [statusPartition("active", shard), statusPartition("archived", shard)],
        { index, before, limit: firstPageSize },
      ),
    );
    return listedIn(
      merged(shards, (a, b) => sortKeyIn(a, index) > sortKeyIn(b, index)),
      index,
    );
  }

  /** The forks and subagents of a session, by time of creation. */
  children(parentId: string, order: Order = {}): AsyncGenerator<Listed> {
    return this.#listed([parentId], "parent", order);
  }

  /** The forks that the server made of a session, purged ones included. */
  async *forks(parentId: string): AsyncGenerator<CatalogEntry> {
    for await (const row of this.#merged([parentId], "parent", {})) {
      const entry = entryFormat.parse(row.body);
      if (entry.forkOf || entry.listing?.summary.relation === "fork") yield entry;
    }
  }

  /** The sessions that may have a waiting request, by time of update. */
  waiting(order: Order = {}): AsyncGenerator<Listed> {
    return this.#listed(everyIndexShard.map(String), "waiting", order);
  }

  /** Every entry, read consistently from the table itself. `after` is a `cursor` from an earlier walk. */
  async *walk(after = "0/", pageSize: number = pageRows): AsyncGenerator<EntryAtCursor> {
    const [firstShard, afterId] = after.split("/");
    for (let shard = Number(firstShard); shard < tableShards; shard++) {
      const from = (shard === Number(firstShard) && afterId) || undefined;
      for await (const row of allRows(this.backends.catalog, {
        partition: tablePartition(shard),
        after: from,
        limit: pageSize,
      })) {
        yield { entry: entryFormat.parse(row.body), cursor: `${shard}/${row.sort}` };
      }
    }
  }

  #listed(partitions: string[], index: IndexQuery["index"], order: Order): AsyncGenerator<Listed> {
    return listedIn(this.#merged(partitions, index, order), index);
  }

  #merged(
    partitions: string[],
    index: IndexQuery["index"],
    { pageSize = pageRows, ...order }: Order,
  ): AsyncGenerator<Row> {
    return mergedRows(this.backends.catalog, partitions, { ...order, index, limit: pageSize });
  }
}
