import { hash } from "node:crypto";

export const idHashBytes = 5;

/**
 * 40 bits of an event id. A match is always confirmed against the record, so a collision costs one
 * needless read: about once in a million ids, in a full session.
 */
export function idHash(id: string): number {
  return Number.parseInt(hash("sha256", id, "hex").slice(0, idHashBytes * 2), 16);
}

/** The id hashes of consecutive records, in typed arrays: a million take 16 MB, where a Map takes 80. */
export class IdTable {
  #hashes = new Float64Array(32);
  /** Open addressing. A slot holds a position in `#hashes` plus one, or 0. */
  #slots = new Int32Array(64);
  #count = 0;

  get hashes(): Float64Array {
    return this.#hashes.subarray(0, this.#count);
  }

  get memoryBytes(): number {
    return this.#hashes.byteLength + this.#slots.byteLength;
  }

  push(hash: number): void {
    if (this.#count === this.#hashes.length) this.#grow();
    this.#hashes[this.#count] = hash;
    this.#slot(hash, this.#count++);
  }

  /** The positions, from 0, at which `hash` was pushed. */
  positionsOf(hash: number): number[] {
    const positions: number[] = [];
    const mask = this.#slots.length - 1;
    for (let slot = hash & mask; this.#slots[slot]; slot = (slot + 1) & mask) {
      const position = (this.#slots[slot] as number) - 1;
      if (this.#hashes[position] === hash) positions.push(position);
    }
    return positions;
  }

  #slot(hash: number, position: number): void {
    const mask = this.#slots.length - 1;
    let slot = hash & mask;
    while (this.#slots[slot]) slot = (slot + 1) & mask;
    this.#slots[slot] = position + 1;
  }

  #grow(): void {
    const old = this.#hashes;
    this.#hashes = new Float64Array(old.length * 2);
    this.#hashes.set(old);
    this.#slots = new Int32Array(old.length * 4);
    for (const [position, hash] of old.entries()) this.#slot(hash, position);
  }
}
