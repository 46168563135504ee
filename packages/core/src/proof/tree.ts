import { hash } from "node:crypto";

/** The leaves from index `start` up to, but not including, `end`. */
export interface Span {
  start: number;
  end: number;
}

const leafPrefix = Buffer.of(0);
const nodePrefix = Buffer.of(1);

export const hashBytes = 32;

/** RFC 6962, section 2.1. */
export function leafHash(leaf: string): Buffer {
  return hash("sha256", Buffer.concat([leafPrefix, Buffer.from(leaf)]), "buffer");
}

export function nodeHash(left: Uint8Array, right: Uint8Array): Buffer {
  return hash("sha256", Buffer.concat([nodePrefix, left, right]), "buffer");
}

/** The fewest perfect subtrees that cover a span, from left to right. */
export function subtreesOf({ start, end }: Span): Span[] {
  const subtrees: Span[] = [];
  // Arithmetic, since bit operators stop at 32 bits.
  for (let next = start, width = 1; next < end; next += width) {
    width = 1;
    while (next % (2 * width) === 0 && next + 2 * width <= end) width *= 2;
    subtrees.push({ start: next, end: next + width });
  }
  return subtrees;
}

/** The hash of a node, from those of its perfect subtrees. */
export function joinSubtrees(hashes: readonly Buffer[]): Buffer {
  if (hashes.length === 0) return hash("sha256", "", "buffer");
  return hashes.reduceRight((right, left) => nodeHash(left, right));
}

/** The hashes of a tree's perfect subtrees: all that it takes to find the root and to go on appending. */
export class Frontier {
  #size: number;
  readonly #hashes: Buffer[];

  /** `hashes` are those of `subtreesOf({start: 0, end: size})`. */
  constructor(size = 0, hashes: readonly Buffer[] = []) {
    this.#size = size;
    this.#hashes = [...hashes];
  }

  get size(): number {
    return this.#size;
  }

  get hashes(): readonly Buffer[] {
    return this.#hashes;
  }

  get root(): Buffer {
    return joinSubtrees(this.#hashes);
  }

  /**
   * Adds a perfect subtree of `width` leaves. `completed` is called for it, and for each node above it that it
   * completes.
   */
  append(subtree: Buffer, width = 1, completed?: (span: Span, hash: Buffer) => void): void {
    const end = this.#size + width;
    let node = subtree;
    for (let filled = width; ; filled *= 2) {
      completed?.({ start: end - filled, end }, node);
      if (end % (2 * filled) !== 0) break;
      node = nodeHash(this.#hashes.pop() as Buffer, node);
    }
    this.#hashes.push(node);
    this.#size = end;
  }
}

export const toBase64 = (hashes: readonly Buffer[]): string[] => hashes.map((one) => one.toString("base64"));

export const fromBase64 = (hashes: readonly string[]): Buffer[] =>
  hashes.map((one) => Buffer.from(one, "base64"));
