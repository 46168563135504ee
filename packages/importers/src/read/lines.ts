import { type RawValue, type Splitter, ValueBuffer } from "./splitter.ts";

/** Splits JSON Lines. A damaged line never affects the lines after it. */
export class LineSplitter implements Splitter {
  line = 1;
  readonly #open = new ValueBuffer();

  push(chunk: Buffer): RawValue[] {
    const values: RawValue[] = [];
    let start = 0;
    for (let end = chunk.indexOf(0x0a); end >= 0; end = chunk.indexOf(0x0a, start)) {
      this.#open.add(chunk.subarray(start, end));
      values.push(this.#open.take(this.line++));
      start = end + 1;
    }
    if (start < chunk.length) this.#open.add(chunk.subarray(start));
    return values;
  }

  end(): RawValue[] {
    return this.#open.empty ? [] : [this.#open.take(this.line, true)];
  }
}
