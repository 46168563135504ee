import type { Query } from "../address.ts";
import { ask, sessionPath } from "../api/http.ts";
import type { EventPage, ReadEvent } from "../api/shapes.ts";

export type ReadPage = (query: Query, signal?: AbortSignal) => Promise<EventPage>;

export function pageReader(sessionId: string): ReadPage {
  return (query, signal) => ask<EventPage>(sessionPath(sessionId, "/events"), { query, signal });
}

/** Every event that a query selects, read a page at a time for as long as the caller goes on. */
export async function* eventsOf(
  sessionId: string,
  query: Query,
  signal?: AbortSignal,
): AsyncGenerator<ReadEvent> {
  let cursor: string | null = null;
  do {
    const page: EventPage = await pageReader(sessionId)({ ...query, cursor }, signal);
    yield* page.events;
    cursor = page.nextCursor;
  } while (cursor);
}

export async function findEvent(
  sessionId: string,
  query: Query,
  wanted: (event: ReadEvent) => boolean,
  signal?: AbortSignal,
): Promise<ReadEvent | undefined> {
  // The server scans until a page is full, so a page of one ends the scan at the first match.
  for await (const event of eventsOf(sessionId, { ...query, limit: 1 }, signal)) {
    if (wanted(event)) return event;
  }
  return undefined;
}
