import { hash } from "node:crypto";
import { type Access, trailId } from "../../events/event.ts";
import type { Backends } from "../../ports/backends.ts";
import { Documents } from "../../ports/documents.ts";
import type { Row } from "../../ports/rows.ts";
import { everyIndexShard, indexShardOf, type Listing, type SortOrder, sortKeyOf } from "../entry.ts";
import { catalogLimits } from "./limits.ts";
import { mergedRows, sortKeyIn } from "./merge.ts";

/** Later states win over earlier ones, so writers may come in any order. */
interface Card {
  seq: number;
  filed: boolean;
}

/** The sessions of one owner, or of one project. */
export const scopeOf = (kind: "owner" | "project", name: string): string =>
  `${kind}/${hash("sha256", name, "base64url").slice(0, 22)}`;

/** The owner's comes first. */
export function scopesOf({ owner, project, parentOwner = owner }: Access): string[] {
  return [...new Set([scopeOf("owner", owner), scopeOf("owner", parentOwner), scopeOf("project", project)])];
}

const openIn = (scope: string): string => `${scope}/open`;
const unfiledIn = (shard: number): string => `cards${shard}`;
const rank = ({ seq, filed }: Card): number => 2 * seq + Number(filed);

/**
 * A session has a card in each of its scopes, so that a list of one scope need not read the others. Cards stand in
 * the catalog's indexes, in partitions of their own. Moving one at each projection would double the bill, so while
 * its session is busy a card is open: it has no place by time of update or size, and a list looks that up.
 * Once the session is quiet, the card is filed in those places.
 */
export class ScopeIndex {
  constructor(private readonly backends: Backends) {}

  /** Comes before the entry takes this listing. */
  async markBusy(id: string, listing: Listing): Promise<void> {
    for (const scope of scopesOf(listing.access)) await this.#write(scope, id, listing, false);
  }

  /** The listing must have been read after its session had been quiet for `quietMs`. */
  async markQuiet(id: string, listing: Listing): Promise<void> {
    // The owner's card is the one by which unfiled sessions are found, so it opens first and is filed last.
    for (const scope of scopesOf(listing.access).reverse()) await this.#write(scope, id, listing, true);
  }

  async remove(id: string, access: Access): Promise<void> {
    for (const scope of scopesOf(access)) await this.backends.catalog.delete({ partition: scope, sort: id });
  }

  /** The whole team's sessions that have an open card. */
  async *allBusy(): AsyncGenerator<string> {
    const query = { index: "due", limit: catalogLimits.pageRows } as const;
    for await (const row of mergedRows(this.backends.catalog, everyIndexShard.map(unfiledIn), query))
      yield row.sort;
  }

  /** The sessions of these scopes whose place in this order is not on their card. Undefined if there are too many. */
  async busyIn(scopes: readonly string[], order: SortOrder): Promise<Set<string> | undefined> {
    const ids = new Set<string>();
    if (order === "created") return ids;
    const query = { index: "updated", limit: catalogLimits.pageRows } as const;
    for await (const row of mergedRows(this.backends.catalog, scopes.map(openIn), query))
      if (ids.add(row.sort).size > catalogLimits.unplacedMax) return undefined;
    return ids;
  }

  /** The others, the newest or largest first. */
  async *sorted(
    scopes: readonly string[],
    order: SortOrder,
    before: string | undefined,
  ): AsyncGenerator<{ id: string; cursor: string }> {
    const query = { index: order, before, descending: true, limit: catalogLimits.pageRows };
    let previous: string | undefined;
    for await (const row of mergedRows(this.backends.catalog, scopes, query)) {
      // A session that is in two of the scopes has the same place in both.
      if (row.sort !== previous) yield { id: row.sort, cursor: sortKeyIn(row, order) };
      previous = row.sort;
    }
  }

  async #write(scope: string, id: string, listing: Listing, filed: boolean): Promise<void> {
    if (id === trailId) return;
    const at = (order: SortOrder) => ({ partition: scope, sort: sortKeyOf(id, listing, order) });
    const indexes: Row["indexes"] = filed
      ? { created: at("created"), updated: at("updated"), size: at("size") }
      : { created: at("created"), updated: { partition: openIn(scope), sort: id } };
    if (!filed && scope === scopeOf("owner", listing.access.owner))
      indexes.due = { partition: unfiledIn(indexShardOf(id)), sort: id };

    const { backends } = this;
    const card = { seq: listing.head.seq, filed };
    await new Documents<Card>({ ...backends, store: backends.catalog, place: () => ({ indexes }) }).update(
      { partition: scope, sort: id },
      (stored) => (stored && rank(stored) >= rank(card) ? undefined : card),
    );
  }
}
