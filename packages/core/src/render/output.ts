import { bytesPerCharMax } from "../text.ts";

/** Bytes that are gathered in one buffer, at half the cost of a buffer for each row. */
export class Output {
  /** How many bytes are written. Whoever writes into what `reserve` returns moves it on. */
  length = 0;
  #held: Buffer = Buffer.alloc(0);

  /** The buffer, with room for this many bytes after `length`. */
  reserve(bytes: number): Buffer {
    const room = this.length + bytes;
    if (room > this.#held.length) this.#held = Buffer.concat([this.#held], Math.ceil(room * 1.5));
    return this.#held;
  }

  write(part: Buffer | string): void {
    this.length +=
      typeof part === "string"
        ? this.reserve(part.length * bytesPerCharMax).write(part, this.length)
        : part.copy(this.reserve(part.length), this.length);
  }

  /** Hands over what is written, and starts again with as much room. */
  take(): Buffer {
    const written = this.#held.subarray(0, this.length);
    [this.#held, this.length] = [Buffer.allocUnsafe(this.#held.length), 0];
    return written;
  }
}
