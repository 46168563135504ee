import { hash } from "node:crypto";
import { minuteMs } from "../../base/limits.ts";
import { type Access, trailId } from "../../events/event.ts";
import type { Backends } from "../../ports/backends.ts";
import { Documents, versioned } from "../../ports/documents.ts";
import type { Row } from "../../ports/rows.ts";
import { everyIndexShard, indexShardOf, type Listing, type SortOrder, sortKeyOf } from "../entry.ts";
import { mergedRows, pageRows, sortKeyIn } from "./merge.ts";

/** A session with no append for this long is quiet. */
const quietMs = 30 * minuteMs;

/** Each page of a list looks up every busy session of its scopes. With more than this, it uses the team's index. */
export const busySessionsMax = 1000;

export const isQuiet = ({ updatedAt }: Listing, now: number): boolean => now - updatedAt >= quietMs;

interface ScopeRow {
  /** The session's head when the row was written. */
  seq: number;
  /** Whether the session was quiet. */
  filed: boolean;
}

const format = versioned<ScopeRow>("A row of the scope index", 1);

/** The sessions of one owner, or of one project. */
export const scopeOf = (kind: "owner" | "project", name: string): string =>
  `${kind}/${hash("sha256", name, "base64url").slice(0, 22)}`;

/** The scopes that a session is in. Its owner's comes first. */
export function scopesOf({ owner, project, parentOwner = owner }: Access): string[] {
  return [...new Set([scopeOf("owner", owner), scopeOf("owner", parentOwner), scopeOf("project", project)])];
}

const busyInScope = (scope: string): string => `${scope}/open`;
const busyInTeam = (shard: number): string => `cards${shard}`;

/** A row is replaced only by one of a higher rank, so writers may come in any order. */
const rank = ({ seq, filed }: ScopeRow): number => 2 * seq + Number(filed);

/**
 * Sessions by owner and by project, so that a list of one scope need not read the others. Its rows use the catalog's
 * indexes, in partitions of their own. Moving them at each projection would double its cost, so a busy session has
 * no key by time of update or size, and a list looks those up. It gets them once it is quiet.
 */
export class ScopeIndex {
  constructor(private readonly backends: Backends) {}

  /** Must be called before the session's entry takes this listing. */
  async markBusy(id: string, listing: Listing): Promise<void> {
    for (const scope of scopesOf(listing.access)) await this.#write(scope, id, listing, false);
  }

  /** The listing must have been read after its session went quiet. */
  async markQuiet(id: string, listing: Listing): Promise<void> {
    // The lifecycle job finds busy sessions by their owner's row, so that row is marked busy first and quiet last.
    for (const scope of scopesOf(listing.access).reverse()) await this.#write(scope, id, listing, true);
  }

  async remove(id: string, access: Access): Promise<void> {
    for (const scope of scopesOf(access)) await this.backends.catalog.delete({ partition: scope, sort: id });
  }

  /** The ids of the whole team's busy sessions. */
  async *allBusy(): AsyncGenerator<string> {
    const query = { index: "due", limit: pageRows } as const;
    for await (const row of mergedRows(this.backends.catalog, everyIndexShard.map(busyInTeam), query))
      yield row.sort;
  }

  /** The sessions of these scopes that have no key in this order. Undefined if there are too many to look up. */
  async busyIn(scopes: readonly string[], order: SortOrder): Promise<Set<string> | undefined> {
    const ids = new Set<string>();
    if (order === "created") return ids;
    const query = { index: "updated", limit: pageRows } as const;
    for await (const row of mergedRows(this.backends.catalog, scopes.map(busyInScope), query))
      if (ids.add(row.sort).size > busySessionsMax) return undefined;
    return ids;
  }

  /** The sessions of these scopes that have a key in this order, the newest or largest first. */
  async *sorted(
    scopes: readonly string[],
    order: SortOrder,
    before: string | undefined,
  ): AsyncGenerator<{ id: string; cursor: string }> {
    const query = { index: order, before, descending: true, limit: pageRows };
    let previous: string | undefined;
    for await (const row of mergedRows(this.backends.catalog, scopes, query)) {
      // A session that is in two of the scopes has the same key in both.
      if (row.sort !== previous) yield { id: row.sort, cursor: sortKeyIn(row, order) };
      previous = row.sort;
    }
  }

  async #write(scope: string, id: string, listing: Listing, quiet: boolean): Promise<void> {
    if (id === trailId) return;
    const at = (order: SortOrder) => ({ partition: scope, sort: sortKeyOf(id, listing, order) });
    const indexes: Row["indexes"] = quiet
      ? { created: at("created"), updated: at("updated"), size: at("size") }
      : { created: at("created"), updated: { partition: busyInScope(scope), sort: id } };
    if (!quiet && scope === scopeOf("owner", listing.access.owner))
      indexes.due = { partition: busyInTeam(indexShardOf(id)), sort: id };

    const { backends } = this;
    const row = { seq: listing.head.seq, filed: quiet };
    await new Documents({ ...backends, store: backends.catalog, format, place: () => ({ indexes }) }).update(
      { partition: scope, sort: id },
      (stored) => (stored && rank(stored) >= rank(row) ? undefined : row),
    );
  }
}
