import { Decompress } from "fzstd";

// The layout of frames and blocks is that of RFC 8878, section 3.1.
const magic = Buffer.from([0x28, 0xb5, 0x2f, 0xfd]);
const blockBytesMax = 128 * 1024;
/** The largest window that the reference decoder accepts by default. */
const windowBytesMax = 128 * 1024 * 1024;
const blockHeaderBytes = 3;
const checksumBytes = 4;

const isSkippable = (bytes: Buffer): boolean => bytes.readUInt32LE(0) >>> 4 === 0x184d2a5;

export const startsZstd = (bytes: Buffer): boolean =>
  bytes.subarray(0, 4).equals(magic) || isSkippable(bytes);

/**
 * Decodes a run of zstd frames. The decoder is fed one whole block at a time, which bounds what it
 * produces at once, and is new for each frame, so that a damaged frame costs that frame only.
 */
export class ZstdFrames {
  #pending: Buffer = Buffer.alloc(0);
  #frame: { decoder: Decompress; checksummed: boolean } | undefined;
  #decoded: Buffer[] = [];
  #skipBytes = 0;
  #searching = false;

  get unfinished(): boolean {
    return !this.#searching && (this.#frame !== undefined || this.#pending.length > 0);
  }

  *push(chunk: Buffer): Generator<Buffer | "damaged"> {
    this.#pending = Buffer.concat([this.#pending, chunk]);
    for (let used = 1; used > 0; this.#pending = this.#pending.subarray(used)) {
      try {
        used = this.#step(this.#pending);
      } catch {
        // The search for the next frame starts at the block that failed, because a whole frame may follow
        // directly on one that a crash left unfinished.
        used = 1;
        this.#frame = undefined;
        this.#searching = true;
        this.#decoded = [];
        yield "damaged";
      }
      yield* this.#decoded.splice(0);
    }
  }

  /** Consumes the next header or block if all of it has arrived, and returns its length, or else 0. */
  #step(bytes: Buffer): number {
    if (this.#skipBytes > 0) {
      const skipped = Math.min(this.#skipBytes, bytes.length);
      this.#skipBytes -= skipped;
      return skipped;
    }
    if (this.#searching) {
      const found = bytes.indexOf(magic);
      if (found !== 0) return found > 0 ? found : Math.max(0, bytes.length - magic.length);
      this.#searching = false;
    }
    return this.#frame ? this.#block(bytes, this.#frame) : this.#header(bytes);
  }

  #header(bytes: Buffer): number {
    if (bytes.length < 8) return 0;
    if (!startsZstd(bytes)) throw new RangeError("Not a frame");
    if (isSkippable(bytes)) {
      this.#skipBytes = bytes.readUInt32LE(4);
      return 8;
    }
    const flags = bytes.readUInt8(4);
    const singleSegment = (flags >> 5) & 1;
    const sizeAt = 6 - singleSegment + (flags & 3 ? 1 << ((flags & 3) - 1) : 0);
    const length = sizeAt + (flags >> 6 ? 1 << (flags >> 6) : singleSegment);
    if (bytes.length < length) return 0;
    const windowBytes = singleSegment
      ? bytes.subarray(sizeAt, length).reduceRight((size, byte) => size * 256 + byte, 0)
      : 2 ** (10 + (bytes.readUInt8(5) >> 3));
    if (windowBytes > windowBytesMax) throw new RangeError("The window is too large");
    const decoder = new Decompress((data) => this.#decoded.push(Buffer.from(data)));
    decoder.push(bytes.subarray(0, length));
    this.#frame = { decoder, checksummed: (flags & 4) !== 0 };
    return length;
  }

  #block(bytes: Buffer, { decoder, checksummed }: { decoder: Decompress; checksummed: boolean }): number {
    if (bytes.length < blockHeaderBytes) return 0;
    const header = bytes.readUIntLE(0, blockHeaderBytes);
    const [last, repeatsOneByte, size] = [(header & 1) === 1, (header & 6) === 2, header >> 3];
    if (size > blockBytesMax) throw new RangeError("The block is too large");
    const length = blockHeaderBytes + (repeatsOneByte ? 1 : size) + (last && checksummed ? checksumBytes : 0);
    if (bytes.length < length) return 0;
    decoder.push(bytes.subarray(0, length), last);
    if (last) this.#frame = undefined;
    return length;
  }
}
