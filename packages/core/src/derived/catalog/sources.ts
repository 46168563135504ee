import pMap from "p-map";
import { type Caller, defaultProject } from "../../auth/caller.ts";
import { auditingRoles, inProject } from "../../auth/permissions.ts";
import { secondMs } from "../../base/limits.ts";
import { type SortOrder, type Status, sortable, sortKeyOf } from "../entry.ts";
import { isBackfilled } from "./backfill-progress.ts";
import type { Catalog, Listed } from "./catalog.ts";
import { merged } from "./merge.ts";
import type { QueryParts } from "./page.ts";
import { scopeOf, scopesOf } from "./scope-index.ts";

/** A filtered list passes over this many sessions in the team's index before it turns to the scope index. */
export const missesMax = 100;
/** Each match allows this many more misses, since an index row costs a fraction of an entry that is read by itself. */
const missesPerMatch = 8;
const readsAtOnce = 16;
/** Work that ends at its first few sessions should not pay for whole pages of every shard. */
const firstRowsPerShard = 4;

export interface SourceQuery {
  sort: SortOrder;
  status?: Status;
  project?: string;
  owner?: string;
  parent?: string;
  limit: number;
  cursor?: string;
}

type ListedEntry = Listed["entry"];

/** Every session that the query could match and the caller could read, among others, the newest or largest first. */
export function candidates(
  parts: Pick<QueryParts, "backends" | "catalog">,
  caller: Caller,
  query: SourceQuery,
): AsyncIterable<Listed> {
  const { sort, status, parent, limit, cursor } = query;
  if (parent) return children(parts.catalog, parent, sort, cursor);
  const order = { before: cursor, descending: true, pageSize: Math.max(25, Math.ceil(limit / 4)) };
  const team = parts.catalog.sorted(sort, order, status && [status]);
  const scopes = scopesFor(caller, query);
  return scopes ? narrowed(parts, team, scopes, sort) : team;
}

/** As `candidates` by time of creation, an order that nothing changes, for work that must not miss a session. */
export function everyCandidate(
  parts: Pick<QueryParts, "backends" | "catalog">,
  caller: Caller,
  query: Pick<SourceQuery, "owner" | "project" | "cursor">,
): AsyncIterable<Listed> {
  const team = parts.catalog.everyByCreation(query.cursor, firstRowsPerShard);
  const scopes = scopesFor(caller, query);
  return scopes ? narrowed(parts, team, scopes, "created") : team;
}

/** Scopes that together hold all the matches, or undefined if only the whole team does. */
function scopesFor(
  caller: Caller,
  { owner, project }: Pick<SourceQuery, "owner" | "project">,
): string[] | undefined {
  const own = scopeOf("owner", caller.actor);
  if (caller.role === "agent") return [own];
  if (owner !== undefined) return [scopeOf("owner", owner)];
  const readsAll = auditingRoles.includes(caller.role);
  if (project !== undefined)
    return [readsAll || inProject(caller, project) ? scopeOf("project", project) : own];
  if (readsAll) return undefined;
  const projects = caller.projects.length > 0 ? caller.projects : [defaultProject];
  return [own, ...projects.map((name) => scopeOf("project", name))];
}

/** Reads the team's index while enough of it matches, since that is cheaper, and then turns to the scope index. */
async function* narrowed(
  { catalog, backends }: Pick<QueryParts, "backends" | "catalog">,
  team: AsyncIterable<Listed>,
  scopes: string[],
  order: SortOrder,
): AsyncGenerator<Listed> {
  const inScope = ({ listing }: ListedEntry): boolean =>
    scopesOf(listing.access).some((scope) => scopes.includes(scope));
  let missesLeft = missesMax;
  let triedScopes = false;
  for await (const listed of team) {
    if (inScope(listed.entry)) {
      missesLeft += missesPerMatch;
      yield listed;
    } else if (--missesLeft < 0) {
      const busy =
        !triedScopes && (await isBackfilled(backends)) && (await catalog.scopes.busyIn(scopes, order));
      if (busy) {
        for await (const entry of unprojected({ catalog, backends })) if (inScope(entry)) busy.add(entry.id);
        return yield* fromScopeIndex(catalog, scopes, busy, order, listed.cursor);
      }
      triedScopes = true;
      // A session that does not match is still yielded, so that the list can stop at its deadline with a cursor.
      yield listed;
    }
  }
}

/** The new sessions whose appends the stream still gathers. They enter the scope index at their first projection. */
async function* unprojected({
  catalog,
  backends,
}: Pick<QueryParts, "backends" | "catalog">): AsyncGenerator<ListedEntry> {
  const { clock, catalogLagSeconds } = backends;
  if (!catalogLagSeconds) return;
  const after = sortable(clock.now() - catalogLagSeconds * secondMs);
  for await (const { entry } of catalog.sorted("created", { after }, ["active"]))
    if (!entry.projectedSeq) yield entry;
}

/** Merges the scopes' busy and quiet sessions. The scope index only names them: what is shown comes from the entry. */
async function* fromScopeIndex(
  catalog: Catalog,
  scopes: string[],
  busy: Set<string>,
  order: SortOrder,
  before: string,
): AsyncGenerator<Listed> {
  const read = async (id: string): Promise<ListedEntry[]> => {
    const entry = await catalog.get(id);
    return entry?.listing ? [{ ...entry, listing: entry.listing }] : [];
  };
  const readAll = async (batch: { id: string; cursor: string }[]): Promise<Listed[]> =>
    (
      await pMap(batch, async ({ id, cursor }) => (await read(id)).map((entry) => ({ entry, cursor })))
    ).flat();

  async function* quiet(): AsyncGenerator<Listed> {
    const batch = [];
    for await (const row of catalog.scopes.sorted(scopes, order, before)) {
      if (!busy.has(row.id) && batch.push(row) === readsAtOnce) yield* await readAll(batch.splice(0));
    }
    yield* await readAll(batch);
  }
  const busyEntries = await pMap(busy, read, { concurrency: readsAtOnce });
  yield* merged(
    [inOrder(busyEntries.flat(), order, before).values(), quiet()],
    (a, b) => a.cursor > b.cursor,
  );
}

/** The parent index is in order of creation. A session has few children, so other orders are made here. */
async function* children(
  catalog: Catalog,
  parent: string,
  order: SortOrder,
  before: string | undefined,
): AsyncGenerator<Listed> {
  if (order === "created") return yield* catalog.children(parent, { before, descending: true });
  const entries: ListedEntry[] = [];
  for await (const { entry } of catalog.children(parent)) entries.push(entry);
  yield* inOrder(entries, order, before);
}

function inOrder(entries: ListedEntry[], order: SortOrder, before: string | undefined): Listed[] {
  return entries
    .map((entry) => ({ entry, cursor: sortKeyOf(entry.id, entry.listing, order) }))
    .filter(({ cursor }) => !before || cursor < before)
    .sort((a, b) => (a.cursor < b.cursor ? 1 : -1));
}
