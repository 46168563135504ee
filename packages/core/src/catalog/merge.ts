import { allRows } from "../documents.ts";
import type { IndexName, Row, RowQuery, RowStore } from "../ports/rows.ts";

export type IndexQuery = Omit<RowQuery, "partition"> & { index: IndexName };

export const placeIn = (row: Row, index: IndexName): string => row.indexes?.[index]?.sort ?? "";

/** The rows of several partitions of an index, in the index's order. Each is read only as far as needed. */
export async function* mergedRows(
  store: RowStore,
  partitions: readonly string[],
  query: IndexQuery,
): AsyncGenerator<Row> {
  const sources = partitions.map((partition) => allRows(store, { ...query, partition }));
  const fronts: (Row | undefined)[] = await Promise.all(
    sources.map(async (source) => (await source.next()).value),
  );
  const comesFirst = (a: Row, b: Row): boolean =>
    placeIn(a, query.index) < placeIn(b, query.index) !== (query.descending ?? false);
  for (;;) {
    let best: Row | undefined;
    for (const row of fronts) if (row && (!best || comesFirst(row, best))) best = row;
    if (!best) return;
    yield best;
    const position = fronts.indexOf(best);
    fronts[position] = (await sources[position]?.next())?.value;
  }
}
