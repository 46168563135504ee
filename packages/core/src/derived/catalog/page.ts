import type { Caller } from "../../auth/caller.ts";
import { mayRead } from "../../auth/permissions.ts";
import { limits } from "../../base/limits.ts";
import type { Config } from "../../config/config.ts";
import type { Log } from "../../log/log.ts";
import type { Backends } from "../../ports/backends.ts";
import type { Clock } from "../../ports/effects.ts";
import type { Snapshots } from "../snapshots/snapshots.ts";
import type { Catalog, Listed } from "./catalog.ts";

/** What lists read. */
export interface QueryParts {
  backends: Backends;
  catalog: Catalog;
  config: Config;
  log: Log;
  snapshots: Snapshots;
}

export interface ListPage<T> {
  items: T[];
  /** The cursor of the next page. A page may be short, even empty, and still have one. */
  next?: string;
}

/**
 * Fills a page with the items of the sessions that the caller may read, until it is full or its time is up. `itemsOf`
 * ends the page within a session by returning a cursor of its own. `q` and `hold` have no index, nor has `status`
 * within a project or an owner. They are tested on each session, so in a large team a page can be short or empty and
 * still have a cursor. Indexes lag, so a list by size can pass over a session in the moment that the scope index
 * sorts it.
 */
export async function collectPage<T>(
  clock: Clock,
  caller: Caller,
  sessions: AsyncIterable<Listed>,
  limit: number,
  itemsOf: (listed: Listed) => Promise<ListPage<T>>,
): Promise<ListPage<T>> {
  const deadline = clock.now() + limits.scanMsMax;
  const items: T[] = [];
  // An entry that moves in an index can be seen at both of its keys.
  const seen = new Set<string>();
  let next: string | undefined;
  for await (const listed of sessions) {
    const { id, listing } = listed.entry;
    if (next && (items.length >= limit || clock.now() > deadline)) return { items, next };
    next = listed.cursor;
    if (seen.has(id) || !mayRead(caller, { sessionId: id, access: listing.access })) continue;
    const found = await itemsOf(listed);
    if (found.items.length > 0) seen.add(id);
    items.push(...found.items);
    if (found.next) return { items, next: found.next };
  }
  return { items };
}
