import { Gatherer, type Piece, type Splitter } from "./pieces.ts";

/** JSON Lines: damage never reaches past the end of its line. */
export class LineSplitter implements Splitter {
  line = 1;
  readonly #open = new Gatherer();

  push(chunk: Buffer): Piece[] {
    const pieces: Piece[] = [];
    let start = 0;
    for (let end = chunk.indexOf(0x0a); end >= 0; end = chunk.indexOf(0x0a, start)) {
      this.#open.add(chunk.subarray(start, end));
      pieces.push(this.#open.take(this.line++));
      start = end + 1;
    }
    if (start < chunk.length) this.#open.add(chunk.subarray(start));
    return pieces;
  }

  end(): Piece[] {
    return this.#open.empty ? [] : [this.#open.take(this.line, true)];
  }
}
