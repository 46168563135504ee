import { limits, pollDelayMs } from "@trajectory/core";
import type { EventType } from "@trajectory/core/events";
import { backoffMs, pause } from "./backoff.ts";
import { isTransient } from "./errors.ts";
import { sessionPath } from "./paths.ts";
import type { EventPage, SessionEvent } from "./shapes.ts";
import type { Query, Transport } from "./transport.ts";

export interface EventFilter {
  eventType?: EventType | readonly EventType[];
  /** Text to find, in any letter case. */
  q?: string;
  /** `active` leaves out what a restore abandoned. Defaults to `all`. */
  view?: "all" | "active";
  /** Only events with a higher `seq`. */
  after?: number;
  signal?: AbortSignal;
}

export interface ReadOptions extends EventFilter {
  /** Only events with a lower `seq`. */
  before?: number;
  order?: "asc" | "desc";
  /** Stop after this many events. */
  limit?: number;
  /** How many events each request asks for. */
  pageSize?: number;
}

export interface FollowOptions extends EventFilter {
  /** Called for each temporary fault, before following goes on. */
  onRetry?: (error: Error) => void;
  /** Has the server hold each request until there is news. On AWS that bills a function for the whole wait. */
  longPoll?: boolean;
}

function filterQuery({ eventType, q, view, after }: EventFilter): Query {
  return { type: [eventType ?? []].flat().join(",") || undefined, q: q || undefined, view, after };
}

export interface ListOptions {
  query?: Query;
  /** Stop after this many items. */
  limit?: number;
  pageSize?: number;
  signal?: AbortSignal;
}

/** The items of a paged list. A page is fetched only when the one before it has been used up. */
export async function* listItems<T, Page = unknown>(
  transport: Transport,
  path: string,
  member: string,
  { query, limit = Number.POSITIVE_INFINITY, pageSize = limits.listItemsMax, signal }: ListOptions,
  onPage?: (page: Page) => void,
): AsyncGenerator<T> {
  let cursor: string | undefined;
  for (let left = limit; left > 0; ) {
    const page = await transport.json<Record<string, unknown>>("GET", path, {
      query: { ...query, cursor, limit: Math.min(left, pageSize) },
      accepts: (answer) => Array.isArray(answer[member]),
      signal,
    });
    onPage?.(page as Page);
    const items = (page[member] as T[]).slice(0, left);
    yield* items;
    if (typeof page.nextCursor !== "string") return;
    cursor = page.nextCursor;
    left -= items.length;
  }
}

export function readEvents(
  transport: Transport,
  sessionId: string,
  options: ReadOptions,
): AsyncGenerator<SessionEvent> {
  const { before, order, limit, pageSize = limits.pageEventsMax, signal } = options;
  const query = { ...filterQuery(options), before, order };
  return listItems(transport, sessionPath(sessionId, "/events"), "events", {
    query,
    limit,
    pageSize,
    signal,
  });
}

/**
 * Events as they arrive, each once and in order, through outages. It ends when its signal aborts, or after a poll
 * made at `lastPollAt`, a time on the clock of `performance.now()`.
 */
export async function* followEvents(
  transport: Transport,
  sessionId: string,
  options: FollowOptions,
  lastPollAt = Number.POSITIVE_INFINITY,
): AsyncGenerator<SessionEvent> {
  const { signal, onRetry, longPoll } = options;
  const path = sessionPath(sessionId, "/events");
  const wait = longPoll ? limits.waitSecondsMax : undefined;
  const query = { ...filterQuery(options), limit: limits.pageEventsMax, wait };
  let position: Query = {};
  let activeAt = performance.now();
  for (let failures = 0; !signal?.aborted; ) {
    const isLast = performance.now() >= lastPollAt;
    let page: EventPage | undefined;
    let delayMs = 0;
    try {
      page = await transport.json<EventPage>("GET", path, {
        query: { ...query, ...position },
        accepts: (answer) => Array.isArray(answer.events) && "head" in answer,
        retries: 0,
        signal,
      });
    } catch (error) {
      if (signal?.aborted) return;
      if (!isTransient(error)) throw error;
      onRetry?.(error);
      delayMs = backoffMs(++failures, error);
    }
    if (page) {
      failures = 0;
      yield* transport.headHints.note(sessionId, page).events;
      if (page.events.length > 0) activeAt = performance.now();
      if (page.nextCursor !== null) {
        position = { ...position, cursor: page.nextCursor };
        continue;
      }
      position = { after: Math.max(page.head.seq, options.after ?? 0) };
      if (!longPoll) delayMs = pollDelayMs(performance.now() - activeAt);
    }
    if (isLast) return;
    const leftMs = Math.ceil(Math.max(0, lastPollAt - performance.now()));
    await pause(Math.min(delayMs, leftMs), signal).catch(() => undefined);
  }
}

export interface PeriodFilter {
  /** A date, an age such as `90d`, or Unix milliseconds. */
  from?: string | number;
  /** Not included. */
  to?: string | number;
  /** In place of those two: the whole of `2026-11`, `2026-Q4`, `yesterday` or the last `90d`. */
  period?: string;
}
