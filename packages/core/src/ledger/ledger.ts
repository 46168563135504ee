import { LRUCache } from "lru-cache";
import type { Head } from "../events/event.ts";
import type { RowStore } from "../ports/rows.ts";
import {
  corruptLedger,
  type Entry,
  type EraseLeaf,
  entryOf,
  type PurgeLeaf,
  type SessionLeaf,
} from "../proof/leaf.ts";
import { consistencyNodes, inclusionNodes, type RangeProof } from "../proof/paths.ts";
import { joinSubtrees, type Span, subtreesOf } from "../proof/tree.ts";
import {
  type Batch,
  batchOf,
  checkpointRowKey,
  decodeBody,
  endOf,
  entriesOf,
  frontierAfter,
  lastRow,
  partitions,
  pointerOf,
  rowsIn,
} from "./rows.ts";

export interface SignedCheckpoint {
  /** The signed note. */
  note: string;
  size: number;
  /** Base64. */
  root: string;
  verifierKey: string;
  /** Server time. The signature does not cover it. */
  signedAt: number;
}

export interface SealedHead extends Head {
  sealedAt: number;
  purged: boolean;
}

const nodeCacheEntries = 8192;
const nodeKey = ({ start, end }: Span): string => `${start}-${end}`;

/** Reads the ledger. It remembers the nodes that it has seen, so make one for each request or task. */
export class Ledger {
  #nodes: LRUCache<string, Buffer> | undefined;

  constructor(private readonly rows: RowStore) {}

  /** Undefined until the first seal. */
  async checkpoint(): Promise<SignedCheckpoint | undefined> {
    const row = await this.rows.get(checkpointRowKey);
    return row && decodeBody<{ checkpoint: SignedCheckpoint }>(row).checkpoint;
  }

  async lastBatch(): Promise<Batch | undefined> {
    const row = await lastRow(this.rows, partitions.batches);
    return row && batchOf(row);
  }

  /** The leaves that are stored. While a seal runs, the checkpoint covers fewer. */
  async size(): Promise<number> {
    const batch = await this.lastBatch();
    return batch ? endOf(batch) : 0;
  }

  async *leaves({ start, end }: Span): AsyncGenerator<Entry> {
    if (start >= end) return;
    const first = await this.#batchAt(start);
    yield* entriesOf(first).filter(({ index }) => index >= start && index < end);
    let next = endOf(first);
    for await (const row of rowsIn(this.rows, partitions.batches, { start: next, end })) {
      const batch = batchOf(row);
      if (batch.start !== next) break;
      yield* entriesOf(batch).filter(({ index }) => index < end);
      next = endOf(batch);
    }
    if (next < end) throw corruptLedger(`leaf ${next} is missing`);
  }

  async leaf(index: number): Promise<Entry> {
    const batch = await this.#batchAt(index);
    return entryOf(index, batch.leaves[index - batch.start] as string);
  }

  /** The index of the first leaf whose time is `time` or later, or `size` if there is none below that. */
  async firstAt(time: number, size: number): Promise<number> {
    let [low, high] = [0, size];
    while (low < high) {
      const batch = await this.#batchAt(Math.floor((low + high) / 2));
      const found = entriesOf(batch).find(({ leaf }) => leaf.time >= time);
      if (!found) low = endOf(batch);
      else if (found.index > batch.start) return Math.min(found.index, size);
      else high = found.index;
    }
    return Math.min(low, size);
  }

  /** The leaves sealed from `from` up to, but not at, `to`, among the first `size`. */
  async spanOfPeriod(from: number, to: number, size: number): Promise<Span> {
    const [start, end] = await Promise.all([this.firstAt(from, size), this.firstAt(to, size)]);
    return { start: Math.min(start, end), end };
  }

  /** The session's newest leaf, or its newest among the first `size`. A signed leaf is always found. */
  async lastLeafOf(sessionId: string, size?: number): Promise<Entry<SessionLeaf> | undefined> {
    const row = await lastRow(this.rows, partitions.session(sessionId), size);
    return row && pointerOf(row);
  }

  /** The head of the session's newest leaf, or undefined if it was never sealed. */
  async sealedHead(sessionId: string): Promise<SealedHead | undefined> {
    const leaf = (await this.lastLeafOf(sessionId))?.leaf;
    return leaf && { ...leaf.to, sealedAt: leaf.time, purged: leaf.type === "purge" };
  }

  async *leavesOf(sessionId: string, span: Span): AsyncGenerator<Entry<SessionLeaf>> {
    for await (const row of rowsIn(this.rows, partitions.session(sessionId), span)) yield pointerOf(row);
  }

  async *removals(span: Span): AsyncGenerator<Entry<PurgeLeaf | EraseLeaf>> {
    for await (const row of rowsIn(this.rows, partitions.removals, span))
      yield pointerOf(row) as Entry<PurgeLeaf | EraseLeaf>;
  }

  async root(size: number): Promise<Buffer> {
    return this.#hash({ start: 0, end: size });
  }

  inclusionProof(index: number, size: number): Promise<Buffer[]> {
    return this.#hashes(inclusionNodes(index, size));
  }

  consistencyProof(older: number, newer: number): Promise<Buffer[]> {
    return this.#hashes(consistencyNodes(older, newer));
  }

  async rangeProof({ start, end }: Span, size: number): Promise<RangeProof> {
    const left = await this.#hashes(subtreesOf({ start: 0, end: start }));
    return { left, right: await this.#hashes(subtreesOf({ start: end, end: size })) };
  }

  /** Fetches the nodes one after another, since the batch that gives one often puts the next in the cache. */
  async #hashes(nodes: readonly Span[]): Promise<Buffer[]> {
    const hashes: Buffer[] = [];
    for (const node of nodes) hashes.push(await this.#hash(node));
    return hashes;
  }

  async #hash(node: Span): Promise<Buffer> {
    const hashes: Buffer[] = [];
    // Start from the right, because the last subtree's batch holds the hashes of all the others.
    for (const subtree of subtreesOf(node).reverse()) hashes.unshift(await this.#subtreeHash(subtree));
    return joinSubtrees(hashes);
  }

  async #subtreeHash(subtree: Span): Promise<Buffer> {
    this.#nodes ??= new LRUCache({ max: nodeCacheEntries });
    const nodes = this.#nodes;
    if (!nodes.has(nodeKey(subtree))) {
      const batch = await this.#batchAt(subtree.end - 1);
      for (const [at, span] of subtreesOf({ start: 0, end: batch.start }).entries())
        nodes.set(nodeKey(span), batch.frontier[at]);
      frontierAfter(batch, (span, hash) => nodes.set(nodeKey(span), hash));
    }
    return nodes.get(nodeKey(subtree)) as Buffer;
  }

  async #batchAt(index: number): Promise<Batch> {
    const row = await lastRow(this.rows, partitions.batches, index + 1);
    const batch = row && batchOf(row);
    if (!batch || endOf(batch) <= index) throw corruptLedger(`leaf ${index} is missing`);
    return batch;
  }
}
