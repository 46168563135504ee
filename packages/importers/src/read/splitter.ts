import { limits } from "@trajectory/core";

/** The bytes of what should be one JSON value. `last` is set when the file ends inside it or right after it. */
export type RawValue = { line: number; bytes: Buffer; last?: true } | { line: number; problem: string };

/** The damage of a value that may be sound JSON all the same. */
export const notAnObject = "is not a JSON object";

/** Divides the chunks of a file into JSON values, without parsing them. */
export interface Splitter {
  /** The line that the next byte is on. */
  readonly line: number;
  push(chunk: Buffer): RawValue[];
  end(): RawValue[];
}

/** Collects a value that spans chunks, and stops collecting once it is too large. */
export class ValueBuffer {
  #parts: Buffer[] = [];
  #bytes = 0;

  get empty(): boolean {
    return this.#bytes === 0;
  }

  add(part: Buffer): void {
    this.#bytes += part.length;
    if (this.#bytes <= limits.importRecordBytesMax) this.#parts.push(part);
    else this.#parts = [];
  }

  take(line: number, last?: true): RawValue {
    const [parts, bytes] = [this.#parts, this.#bytes];
    this.#parts = [];
    this.#bytes = 0;
    if (bytes > limits.importRecordBytesMax) {
      return {
        line,
        problem: `is over the limit of ${limits.importRecordBytesMax / 2 ** 20} MiB for one record`,
      };
    }
    return { line, last, bytes: parts.length === 1 && parts[0] ? parts[0] : Buffer.concat(parts) };
  }
}
