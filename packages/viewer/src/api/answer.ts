import { limits, stringifyJson } from "@trajectory/core";
import { useEffect, useLayoutEffect, useMemo, useState } from "preact/hooks";
import type { Query } from "../address.ts";
import { ask } from "./http.ts";
import { PollTimer } from "./polling.ts";
import { type Problem, problemOf } from "./problem.ts";

/** How many items a list shows before "Show more". */
export const listItems = 50;

export interface Answer<T> {
  value?: T;
  problem?: Problem;
  /** Asks again. The old value stays until the new one comes. */
  reload(): void;
  /** Whether the latest request is still unanswered. */
  busy: boolean;
}

/** Loads a value, and again whenever `inputs` change. An answer to older inputs is never shown. */
export function useAnswer<T>(load: (signal: AbortSignal) => Promise<T>, inputs: unknown[]): Answer<T> {
  const key = JSON.stringify(inputs);
  const [round, setRound] = useState(0);
  const [state, setState] = useState<{ key: string; round: number; value?: T; problem?: Problem }>();
  // This is a layout effect, because a plain one would wait for a frame before the request left.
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

/** Reads pages until it has `count` items, since a filtered page may be short, even empty, and not be the last. */
export async function readItems<T>(
  path: string,
  member: string,
  query: Query,
  count: number,
  signal: AbortSignal,
) {
  const listed: Listed<T> = { items: [], cursor: null };
  do {
    const page = await ask<Record<string, T[]> & { nextCursor: string | null }>(path, {
      query: {
        ...query,
        limit: Math.min(count - listed.items.length, limits.listItemsMax),
        cursor: listed.cursor,
      },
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
  const [wanted, setWanted] = useState({ key, count: listItems });
  const count = wanted.key === key ? wanted.count : listItems;
  const { value, problem, busy, reload } = useAnswer(
    (signal) => readItems<T>(path, member, query, count, signal),
    [key],
  );
  const more = (): void => {
    setWanted({ key, count: count * 2 });
    reload();
  };
  return { value: value?.items, problem, busy, reload, more: value?.cursor ? more : undefined };
}

/** Polls for an answer as `PollTimer` paces it, but at most once in `delayMsMin`. `undefined` turns polling off. */
export function useRefresh({ value, busy, reload }: Answer<unknown>, delayMsMin: number | undefined): void {
  const timer = useMemo(() => new PollTimer(), [delayMsMin]);
  const content = useMemo(() => stringifyJson(value ?? null), [value]);
  useEffect(() => timer.noteChange(), [content]);
  useEffect(() => {
    if (delayMsMin === undefined || busy) return;
    const controller = new AbortController();
    timer.wait(controller.signal, delayMsMin).then(() => controller.signal.aborted || reload());
    return () => controller.abort();
  }, [timer, busy]);
}
