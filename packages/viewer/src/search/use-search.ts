import type { Hit, SearchPage } from "@trajectory/core/search";
import { useLayoutEffect, useState } from "preact/hooks";
import type { Query } from "../address.ts";
import { ask } from "../api/http.ts";
import { type Problem, problemOf } from "../api/problem.ts";

/** How many hits a search finds before it waits to be asked for more. */
const hitsAtOnce = 50;

type Page = Omit<SearchPage, "next"> & { nextCursor: string | null };

interface Found {
  hits: Hit[];
  unreadable: Page["unreadable"];
  progress?: Page["progress"];
  /** Undefined before the first page, and null after the last. */
  cursor?: string | null;
  problem?: Problem;
}

export interface Search extends Found {
  running: boolean;
  stop(): void;
  /** Goes on from where it stopped, failed or had enough. */
  goOn(): void;
}

/** Runs one search, a request at a time. For another query, mount the component anew. */
export function useSearch(query: Query): Search {
  const [found, setFound] = useState<Found>({ hits: [], unreadable: [] });
  const [wanted, setWanted] = useState(hitsAtOnce);
  const { hits, unreadable, cursor, problem } = found;
  const running = cursor !== null && !problem && hits.length < wanted;
  useLayoutEffect(() => {
    if (!running) return;
    const controller = new AbortController();
    const { signal } = controller;
    ask<Page>("/v1/search", { query: { ...query, cursor, limit: wanted - hits.length }, signal }).then(
      (page) =>
        signal.aborted ||
        setFound({
          hits: [...hits, ...page.hits],
          unreadable: [...unreadable, ...page.unreadable],
          progress: page.progress,
          cursor: page.nextCursor,
        }),
      (error) => signal.aborted || setFound({ ...found, problem: problemOf(error) }),
    );
    return () => controller.abort();
  }, [running, cursor]);
  const goOn = (): void => {
    setFound({ ...found, problem: undefined });
    setWanted(hits.length + hitsAtOnce);
  };
  return { ...found, running, stop: () => setWanted(0), goOn };
}
