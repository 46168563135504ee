import { limits } from "@trajectory/core";
import { notAnObject, type RawValue, type Splitter, ValueBuffer } from "./splitter.ts";

const [newline, quote, comma, colon, backslash] = [0x0a, 0x22, 0x2c, 0x3a, 0x5c];
const [openArray, closeArray, openObject, closeObject] = [0x5b, 0x5d, 0x7b, 0x7d];
const byteOrderMark = [0xef, 0xbb, 0xbf];

/**
 * Splits a JSON array, or objects that follow one another, however they are spread over lines. A streaming
 * parser would stop at the first damage; this goes on at the next object, so that the rest is not lost.
 */
export class ObjectSplitter implements Splitter {
  line = 1;
  #column = 0;
  readonly #open = new ValueBuffer();
  #start = { line: 1, column: 0 };
  #depth = 0;
  readonly #containers = new Uint8Array(limits.importNestingMax);
  #previous = 0;
  #inString = false;
  #escaped = false;
  #inArray = false;
  #strayReported = false;

  push(chunk: Buffer): RawValue[] {
    const values: RawValue[] = [];
    let from = 0;
    for (let at = 0; at < chunk.length; at++) {
      const byte = chunk[at] as number;
      this.#column++;
      if (byte === newline) this.#endLine();
      else if (this.#inString) {
        this.#inString = this.#escaped || byte !== quote;
        this.#escaped = !this.#escaped && byte === backslash;
      } else if (byte === openObject && (this.#depth === 0 || this.#startsNextObject())) {
        if (this.#depth > 0) values.push(this.#take(chunk.subarray(from, at)));
        this.#begin();
        from = at;
      } else if (byte <= 0x20) continue;
      else if (this.#depth === 0) this.#between(byte, values);
      else if (this.#within(byte) === 0) values.push(this.#take(chunk.subarray(from, at + 1)));
    }
    if (this.#depth > 0) this.#open.add(chunk.subarray(from));
    return values;
  }

  end(): RawValue[] {
    if (this.#depth > 0) return [this.#open.take(this.#start.line, true)];
    return this.#inArray ? [{ line: this.line, problem: "is cut short: the array has no closing ]" }] : [];
  }

  #endLine(): void {
    this.line++;
    this.#column = 0;
    // A JSON string cannot hold a line break, so a missing quote spoils only the object that it is in.
    this.#inString = false;
    this.#escaped = false;
  }

  /**
   * Whether this `{` starts the next top-level object although the open one never closed. It does if JSON
   * allows no object here and it is indented as the open one was.
   */
  #startsNextObject(): boolean {
    const allowed =
      this.#previous === colon ||
      (this.#containers[this.#depth - 1] === openArray &&
        (this.#previous === comma || this.#previous === openArray));
    return !allowed && this.#column === this.#start.column;
  }

  #begin(): void {
    this.#start = { line: this.line, column: this.#column };
    this.#strayReported = false;
    this.#depth = 0;
    this.#within(openObject);
  }

  /** Returns the depth after `byte`. */
  #within(byte: number): number {
    if (byte === quote) this.#inString = true;
    else if (byte === openObject || byte === openArray) this.#containers[this.#depth++] = byte;
    else if (byte === closeObject || byte === closeArray) this.#depth--;
    this.#previous = byte;
    return this.#depth;
  }

  #between(byte: number, values: RawValue[]): void {
    if (byte === openArray || byte === closeArray) this.#inArray = byte === openArray;
    else if (byte !== comma && !byteOrderMark.includes(byte)) {
      if (!this.#strayReported) values.push({ line: this.line, problem: notAnObject });
      this.#strayReported = true;
      this.#inString = byte === quote;
    }
  }

  #take(tail: Buffer): RawValue {
    this.#open.add(tail);
    return this.#open.take(this.#start.line);
  }
}
