import { importLimits } from "../limits.ts";

/** The bytes of what should be one JSON value. `last` says that the file ends inside it, or right after. */
export type Piece = { line: number; bytes: Buffer; last?: true } | { line: number; problem: string };

export interface Splitter {
  /** The line that the next byte is on. */
  readonly line: number;
  push(chunk: Buffer): Piece[];
  end(): Piece[];
}

/** Collects a value that spans chunks, and stops collecting once it is too large. */
export class Gatherer {
  #parts: Buffer[] = [];
  #bytes = 0;

  get empty(): boolean {
    return this.#bytes === 0;
  }

  add(part: Buffer): void {
    this.#bytes += part.length;
    if (this.#bytes <= importLimits.valueBytesMax) this.#parts.push(part);
    else this.#parts = [];
  }

  take(line: number, last?: true): Piece {
    const [parts, bytes] = [this.#parts, this.#bytes];
    this.#parts = [];
    this.#bytes = 0;
    if (bytes > importLimits.valueBytesMax) {
      return {
        line,
        problem: `is over the limit of ${importLimits.valueBytesMax / 2 ** 20} MiB for one record`,
      };
    }
    return { line, last, bytes: parts.length === 1 && parts[0] ? parts[0] : Buffer.concat(parts) };
  }
}
