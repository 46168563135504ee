import { asObject, asString, limits } from "@trajectory/core";
import { acknowledges, type Head } from "@trajectory/core/events";
import { ApiError } from "./errors.ts";
import { sessionPath } from "./paths.ts";
import type { AppendResult } from "./shapes.ts";
import type { RequestOptions, Transport } from "./transport.ts";

/** The most that one request carries, before gzip. A larger event travels alone. */
export const batchBytesMax = 2 * 1024 * 1024;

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
  /** Called when the server has answered for a batch: the first `added + duplicates + refused` lines need no sending again. */
  onBatch?: (totals: Readonly<AppendTotals>) => void | Promise<void>;
  retries?: number;
  signal?: AbortSignal;
}

interface NumberedLine {
  line: string;
  index: number;
}

/** The id of an event that is a line of JSON. Our own writers put the id first, which saves parsing the rest. */
export function eventIdOf(line: string): string | undefined {
  try {
    return /^\{"id":"([^"\\]*)"/.exec(line)?.[1] ?? asString(asObject(JSON.parse(line)).id);
  } catch {
    return undefined;
  }
}

/** One append, which passes on the head hint and succeeds only when the answer has a receipt for each of `ids`. */
export async function postEvents(
  transport: Transport,
  sessionId: string,
  ids: readonly (string | undefined)[],
  { project, owner, ...request }: Placement & Pick<RequestOptions, "json" | "lines" | "retries" | "signal">,
): Promise<AppendResult> {
  const { headHints } = transport;
  const result = await transport.json<AppendResult>("POST", sessionPath(sessionId, "/events"), {
    ...request,
    query: { project, owner, seenSeq: headHints.get(sessionId) },
    idempotent: true,
    accepts: (answer) => acknowledges(answer, ids),
  });
  return headHints.note(sessionId, result);
}

export async function appendLines(
  transport: Transport,
  sessionId: string,
  lines: Iterable<string> | AsyncIterable<string>,
  options: AppendLinesOptions,
): Promise<AppendTotals> {
  const { project, owner, retries, signal, onRefused, onBatch } = options;
  const totals: AppendTotals = { added: 0, duplicates: 0, refused: 0 };

  async function send(batch: NumberedLine[]): Promise<void> {
    // A refused batch is split and pushed back on this stack, so that its events still go in order.
    const waiting = [batch];
    for (let sending = waiting.pop(); sending; sending = waiting.pop()) {
      if (sending.length === 0) continue;
      try {
        const lines = sending.map(({ line }) => line);
        const ids = lines.filter((line) => /\S/.test(line)).map(eventIdOf);
        const result = await postEvents(transport, sessionId, ids, {
          lines,
          project,
          owner,
          retries,
          signal,
        });
        for (const { duplicate } of result.events) totals[duplicate ? "duplicates" : "added"]++;
        totals.head = result.head;
      } catch (error) {
        if (!onRefused || !blamesAnEvent(error)) throw error;
        const [only] = sending;
        if (only && sending.length === 1) {
          totals.refused++;
          onRefused({ ...only, error });
        } else waiting.push(...isolate(sending, error.extra.index).reverse());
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

/** Splits a batch around the event that the server blamed, or into halves if it named none. */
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
    const full = batch.length === limits.requestEventsMax || batchBytes + bytes > batchBytesMax;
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
