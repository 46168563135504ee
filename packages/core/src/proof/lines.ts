import { TrajectoryError } from "../base/errors.ts";
import { limits } from "../base/limits.ts";
import { formatCount } from "../base/text.ts";
import { refuseNewerRecord } from "../events/record.ts";

export type Chunks = AsyncIterable<Uint8Array> | Iterable<Uint8Array>;

const [lineFeed, carriageReturn] = [0x0a, 0x0d];
const byteOrderMark = Buffer.from("\ufeff");

/**
 * Splits a stream into lines, yielding those of one chunk at a time. They stay bytes, since hashes are over bytes.
 * No record is blank, starts with a byte-order mark or ends in a carriage return, so dropping what an editor adds
 * hides nothing.
 */
export async function* linesOf(chunks: Chunks): AsyncGenerator<Buffer[]> {
  let pending: Buffer[] = [];
  let pendingBytes = 0;
  let first = true;
  const close = (lines: Buffer[], rest: Buffer): void => {
    let line = pending.length > 0 ? Buffer.concat([...pending, rest]) : rest;
    if (first && line.subarray(0, 3).equals(byteOrderMark)) line = line.subarray(3);
    if (line[line.length - 1] === carriageReturn) line = line.subarray(0, -1);
    if (line.length > 0) lines.push(line);
    if (pending.length > 0) [pending, pendingBytes] = [[], 0];
    first = false;
  };
  for await (const chunk of chunks) {
    const bytes = Buffer.from(chunk.buffer, chunk.byteOffset, chunk.length);
    const lines: Buffer[] = [];
    let start = 0;
    for (let end = bytes.indexOf(lineFeed); end >= 0; end = bytes.indexOf(lineFeed, start)) {
      close(lines, bytes.subarray(start, end));
      start = end + 1;
    }
    if (start < bytes.length) pending.push(bytes.subarray(start));
    pendingBytes += bytes.length - start;
    yield lines;
    if (pendingBytes > limits.recordBytesMax) {
      const problem = `a line is longer than any record, which has ${formatCount(limits.recordBytesMax)} bytes at most`;
      throw new TrajectoryError("corrupt", "line_too_long", problem);
    }
  }
  const lines: Buffer[] = [];
  close(lines, Buffer.alloc(0));
  yield lines;
}

const placePattern =
  /^\{"seq":([1-9]\d{0,8}),"id":"[^"]+","type":"[^"]+","timestamp":\d+,"sessionId":"([\w.-]+)"/;
const placeBytesMax = 400;

/** The session and seq that a line claims. Only hashing shows whether the claim is true. */
export function placeOf(line: Buffer): { seq: number; sessionId: string } | undefined {
  const match = placePattern.exec(line.toString("latin1", 0, placeBytesMax));
  if (!match) refuseNewerRecord(line);
  return match ? { seq: Number(match[1]), sessionId: match[2] as string } : undefined;
}
