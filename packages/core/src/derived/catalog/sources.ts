import pMap from "p-map";
import { type Caller, defaultProject } from "../../auth/caller.ts";
import { auditingRoles, inProject } from "../../auth/permissions.ts";
import type { Log } from "../../log/log.ts";
import type { Backends } from "../../ports/backends.ts";
import { type SortOrder, type Status, sortKeyOf } from "../entry.ts";
import type { Snapshots } from "../snapshots/snapshots.ts";
import { isBackfilled } from "./backfill-progress.ts";
import type { Catalog, Listed } from "./catalog.ts";
import { catalogLimits } from "./limits.ts";
import { merged } from "./merge.ts";
import { scopeOf, scopesOf } from "./scope-index.ts";

/** What the catalog's queries read. */
export interface QueryParts {
  backends: Backends;
  catalog: Catalog;
  log: Log;
  snapshots: Snapshots;
}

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

/** Scopes that together hold all the matches, or undefined if only the whole team does. */
function scopesFor(caller: Caller, { owner, project }: SourceQuery): string[] | undefined {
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

/** The team's index is the cheaper way while the scopes are a fair share of it. When they are not, cards take over. */
async function* narrowed(
  { catalog, backends }: Pick<QueryParts, "backends" | "catalog">,
  team: AsyncIterable<Listed>,
  scopes: string[],
  order: SortOrder,
): AsyncGenerator<Listed> {
  let missesLeft: number = catalogLimits.missesMax;
  let triedCards = false;
  for await (const listed of team) {
    if (scopesOf(listed.entry.listing.access).some((scope) => scopes.includes(scope))) {
      missesLeft += catalogLimits.missesPerMatch;
      yield listed;
    } else if (--missesLeft < 0) {
      const unplaced =
        !triedCards && (await isBackfilled(backends)) && (await catalog.scopes.busyIn(scopes, order));
      if (unplaced) return yield* carded(catalog, scopes, unplaced, order, listed.cursor);
      triedCards = true;
      // So that the list can stop at its deadline, and say where.
      yield listed;
    }
  }
}

/** A card only says where to look: what is shown comes from the entry. */
async function* carded(
  catalog: Catalog,
  scopes: string[],
  unplaced: Set<string>,
  order: SortOrder,
  before: string,
): AsyncGenerator<Listed> {
  const read = async (id: string): Promise<ListedEntry[]> => {
    const entry = await catalog.get(id);
    return entry?.listing ? [{ ...entry, listing: entry.listing }] : [];
  };
  const readAll = async (cards: { id: string; cursor: string }[]): Promise<Listed[]> =>
    (
      await pMap(cards, async ({ id, cursor }) => (await read(id)).map((entry) => ({ entry, cursor })))
    ).flat();

  async function* filed(): AsyncGenerator<Listed> {
    const cards = [];
    for await (const card of catalog.scopes.sorted(scopes, order, before)) {
      if (!unplaced.has(card.id) && cards.push(card) === catalogLimits.readsAtOnce)
        yield* await readAll(cards.splice(0));
    }
    yield* await readAll(cards);
  }
  const busy = await pMap(unplaced, read, { concurrency: catalogLimits.readsAtOnce });
  yield* merged([inOrder(busy.flat(), order, before).values(), filed()], (a, b) => a.cursor > b.cursor);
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
