import { LRUCache } from "lru-cache";
import { type ErasureOrder, orderContent, orderOf, orderRecordsMax, stubOf } from "../events/erasure.ts";
import { LogRecord } from "../events/record.ts";
import type { SeqRange } from "../events/timeline.ts";
import type { Commit } from "../ports/commits.ts";
import type { Random } from "../ports/effects.ts";
import type { Block } from "./block.ts";
import { corruptLog } from "./errors.ts";

/** An order, and where and when the session recorded it. */
export interface StoredOrder extends ErasureOrder {
  seq: number;
  receivedAt: number;
}

/** What a session's own orders have erased, as of one head. */
export class Erased {
  readonly #orderBySeq = new Map<number, StoredOrder>();

  /** `orders` has the oldest first. */
  constructor(readonly orders: readonly StoredOrder[] = []) {
    for (const order of orders) for (const { seq } of order.records) this.#orderBySeq.set(seq, order);
  }

  get count(): number {
    return this.#orderBySeq.size;
  }

  orderFor(seq: number): StoredOrder | undefined {
    return this.#orderBySeq.get(seq);
  }

  /** The seqs that the orders up to the one at `through` erased, ascending. */
  seqs(through: number): number[] {
    return this.orders
      .flatMap(({ seq, records }) => (seq <= through ? records.map((record) => record.seq) : []))
      .sort((a, b) => a - b);
  }

  /** The seq of the newest order, up to `through`, that erases a record in the range. 0 if there is none. */
  newestIn({ first, last }: SeqRange, through = Number.POSITIVE_INFINITY): number {
    const touches = ({ seq, records }: StoredOrder): boolean =>
      seq <= through && records.some((record) => first <= record.seq && record.seq <= last);
    return this.orders.findLast(touches)?.seq ?? 0;
  }

  applyTo(block: Block): Block {
    const isErased = ({ seq }: LogRecord): boolean => this.#orderBySeq.has(seq);
    if (!block.records.some(isErased)) return block;
    const { first, last, hash } = block;
    const records = block.records.map((record) => (isErased(record) ? stubOf(record) : record));
    return { first, last, hash, records };
  }
}

const nothingErased = new Erased();
/** About 30 MB. */
const cachedRecordsMax = 100_000;

/** Finds a session's orders. The head names the newest, and each names the one before. */
export class ErasureOrders {
  readonly #known = new LRUCache<string, Erased>({
    maxSize: cachedRecordsMax,
    sizeCalculation: ({ count }) => count + 10,
  });

  constructor(private readonly storedRecord: (head: Commit, seq: number) => Promise<LogRecord | undefined>) {}

  async at(head: Commit): Promise<Erased> {
    const { sessionId, lastErasure } = head;
    if (!lastErasure) return nothingErased;
    const known = this.#known.get(sessionId);
    if (known?.orders.at(-1)?.seq === lastErasure) return known;

    const knownBySeq = new Map(known?.orders.map((order) => [order.seq, order]));
    const orders: StoredOrder[] = [];
    for (let seq = lastErasure; seq > 0; ) {
      const order = knownBySeq.get(seq) ?? (await this.#read(head, seq));
      orders.push(order);
      seq = order.previous;
    }
    const erased = new Erased(orders.reverse());
    this.#known.set(sessionId, erased);
    return erased;
  }

  async #read(head: Commit, seq: number): Promise<StoredOrder> {
    const record = await this.storedRecord(head, seq);
    const order = record && orderOf(record);
    if (order && order.previous < seq) return { ...order, seq, receivedAt: record.header.receivedAt };
    throw corruptLog(head.sessionId, { first: seq, last: seq }, "an order to erase events is missing");
  }
}

/** Where orders are to be recorded: after the record `last`, and after the session's order at `lastErasure`. */
type OrderPlace = Pick<Commit, "sessionId" | "last" | "lastErasure"> & { receivedAt: number };

/** The records for these orders. One that lists too many records is divided, and one that lists none is left out. */
export function orderRecords(
  { sessionId, last, lastErasure = 0, receivedAt }: OrderPlace,
  orders: readonly Omit<ErasureOrder, "previous">[],
  random: Random,
): LogRecord[] {
  const made: LogRecord[] = [];
  for (const order of orders) {
    for (let from = 0; from < order.records.length; from += orderRecordsMax) {
      const previous = made.at(-1)?.seq ?? lastErasure;
      const records = order.records.slice(from, from + orderRecordsMax);
      const content = orderContent({ ...order, previous, records }, receivedAt, random);
      const seq = last + made.length + 1;
      made.push(LogRecord.encode(content, { seq, sessionId, receivedAt, actor: order.actor }));
    }
  }
  return made;
}
