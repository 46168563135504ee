import { bytesPerCharMax } from "../base/text.ts";

/** Bytes that are gathered in one buffer, at half the cost of a buffer for each row. */
export class Output {
  /** How many bytes are written. Whoever writes into what `reserve` returns moves it on. */
  length = 0;
  #held: Buffer = Buffer.alloc(0);

  /** `firstBytes` is the room that the first write makes. Pages that are never written take no memory. */
  constructor(private readonly firstBytes = 0) {}

  /** The buffer, with room for this many bytes after `length`. */
  reserve(bytes: number): Buffer {
    const room = this.length + bytes;
    if (room > this.#held.length) {
      const { written } = this;
      this.#held = Buffer.allocUnsafe(Math.max(room * 2, this.firstBytes));
      written.copy(this.#held);
    }
    return this.#held;
  }

  write(part: Buffer | string): void {
    this.length +=
      typeof part === "string"
        ? this.reserve(part.length * bytesPerCharMax).write(part, this.length)
        : part.copy(this.reserve(part.length), this.length);
  }

  /** What is written, in memory that later writes use again. */
  get written(): Buffer {
    return this.#held.subarray(0, this.length);
  }

  /** Hands over what is written, and starts again with as much room. */
  take(): Buffer {
    const { written } = this;
    [this.#held, this.length] = [Buffer.allocUnsafe(this.#held.length), 0];
    return written;
  }
}
