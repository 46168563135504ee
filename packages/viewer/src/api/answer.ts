import { useEffect, useLayoutEffect, useState } from "preact/hooks";
import type { Query } from "../address.ts";
import { viewerLimits } from "../limits.ts";
import { ask } from "./http.ts";
import { type Problem, problemOf } from "./problem.ts";

export interface Answer<T> {
  value?: T;
  problem?: Problem;
  /** Asks again. The old value stays until the new one comes. */
  reload(): void;
  /** No answer has come yet to the latest asking. */
  busy: boolean;
}

/** Loads a value, and again whenever `inputs` change. An answer to older inputs is never shown. */
export function useAnswer<T>(load: (signal: AbortSignal) => Promise<T>, inputs: unknown[]): Answer<T> {
  const key = JSON.stringify(inputs);
  const [round, setRound] = useState(0);
  const [state, setState] = useState<{ key: string; round: number; value?: T; problem?: Problem }>();
  // A plain effect would wait for a frame before the request left.
  useLayoutEffect(() => {
    const controller = new AbortController();
    const { signal } = controller;
    load(signal).then(
      (value) => signal.aborted || setState({ key, round, value }),
      (error) =>
        signal.aborted ||
        setState((old) => ({ ...(old?.key === key && old), key, round, problem: problemOf(error) })),
    );
    return () => controller.abort();
  }, [key, round]);
  const current = state?.key === key ? state : undefined;
  return { ...current, busy: current?.round !== round, reload: () => setRound((count) => count + 1) };
}

export interface List<T> extends Answer<T[]> {
  /** Present while there is another page. */
  more?: () => void;
}

interface Listed<T> {
  items: T[];
  cursor: string | null;
}

/** Reads on until it has `count` more items: a filtered page may be short, even empty, and not be the last. */
async function readOn<T>(path: string, member: string, query: Query, count: number, signal: AbortSignal) {
  const listed: Listed<T> = { items: [], cursor: null };
  do {
    const page = await ask<Record<string, T[]> & { nextCursor: string | null }>(path, {
      query: { ...query, limit: count - listed.items.length, cursor: listed.cursor },
      signal,
    });
    listed.items.push(...(page[member] ?? []));
    listed.cursor = page.nextCursor;
  } while (listed.cursor && listed.items.length < count);
  return listed;
}

/** A list from its start. Showing more reads it again, so that items which moved are not shown twice. */
export function useList<T>(path: string, member: string, query: Query = {}): List<T> {
  const key = JSON.stringify([path, query]);
  const [wanted, setWanted] = useState({ key, count: viewerLimits.listItems as number });
  const count = wanted.key === key ? wanted.count : viewerLimits.listItems;
  const { value, problem, busy, reload } = useAnswer(
    (signal) => readOn<T>(path, member, query, count, signal),
    [key],
  );
  const more = (): void => {
    setWanted({ key, count: count * 2 });
    reload();
  };
  return { value: value?.items, problem, busy, reload, more: value?.cursor ? more : undefined };
}

/** Reloads a while after each answer, unless nobody is looking. */
export function useRefresh({ busy, reload }: Answer<unknown>, everyMs: number | undefined): void {
  useEffect(() => {
    if (everyMs === undefined || busy) return;
    const timer = setInterval(() => document.hidden || reload(), everyMs);
    return () => clearInterval(timer);
  }, [everyMs, busy]);
}
