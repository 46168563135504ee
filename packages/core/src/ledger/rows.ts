import { unsupportedFormat } from "../base/errors.ts";
import { limits } from "../base/limits.ts";
import { allRows } from "../ports/documents.ts";
import type { Row, RowKey, RowStore } from "../ports/rows.ts";
import { corruptLedger, type Entry, entryOf, type SessionLeaf } from "../proof/leaf.ts";
import { Frontier, fromBase64, leafHash, type Span, toBase64 } from "../proof/tree.ts";

const rowVersion = 1;

/** Leaves in one row. A proof reads a whole row for each of its hashes. */
export const batchLeavesMax = 64;

export const partitions = {
  /** The ledger itself: batches, by the index of their first leaf. */
  batches: "leaves",
  /** Copies of leaves, by index, for finding them. They derive from the batches. */
  session: (sessionId: string): string => `session#${sessionId}`,
  /** Purge leaves and erase leaves. */
  removals: "purges",
} as const;

/** A copy of the newest checkpoint in the bucket, and the key that signed it. */
export const checkpointRowKey: RowKey = { partition: "checkpoint", sort: "latest" };

/** Where a seal that ran out of time stopped in the catalog. */
export const cursorRowKey: RowKey = { partition: "seal", sort: "cursor" };

/** What earlier seals found wrong with the clock. */
export const clockRowKey: RowKey = { partition: "seal", sort: "clock" };

export const sortKey = (index: number): string => String(index).padStart(16, "0");

/**
 * Consecutive leaves and the frontier before them. One put therefore stores both the leaves and the tree,
 * and any node can be worked out from the one batch that holds its last leaf.
 */
export interface Batch {
  start: number;
  frontier: readonly Buffer[];
  leaves: string[];
}

export const endOf = (batch: Batch): number => batch.start + batch.leaves.length;

export const entriesOf = (batch: Batch): Entry[] =>
  batch.leaves.map((text, offset) => entryOf(batch.start + offset, text));

export function frontierAfter(batch: Batch, completed?: (span: Span, hash: Buffer) => void): Frontier {
  const frontier = new Frontier(batch.start, batch.frontier);
  for (const text of batch.leaves) frontier.append(leafHash(text), 1, completed);
  return frontier;
}

export function encodeBody(body: object): string {
  return JSON.stringify({ v: rowVersion, ...body });
}

export function decodeBody<T>(row: Row): T {
  const body = JSON.parse(row.body) as T & { v: unknown };
  if (typeof body.v === "number" && body.v > rowVersion)
    throw unsupportedFormat("A row of the ledger", body.v);
  if (body.v !== rowVersion) throw corruptLedger(`the row ${row.partition} ${row.sort} has no version`);
  return body;
}

export function batchRow({ start, frontier, leaves }: Batch): Row {
  const body = encodeBody({ frontier: toBase64(frontier), leaves });
  return { partition: partitions.batches, sort: sortKey(start), version: 1, body };
}

export function batchOf(row: Row): Batch {
  const { frontier, leaves } = decodeBody<{ frontier: string[]; leaves: string[] }>(row);
  return { start: Number(row.sort), frontier: fromBase64(frontier), leaves };
}

export function pointerRows({ index, text, leaf }: Entry): Row[] {
  if (leaf.type === "marker") return [];
  const listedIn = [
    partitions.session(leaf.sessionId),
    ...(leaf.type === "seal" ? [] : [partitions.removals]),
  ];
  return listedIn.map((partition) => ({ partition, sort: sortKey(index), version: 1, body: text }));
}

export const pointerOf = (row: Row): Entry<SessionLeaf> =>
  entryOf(Number(row.sort), row.body) as Entry<SessionLeaf>;

/** The rows of a partition whose index is in the span. */
export async function* rowsIn(rows: RowStore, partition: string, span: Span): AsyncGenerator<Row> {
  if (span.start >= span.end) return;
  const after = span.start > 0 ? sortKey(span.start - 1) : undefined;
  yield* allRows(rows, { partition, after, before: sortKey(span.end), limit: limits.pageLeavesMax });
}

/** The last row of a partition, or the last whose index is below `end`. */
export async function lastRow(rows: RowStore, partition: string, end?: number): Promise<Row | undefined> {
  const before = end === undefined ? undefined : sortKey(end);
  return (await rows.query({ partition, before, descending: true, limit: 1 })).rows[0];
}
