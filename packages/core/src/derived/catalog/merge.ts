import { allRows } from "../../ports/documents.ts";
import type { IndexName, Row, RowQuery, RowStore } from "../../ports/rows.ts";

export type IndexQuery = Omit<RowQuery, "partition"> & { index: IndexName };

/** Rows of the catalog that one query asks for. */
export const pageRows = 100;

export const sortKeyIn = (row: Row, index: IndexName): string => row.indexes?.[index]?.sort ?? "";

/** Merges sources that are each in order. Each is read only as far as needed. */
export async function* merged<T>(
  sources: readonly (AsyncIterator<T> | Iterator<T>)[],
  comesFirst: (a: T, b: T) => boolean,
): AsyncGenerator<T> {
  const firstReads = sources.map(async (source): Promise<T | undefined> => (await source.next()).value);
  // Let every read end before throwing, or Lambda would freeze the others and resume them in a later invocation.
  await Promise.allSettled(firstReads);
  const fronts: (T | undefined)[] = await Promise.all(firstReads);
  for (;;) {
    let best: T | undefined;
    for (const front of fronts) if (front && (!best || comesFirst(front, best))) best = front;
    if (!best) return;
    yield best;
    const position = fronts.indexOf(best);
    fronts[position] = (await sources[position]?.next())?.value;
  }
}

/**
 * The rows of two partitions between which they move, the greatest key first. Read side by side, the two would miss a
 * row that left one before it was read, and joined the other after. So one is read both before and after the other.
 */
export async function* movingRows(
  store: RowStore,
  [one, other]: readonly [string, string],
  { index, before, limit }: Pick<IndexQuery, "index" | "before" | "limit">,
): AsyncGenerator<Row> {
  for (let query = { index, before, limit, descending: true }; ; ) {
    const found = new Map<string, Row>();
    // Down to this key, no page was cut short.
    let floor: string | undefined;
    for (const partition of [one, other, one]) {
      const { rows, more } = await store.query({ ...query, partition, after: floor });
      for (const row of rows) found.set(sortKeyIn(row, index), row);
      const last = rows.at(-1);
      if (more && last) floor = sortKeyIn(last, index);
    }
    const whole = [...found].filter(([key]) => key >= (floor ?? ""));
    for (const [, row] of whole.sort(([a], [b]) => (a < b ? 1 : -1))) yield row;
    if (!floor) return;
    query = { ...query, before: floor, limit: pageRows };
  }
}

/** The rows of several partitions of an index, in the index's order. */
export function mergedRows(
  store: RowStore,
  partitions: readonly string[],
  query: IndexQuery,
): AsyncGenerator<Row> {
  return merged(
    partitions.map((partition) => allRows(store, { ...query, partition })),
    (a, b) => sortKeyIn(a, query.index) < sortKeyIn(b, query.index) !== (query.descending ?? false),
  );
}
