import { useLayoutEffect, useMemo } from "preact/hooks";
import { Feed, type FeedFilter } from "./feed.ts";
import { pageReader } from "./reading.ts";

/** A feed that grows with its session. A new filter makes a new one, and so does a restore, which changes marks. */
export function useFeed(sessionId: string, filter: FeedFilter, head: number, restores: number): Feed {
  const feed = useMemo(
    () => new Feed(pageReader(sessionId), filter),
    [sessionId, JSON.stringify(filter), restores],
  );
  useLayoutEffect(() => () => feed.close(), [feed]);
  useLayoutEffect(() => feed.grow(head), [feed, head]);
  return feed;
}
