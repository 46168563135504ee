import type { Head } from "@trajectory/core/events";
import { ApiError } from "./errors.ts";
import { sdkLimits } from "./limits.ts";
import { sessionPath } from "./paths.ts";
import type { AppendResult } from "./shapes.ts";
import type { Transport } from "./transport.ts";

/** Who a session belongs to, if this append is the one that creates it. */
export interface Placement {
  project?: string;
  /** Admins only. */
  owner?: string;
}

export interface Refusal {
  line: string;
  /** Its place among the lines given, from 0. */
  index: number;
  error: ApiError;
}

export interface AppendTotals {
  added: number;
  duplicates: number;
  refused: number;
  /** Missing when the server accepted nothing. */
  head?: Head;
}

export interface AppendLinesOptions extends Placement {
  /** With this, an event that the server refuses is left out and the rest go in. Without it, that throws. */
  onRefused?: (refusal: Refusal) => void;
  /** Called when a batch is settled: the first `added + duplicates + refused` lines need no sending again. */
  onBatch?: (totals: Readonly<AppendTotals>) => void | Promise<void>;
  retries?: number;
  signal?: AbortSignal;
}

interface NumberedLine {
  line: string;
  index: number;
}

export async function appendLines(
  transport: Transport,
  sessionId: string,
  lines: Iterable<string> | AsyncIterable<string>,
  options: AppendLinesOptions,
): Promise<AppendTotals> {
  const { project, owner, retries, signal, onRefused, onBatch } = options;
  const path = sessionPath(sessionId, "/events");
  const totals: AppendTotals = { added: 0, duplicates: 0, refused: 0 };

  async function send(batch: NumberedLine[]): Promise<void> {
    // A stack, so that the pieces of a refused batch still go in their order.
    const waiting = [batch];
    for (let piece = waiting.pop(); piece; piece = waiting.pop()) {
      if (piece.length === 0) continue;
      try {
        const request = { lines: piece.map(({ line }) => line), query: { project, owner }, retries, signal };
        const result = await transport.json<AppendResult>("POST", path, { ...request, idempotent: true });
        for (const { duplicate } of result.events) totals[duplicate ? "duplicates" : "added"]++;
        totals.head = result.head;
      } catch (error) {
        if (!onRefused || !blamesAnEvent(error)) throw error;
        const [only] = piece;
        if (only && piece.length === 1) {
          totals.refused++;
          onRefused({ ...only, error });
        } else waiting.push(...isolate(piece, error.extra.index).reverse());
      }
    }
  }

  for await (const batch of batchesOf(lines)) {
    await send(batch);
    await onBatch?.(totals);
  }
  return totals;
}

const eventFaults = [
  "invalid_json",
  "invalid_event",
  "event_too_large",
  "event_id_conflict",
  "event_not_found",
];

/** Whether leaving an event out can help, as it cannot with a wrong key or a purged session. */
function blamesAnEvent(error: unknown): error is ApiError {
  if (!(error instanceof ApiError) || error.status >= 500 || error.code === "session_full") return false;
  return typeof error.extra.index === "number" || error.status === 413 || eventFaults.includes(error.code);
}

/** Pieces in which the blamed event stands alone; halves, when the server names none. */
function isolate<T>(batch: T[], blamed: unknown): T[][] {
  if (typeof blamed === "number" && blamed in batch) {
    return [batch.slice(0, blamed), batch.slice(blamed, blamed + 1), batch.slice(blamed + 1)];
  }
  const middle = batch.length >> 1;
  return [batch.slice(0, middle), batch.slice(middle)];
}

async function* batchesOf(lines: Iterable<string> | AsyncIterable<string>): AsyncGenerator<NumberedLine[]> {
  let batch: NumberedLine[] = [];
  let batchBytes = 0;
  let index = 0;
  for await (const line of lines) {
    const bytes = Buffer.byteLength(line) + 1;
    const full = batch.length === sdkLimits.batchEventsMax || batchBytes + bytes > sdkLimits.batchBytesMax;
    if (full && batch.length > 0) {
      yield batch;
      batch = [];
      batchBytes = 0;
    }
    batch.push({ line, index: index++ });
    batchBytes += bytes;
  }
  if (batch.length > 0) yield batch;
}
